#include "io/file/input.h"

#include <string.h>
#include <sys/stat.h>

#include "base/spill.h"

enum { READ_STEP = 1 << 24 };

efv_status efv_read_rest(efv_context *context, FILE *file, const char *name, size_t limit,
                         char **bytes, size_t *size) {
    struct stat status;
    const size_t expected = fstat(fileno(file), &status) == 0 ? (size_t)status.st_size : 0;
    EFV_FREED char *data = NULL;
    size_t used = 0, capacity = 0;
    while (EFV_MAX(expected, used) <= limit && !(data && feof(file))) {
        EFV_TRY(efv_check_cancelled(context));
        EFV_RESERVE(context, data, capacity, EFV_MAX(expected, used) + 2);
        used += fread(data + used, 1, EFV_MIN(capacity - used - 1, (size_t)READ_STEP), file);
        if (ferror(file))
            return EFV_FAIL_ERRNO(context, "read", name);
    }
    if (!data || used > limit)
        return EFV_FAIL(context, EFV_ERROR_INPUT, "%s: the file is past the limit of %zu bytes",
                        name, limit);
    data[used] = 0;
    *bytes = EFV_TAKE(data);
    *size = used;
    return EFV_OK;
}

efv_status efv_read_file(efv_context *context, const char *path, size_t limit, char **bytes,
                         size_t *size) {
    EFV_FILE stream = {fopen(path, "rbe"), 0, NULL};
    return stream.file ? efv_read_rest(context, stream.file, path, limit, bytes, size)
                       : EFV_FAIL_ERRNO(context, "open", path);
}

efv_status efv_file_open(efv_context *context, const char *path, efv_file *stream) {
    struct stat status;
    stream->file = fopen(path, "rbe");
    if (!stream->file || fstat(fileno(stream->file), &status) != 0)
        return EFV_FAIL_ERRNO(context, "open", path);
    stream->size = (size_t)status.st_size;
    if (S_ISREG(status.st_mode))
        return EFV_OK;
    EFV_TRY(efv_read_rest(context, stream->file, path, efv_whole_input_limit(context),
                          &stream->piped, &stream->size));
    fclose(stream->file);
    stream->file = fmemopen(stream->piped, stream->size, "rb");
    return stream->file ? EFV_OK : EFV_FAIL_ERRNO(context, "read", path);
}

void efv_file_close(efv_file *stream) {
    if (stream->file)
        fclose(stream->file);
    free(stream->piped);
    *stream = (efv_file){0};
}

efv_status efv_file_read_at(efv_context *context, const efv_file *stream, const char *path,
                            void *data, size_t size, size_t offset) {
    if (!stream->piped)
        return efv_read_at(context, fileno(stream->file), path, data, size, offset);
    if (offset > stream->size || size > stream->size - offset)
        return EFV_FAIL(context, EFV_ERROR_INPUT, "%s: the file is truncated", path);
    memcpy(data, stream->piped + offset, size);
    return EFV_OK;
}
