#include "io/array/zip.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "io/file/path.h"

enum { READ_STEP = 1 << 24 };

efv_status efv_zip_failure(efv_context *context, zip_error_t *error) {
    if (zip_error_code_zip(error) == ZIP_ER_MEMORY || errno == ENOMEM)
        return EFV_FAIL(context, EFV_ERROR_MEMORY, "out of memory");
    return EFV_FAIL(context, EFV_ERROR_INPUT, "the archive is truncated or damaged (%s)",
                    zip_error_strerror(error));
}

static efv_status open_source(efv_context *context, int flags, efv_zip *zip) {
    zip->zip = zip->source ? zip_open_from_source(zip->source, flags, &zip->error) : NULL;
    if (!zip->zip)
        return efv_zip_failure(context, &zip->error);
    zip_source_keep(zip->source);
    return EFV_OK;
}

efv_status efv_zip_open_bytes(efv_context *context, const void *bytes, size_t size, int flags,
                              efv_zip *zip) {
    errno = 0;
    if (flags == ZIP_RDONLY && (size < 2 || memcmp(bytes, "PK", 2) != 0))
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "this is not an .npz file, as numpy.savez writes");
    zip->source = zip_source_buffer_create(bytes, size, 0, &zip->error);
    return open_source(context, flags, zip);
}

efv_status efv_zip_open_file(efv_context *context, const efv_file *file, efv_zip *zip) {
    if (file->piped)
        return efv_zip_open_bytes(context, file->piped, file->size, ZIP_RDONLY, zip);
    char start[2] = "";
    if (pread(fileno(file->file), start, sizeof start, 0) < 2 || memcmp(start, "PK", 2) != 0)
        return efv_zip_open_bytes(context, start, 0, ZIP_RDONLY, zip);
    /* libzip closes the stream that it is given, so it gets one of its own. */
    const int copy = fcntl(fileno(file->file), F_DUPFD_CLOEXEC, 0);
    zip->file = copy < 0 ? NULL : fdopen(copy, "rb");
    if (!zip->file) {
        if (copy >= 0)
            close(copy);
        return EFV_FAIL_ERRNO(context, "read", "the archive");
    }
    errno = 0;
    zip->source = zip_source_filep_create(zip->file, 0, -1, &zip->error);
    if (!zip->source)
        fclose(zip->file);
    return open_source(context, ZIP_RDONLY, zip);
}

void efv_zip_close(efv_zip *zip) {
    zip_discard(zip->zip);
    zip_source_free(zip->source);
    zip_error_fini(&zip->error);
    *zip = (efv_zip){0};
}

const char *efv_zip_array_name(const efv_zip *zip, size_t index) {
    const char *name = zip_get_name(zip->zip, index, ZIP_FL_ENC_RAW);
    return name && strcmp(efv_path_ending(name), "npy") == 0 ? name : NULL;
}

static void close_member(zip_file_t **member) {
    if (*member)
        zip_fclose(*member);
}

static efv_status open_member(efv_context *context, const efv_zip *zip, size_t index,
                              zip_file_t **member, zip_stat_t *status) {
    *member = zip_fopen_index(zip->zip, index, 0);
    if (!*member || zip_stat_index(zip->zip, index, 0, status) != 0)
        return efv_zip_failure(context, zip_get_error(zip->zip));
    return EFV_OK;
}

static efv_status read_bytes(efv_context *context, zip_file_t *member, char *to, size_t size) {
    for (size_t done = 0; done < size;) {
        EFV_TRY(efv_check_cancelled(context));
        const zip_int64_t got = zip_fread(member, to + done, EFV_MIN(size - done, 0U + READ_STEP));
        if (got <= 0)
            return efv_zip_failure(context, zip_file_get_error(member));
        done += (size_t)got;
    }
    return EFV_OK;
}

efv_status efv_zip_read(efv_context *context, const efv_zip *zip, size_t index, size_t *room,
                        char **bytes, size_t *size) {
    zip_stat_t status;
    EFV_CLEANUP(close_member) zip_file_t *member = NULL;
    EFV_TRY(open_member(context, zip, index, &member, &status));
    *size = status.size;
    if (*size > *room)
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "its %zu bytes are more than the file can hold or the memory allowed; save "
                        "large sets as .npy, which is read in parts",
                        *size);
    *room -= *size;
    EFV_NEW_RAW(context, *bytes, *size + 1);
    EFV_TRY(read_bytes(context, member, *bytes, *size));
    /* libzip compares the checksum once a member is read past its end. */
    if (zip_fread(member, *bytes + *size, 1) != 0)
        return efv_zip_failure(context, zip_file_get_error(member));
    (*bytes)[*size] = 0;
    return EFV_OK;
}

efv_status efv_zip_peek(efv_context *context, const efv_zip *zip, size_t index, char *start,
                        size_t limit, size_t *size, size_t *offset) {
    zip_stat_t status;
    EFV_CLEANUP(close_member) zip_file_t *member = NULL;
    EFV_TRY(open_member(context, zip, index, &member, &status));
    const size_t wanted = EFV_MIN(limit, status.size);
    EFV_TRY(read_bytes(context, member, start, wanted));
    /* libzip has no call that gives a member's offset, but its stream now stands just after the
     * bytes that were read. */
    const bool stored = zip->file && wanted && status.comp_method == ZIP_CM_STORE;
    *offset = stored ? (size_t)ftello(zip->file) - wanted : 0;
    *size = status.size;
    return EFV_OK;
}
