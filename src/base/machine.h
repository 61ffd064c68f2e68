/* What the machine, or the container that we run in, allows. */
#pragma once

#include <stddef.h>

size_t efv_machine_cores(void);
size_t efv_machine_memory(void);
