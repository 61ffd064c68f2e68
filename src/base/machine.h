/* What the machine, the container that we run in, and `ulimit` allow. */
#pragma once

#include <stddef.h>

size_t efv_machine_cores(void);
size_t efv_machine_memory(void);

/* The least limit that this process's control groups set, of version 1 or 2, or else SIZE_MAX. They
 * are looked up in /proc and /sys under `root`. A part of a core counts as a whole one. */
size_t efv_cgroup_cores(const char *root);
size_t efv_cgroup_memory(const char *root);
