/* Holding the process's resident memory to --memory. */
#pragma once

#include "base/memory.h"

void cli_return_freed_memory(void);

/* Gives a notice if the peak has passed the limit, as a large model or image can make it do. */
void cli_confess_excess(efv_context *context);
