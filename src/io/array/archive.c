#include "io/array/archive.h"

#include <libdeflate.h>
#include <string.h>

#include "base/array.h"
#include "io/array/npy.h"
#include "io/array/zip.h"
#include "io/file/output.h"
#include "io/file/path.h"

static const char JSON_NAME[] = "efv.json", CHECKSUM_COMMENT[] = "efv crc32 00000000";

enum {
    COMMENT_SIZE = sizeof CHECKSUM_COMMENT - 1,
    DIGITS = 8,
    PART_SIZE = 256 << 10,
    /* Noon on 15 January 2000, which libzip's round trip through local time keeps in any zone. */
    DOS_TIME = 12 << 11,
    DOS_DATE = 20 << 9 | 1 << 5 | 15
};

static void format_checksum(uint32_t crc, char digits[DIGITS + 1]) {
    snprintf(digits, DIGITS + 1, "%08x", (unsigned)crc);
}

void efv_archive_update_checksum(void *bytes, size_t size) {
    char digits[DIGITS + 1];
    if (size < COMMENT_SIZE)
        return;
    format_checksum(libdeflate_crc32(0, bytes, size - DIGITS), digits);
    memcpy((char *)bytes + size - DIGITS, digits, DIGITS);
}

static efv_status read_part(efv_context *context, const efv_file *file, void *data, size_t size,
                            size_t offset) {
    EFV_TRY(efv_check_cancelled(context));
    return efv_file_read_at(context, file, "the archive", data, size, offset);
}

/* It reads a part at a time, so that a large model is never in memory twice. */
static efv_status verify_checksum(efv_context *context, const efv_file *file) {
    const size_t size = file->size;
    char start[4], comment[COMMENT_SIZE] = "", digits[DIGITS + 1];
    if (!size)
        return EFV_FAIL(context, EFV_ERROR_INPUT, "the file is empty");
    EFV_TRY(read_part(context, file, start, EFV_MIN(size, sizeof start), 0));
    if (memcmp(start, "PK\3\4", EFV_MIN(size, sizeof start)) != 0)
        return EFV_FAIL(context, EFV_ERROR_INPUT, "this is not a model file that efv wrote");
    if (size >= COMMENT_SIZE)
        EFV_TRY(read_part(context, file, comment, COMMENT_SIZE, size - COMMENT_SIZE));
    if (memcmp(comment, CHECKSUM_COMMENT, COMMENT_SIZE - DIGITS) != 0)
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "the checksum at its end is missing: the file is truncated or altered, or "
                        "is not a model file that efv wrote");
    EFV_FREED char *part = NULL;
    EFV_NEW_RAW(context, part, PART_SIZE);
    uint32_t crc = 0;
    for (size_t done = 0; done < size - DIGITS; done += PART_SIZE) {
        const size_t length = EFV_MIN((size_t)PART_SIZE, size - DIGITS - done);
        EFV_TRY(read_part(context, file, part, length, done));
        crc = libdeflate_crc32(crc, part, length);
    }
    format_checksum(crc, digits);
    if (memcmp(comment + COMMENT_SIZE - DIGITS, digits, DIGITS) != 0)
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "the checksum does not match: the file was altered or damaged");
    return EFV_OK;
}

/* Writing -------------------------------------------------------------------------------------- */

/* The parts are read when the zip is closed. */
static efv_status add_member(efv_context *context, zip_t *zip, const char *name,
                             const zip_buffer_fragment_t *parts, size_t part_count) {
    zip_source_t *source = zip_source_buffer_fragment(zip, parts, part_count, 0);
    const zip_int64_t index = source ? zip_file_add(zip, name, source, ZIP_FL_ENC_UTF_8) : -1;
    if (index < 0)
        zip_source_free(source);
    if (index < 0 || zip_set_file_compression(zip, (zip_uint64_t)index, ZIP_CM_STORE, 0) != 0 ||
        zip_file_set_dostime(zip, (zip_uint64_t)index, DOS_TIME, DOS_DATE, 0) != 0)
        return efv_zip_failure(context, zip_get_error(zip));
    return EFV_OK;
}

static efv_status add_array(efv_context *context, zip_t *zip, const efv_named_array *named) {
    char *header;
    EFV_SCRATCH(context, header, EFV_NPY_HEADER_SIZE);
    const efv_array *array = &named->array;
    const size_t size = efv_product(efv_array_count(array), efv_type_size(array->type));
    zip_buffer_fragment_t parts[] = {{(zip_uint8_t *)header, EFV_NPY_HEADER_SIZE},
                                     {(zip_uint8_t *)array->data, size}};
    if (!efv_array_is_contiguous(array)) {
        EFV_SCRATCH(context, parts[1].data, size);
        efv_array_gather(array, parts[1].data);
    }
    efv_npy_format(array, header);
    efv_path name;
    snprintf(name, sizeof name, "%s.npy", named->name);
    return add_member(context, zip, name, parts, size ? 2 : 1);
}

static efv_status copy_source(efv_context *context, zip_source_t *source, void **bytes,
                              size_t *size) {
    zip_stat_t status;
    if (zip_source_stat(source, &status) != 0 || zip_source_open(source) != 0)
        return efv_zip_failure(context, zip_source_error(source));
    EFV_FREED char *copy = NULL;
    EFV_NEW_RAW(context, copy, status.size);
    if (zip_source_read(source, copy, status.size) != (zip_int64_t)status.size)
        return efv_zip_failure(context, zip_source_error(source));
    *bytes = EFV_TAKE(copy);
    *size = status.size;
    return EFV_OK;
}

