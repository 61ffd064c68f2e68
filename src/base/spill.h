/* Bytes that may not fit in memory: the first are held there, and the rest in a temporary file. */
#pragma once

#include "base/memory.h"

typedef struct efv_spill {
    const char *name; /* for messages */
    char *memory;
    size_t size, resident;
    int file; /* open only if `resident` is below `size` */
} efv_spill;

/* The file has no name, so it vanishes however the process ends. It lies at the context's
 * `spill_prefix` or, without one, in $TMPDIR or /var/tmp. A zeroed record may be closed too. */
efv_status efv_spill_open(efv_context *context, const char *name, size_t size, size_t resident,
                          efv_spill *spill);
void efv_spill_close(efv_spill *spill);

/* Threads may share a spill, and no range may straddle `resident`. Reading points `bytes` into the
 * spill's memory or else at `buffer`, which it fills. A NULL buffer is taken from scratch memory of
 * the caller's scope. */
efv_status efv_spill_write(efv_context *context, const efv_spill *spill, size_t offset, size_t size,
                           const void *data);
efv_status efv_spill_read(efv_context *context, const efv_spill *spill, size_t offset, size_t size,
                          void *buffer, const void **bytes);

/* Whole reads and writes at an offset of any file. Reading past the end is an error. */
efv_status efv_read_at(efv_context *context, int file, const char *name, void *data, size_t size,
                       size_t offset);
efv_status efv_write_at(efv_context *context, int file, const char *name, const void *data,
                        size_t size, size_t offset);
