/* Input files, which may be pipes. Messages name the file. */
#pragma once

#include <errno.h>
#include <stdio.h>

#include "base/memory.h"

enum { EFV_MOST_INFLATION = 1032 }; /* the greatest ratio that deflate can achieve */

typedef struct efv_file {
    FILE *file; /* seekable */
    size_t size;
    char *piped; /* all of a pipe's bytes, which `file` then reads from memory */
} efv_file;

/* `EFV_FILE stream = {0};` is closed when it goes out of scope. */
efv_status efv_file_open(efv_context *context, const char *path, efv_file *stream);
void efv_file_close(efv_file *stream);
#define EFV_FILE EFV_CLEANUP(efv_file_close) efv_file

/* Several threads may call this on one stream. It leaves the position of `file` alone. */
efv_status efv_file_read_at(efv_context *context, const efv_file *stream, const char *path,
                            void *data, size_t size, size_t offset);

/* The size limit of an input that has to be read whole. It is the job's memory budget and not a
 * worker's share, so that the number of threads does not decide which files are accepted. */
static inline size_t efv_whole_input_limit(efv_context *context) {
    return context->parent ? context->parent->memory : efv_memory_budget(context);
}

/* All that is left of an open file, with a NUL after it, for free(). */
efv_status efv_read_rest(efv_context *context, FILE *file, const char *name, size_t limit,
                         char **bytes, size_t *size);
efv_status efv_read_file(efv_context *context, const char *path, size_t limit, char **bytes,
                         size_t *size);

/* Like EFV_FAIL_SYSTEM, but tells a lack of memory from a fault of the file. */
#define EFV_FAIL_ERRNO(context, action, path)                                                      \
    (errno == ENOMEM ? EFV_FAIL(context, EFV_ERROR_MEMORY, "%s: out of memory", path)              \
                     : EFV_FAIL_SYSTEM(context, action, path))