efv_status efv_archive_pack(efv_context *context, const char *json, const efv_named_array *arrays,
                            size_t count, void **bytes, size_t *size) {
    EFV_SCOPE(context);
    EFV_ZIP z = {0};
    EFV_TRY(efv_zip_open_bytes(context, NULL, 0, ZIP_TRUNCATE, &z));
    if (json) {
        const zip_buffer_fragment_t text = {(zip_uint8_t *)json, strlen(json)};
        EFV_TRY(add_member(context, z.zip, JSON_NAME, &text, 1));
    }
    for (size_t i = 0; i < count; i++)
        EFV_TRY(add_array(context, z.zip, &arrays[i]));
    if ((json && zip_set_archive_comment(z.zip, CHECKSUM_COMMENT, COMMENT_SIZE) != 0) ||
        zip_close(z.zip) != 0)
        return efv_zip_failure(context, zip_get_error(z.zip));
    z.zip = NULL;
    EFV_TRY(copy_source(context, z.source, bytes, size));
    if (json)
        efv_archive_update_checksum(*bytes, *size);
    return EFV_OK;
}

efv_status efv_archive_write(efv_context *context, const char *path, const char *json,
                             const efv_named_array *arrays, size_t count) {
    EFV_FREED void *bytes = NULL;
    size_t size = 0;
    EFV_TRY_IN(context, efv_archive_pack(context, json, arrays, count, &bytes, &size), "%s", path);
    return efv_write_file(context, path, bytes, size);
}

/* Reading -------------------------------------------------------------------------------------- */

static efv_status read_array(efv_context *context, const efv_zip *zip, size_t index, size_t *room,
                             efv_archive *archive) {
    EFV_FREED char *bytes = NULL;
    size_t size;
    efv_npy npy;
    EFV_TRY(efv_zip_read(context, zip, index, room, &bytes, &size));
    EFV_TRY(efv_npy_parse(context, bytes, size, &npy));
    if (npy.side)
        return EFV_FAIL(context, EFV_ERROR_UNAVAILABLE, "the array has 4 axes");
    const efv_array view =
        efv_npy_view(&npy, memmove(bytes, bytes + npy.offset, npy.size), npy.array.shape[0]);
    if (npy.fortran_order) {
        EFV_FREED char *columns = EFV_TAKE(bytes);
        EFV_NEW_RAW(context, bytes, npy.size);
        efv_array_gather(&view, bytes);
    }
    char *name;
    EFV_ASSIGN(name, efv_copy_text(context, efv_zip_array_name(zip, index)));
    name[strlen(name) - strlen(".npy")] = 0;
    npy.array.data = EFV_TAKE(bytes);
    archive->arrays[archive->count++] = (efv_named_array){name, npy.array};
    return EFV_OK;
}

static efv_status unpack(efv_context *context, const efv_file *file, bool checksummed,
                         efv_archive **archive) {
    const size_t size = file->size;
    if (checksummed)
        EFV_TRY(verify_checksum(context, file));
    EFV_ZIP z = {0};
    EFV_TRY(efv_zip_open_file(context, file, &z));
    const size_t count = (size_t)zip_get_num_entries(z.zip, 0);
    EFV_OWNED(efv_archive) made = NULL;
    EFV_NEW(context, made, 1);
    EFV_NEW(context, made->arrays, count);
    size_t room = size, json_size;
    const zip_int64_t json = zip_name_locate(z.zip, JSON_NAME, 0);
    if (!checksummed)
        room = efv_zip_room(context, file);
    else if (json < 0)
        return EFV_FAIL(context, EFV_ERROR_INPUT, "%s is missing from the archive", JSON_NAME);
    else
        EFV_TRY(efv_zip_read(context, &z, (size_t)json, &room, &made->json, &json_size));
    for (size_t i = 0; i < count; i++) {
        const char *name = efv_zip_array_name(&z, i);
        const efv_status status = name ? read_array(context, &z, i, &room, made) : EFV_OK;
        /* A user's .npz may also hold arrays that we have no use for, such as text. */
        if (status != EFV_ERROR_UNAVAILABLE || checksummed)
            EFV_TRY_IN(context, status == EFV_ERROR_UNAVAILABLE ? EFV_ERROR_INPUT : status, "%s",
                       name);
    }
    *archive = EFV_TAKE(made);
    return EFV_OK;
}

efv_status efv_archive_unpack(efv_context *context, const void *bytes, size_t size,
                              bool checksummed, efv_archive **archive) {
    const efv_file in_memory = {.size = size, .piped = (char *)(size ? bytes : "")};
    return unpack(context, &in_memory, checksummed, archive);
}

efv_status efv_archive_read(efv_context *context, const char *path, bool checksummed,
                            efv_archive **archive) {
    EFV_FILE stream = {0};
    EFV_TRY(efv_file_open(context, path, &stream));
    EFV_TRY_IN(context, unpack(context, &stream, checksummed, archive), "%s", path);
    return EFV_OK;
}

void *efv_archive_take(const efv_archive *archive, const efv_array *array) {
    efv_named_array *own = archive->arrays;
    while (&own->array != array)
        own++;
    void *data = (void *)own->array.data;
    own->array = (efv_array){0};
    return data;
}

void efv_archive_free(efv_archive *archive) {
    if (!archive)
        return;
    for (size_t i = 0; i < archive->count; i++) {
        free((void *)archive->arrays[i].name);
        free((void *)archive->arrays[i].array.data);
    }
    free(archive->arrays);
    free(archive->json);
    free(archive);
}
