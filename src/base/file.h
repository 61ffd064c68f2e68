/* Whole reads and writes at an offset, and files for data that does not fit in memory. */
#pragma once

#include "base/context.h"

/* `name` is for messages. Reading past the end is an error. Threads may share a descriptor. */
efv_status efv_read_at(efv_context *context, int file, const char *name, void *data, size_t size,
                       size_t offset);
efv_status efv_write_at(efv_context *context, int file, const char *name, const void *data,
                        size_t size, size_t offset);

/* A file with no name, so that it vanishes however the process ends. It lies beside the checkpoint
 * folder or, without one, in $TMPDIR or /var/tmp. */
efv_status efv_open_spill_file(efv_context *context, int *file);
