#include "io/array/archive.h"

#include <libdeflate.h>
#include <string.h>
#include <zip.h>

#include "base/array.h"
#include "io/array/npy.h"
#include "io/file/input.h"
#include "io/file/output.h"
#include "io/file/path.h"

static const char JSON_NAME[] = "efv.json", SEAL[] = "efv crc32 00000000";

enum {
    SEAL_SIZE = sizeof SEAL - 1,
    DIGITS = 8,
    MOST_MEMBERS = 65535,
    READ_STEP = 1 << 24,
    /* Noon on 15 January 2000, which libzip's round trip through local time keeps in any zone. */
    DOS_TIME = 12 << 11,
    DOS_DATE = 20 << 9 | 1 << 5 | 15
};

typedef struct open_zip {
    zip_source_t *source;
    zip_t *zip;
    zip_file_t *member;
    zip_error_t error;
} open_zip;

static void close_member(open_zip *z) {
    if (z->member)
        zip_fclose(z->member);
    z->member = NULL;
}

static void close_zip(open_zip *z) {
    close_member(z);
    if (z->zip)
        zip_discard(z->zip);
    zip_source_free(z->source);
    zip_error_fini(&z->error);
}

#define OPEN_ZIP EFV_CLEANUP(close_zip) open_zip

static efv_status zip_failure(efv_context *context, zip_error_t *error) {
    if (zip_error_code_zip(error) == ZIP_ER_MEMORY || errno == ENOMEM)
        return EFV_FAIL(context, EFV_ERROR_MEMORY, "out of memory");
    return EFV_FAIL(context, EFV_ERROR_INPUT, "the archive is truncated or damaged (%s)",
                    zip_error_strerror(error));
}

static efv_status start_zip(efv_context *context, open_zip *z, const void *bytes, size_t size,
                            int flags) {
    errno = 0;
    z->source = zip_source_buffer_create(bytes, size, 0, &z->error);
    z->zip = z->source ? zip_open_from_source(z->source, flags, &z->error) : NULL;
    if (!z->zip)
        return zip_failure(context, &z->error);
    zip_source_keep(z->source);
    return EFV_OK;
}

static void format_checksum(const void *bytes, size_t size, char digits[DIGITS + 1]) {
    snprintf(digits, DIGITS + 1, "%08x", (unsigned)libdeflate_crc32(0, bytes, size - DIGITS));
}

void efv_archive_update_checksum(void *bytes, size_t size) {
    char digits[DIGITS + 1];
    if (size < SEAL_SIZE)
        return;
    format_checksum(bytes, size, digits);
    memcpy((char *)bytes + size - DIGITS, digits, DIGITS);
}

static efv_status check_seal(efv_context *context, const char *bytes, size_t size) {
    if (!size)
        return EFV_FAIL(context, EFV_ERROR_INPUT, "the file is empty");
    if (memcmp(bytes, "PK\3\4", EFV_MIN(size, 4U)) != 0)
        return EFV_FAIL(context, EFV_ERROR_INPUT, "this is not a model file that efv wrote");
    if (size < SEAL_SIZE || memcmp(bytes + size - SEAL_SIZE, SEAL, SEAL_SIZE - DIGITS) != 0)
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "the checksum at its end is missing: the file is truncated or altered, or "
                        "is not a model file that efv wrote");
    char digits[DIGITS + 1];
    format_checksum(bytes, size, digits);
    if (memcmp(bytes + size - DIGITS, digits, DIGITS) != 0)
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
        return zip_failure(context, zip_get_error(zip));
    return EFV_OK;
}

static efv_status add_array(efv_context *context, zip_t *zip, const efv_named_array *named,
                            char *header) {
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
        return zip_failure(context, zip_source_error(source));
    EFV_FREED char *copy = NULL;
    EFV_NEW_RAW(context, copy, status.size);
    if (zip_source_read(source, copy, status.size) != (zip_int64_t)status.size)
        return zip_failure(context, zip_source_error(source));
    *bytes = EFV_TAKE(copy);
    *size = status.size;
    return EFV_OK;
}

efv_status efv_archive_pack(efv_context *context, const char *json, const efv_named_array *arrays,
                            size_t count, void **bytes, size_t *size) {
    if (!json && !count)
        return EFV_FAIL(context, EFV_ERROR_USAGE, "an archive needs at least one array");
    EFV_SCOPE(context);
    char *headers;
    EFV_SCRATCH(context, headers, efv_product(count, EFV_NPY_HEADER_SIZE));
    OPEN_ZIP z = {0};
    EFV_TRY(start_zip(context, &z, NULL, 0, ZIP_TRUNCATE));
    if (json) {
        const zip_buffer_fragment_t text = {(zip_uint8_t *)json, strlen(json)};
        EFV_TRY(add_member(context, z.zip, JSON_NAME, &text, 1));
    }
    for (size_t i = 0; i < count; i++)
        EFV_TRY(add_array(context, z.zip, &arrays[i], headers + i * EFV_NPY_HEADER_SIZE));
    if ((json && zip_set_archive_comment(z.zip, SEAL, SEAL_SIZE) != 0) || zip_close(z.zip) != 0)
        return zip_failure(context, zip_get_error(z.zip));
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

typedef struct unpacking {
    open_zip *z;
    efv_archive *archive;
    size_t room; /* bytes that the members still to come may take */
    bool sealed;
} unpacking;

static efv_status read_bytes(efv_context *context, zip_file_t *member, char *to, size_t size) {
    for (size_t done = 0; done < size;) {
        EFV_TRY(efv_check_cancelled(context));
        const zip_int64_t got = zip_fread(member, to + done, EFV_MIN(size - done, 0U + READ_STEP));
        if (got <= 0)
            return zip_failure(context, zip_file_get_error(member));
        done += (size_t)got;
    }
    return EFV_OK;
}

/* libzip compares a member's checksum when it is read past its end. */
static efv_status check_end(efv_context *context, zip_file_t *member) {
    char extra;
    return zip_fread(member, &extra, 1) == 0 ? EFV_OK
                                             : zip_failure(context, zip_file_get_error(member));
}

static efv_status take_room(efv_context *context, unpacking *u, size_t size) {
    if (size > u->room)
        return EFV_FAIL(context, EFV_ERROR_INPUT, "its %zu bytes are more than %s", size,
                        u->sealed ? "the file holds"
                                  : "the file can hold or the memory allowed; save large sets as "
                                    ".npy, which is read in parts");
    u->room -= size;
    return EFV_OK;
}

static efv_status read_json(efv_context *context, unpacking *u, size_t size) {
    EFV_TRY(take_room(context, u, size));
    EFV_NEW(context, u->archive->json, size + 1);
    EFV_TRY(read_bytes(context, u->z->member, u->archive->json, size));
    return check_end(context, u->z->member);
}

static efv_status read_array(efv_context *context, unpacking *u, const char *name, size_t size) {
    char start[EFV_NPY_HEADER_LIMIT];
    const size_t started = EFV_MIN(size, sizeof start);
    efv_npy npy;
    EFV_TRY(read_bytes(context, u->z->member, start, started));
    EFV_TRY(efv_npy_parse(context, start, size, &npy));
    if (npy.offset > started)
        return EFV_FAIL(context, EFV_ERROR_INPUT, "the .npy header is too long");
    EFV_TRY(take_room(context, u, size));

    EFV_FREED char *data = NULL;
    const size_t known = started - npy.offset;
    EFV_NEW_RAW(context, data, npy.size);
    memcpy(data, start + npy.offset, known);
    EFV_TRY(read_bytes(context, u->z->member, data + known, npy.size - known));
    EFV_TRY(check_end(context, u->z->member));
    const efv_array view = efv_npy_view(&npy, data, npy.array.shape[0]);
    if (npy.fortran_order) {
        EFV_FREED char *columns = EFV_TAKE(data);
        EFV_NEW_RAW(context, data, npy.size);
        efv_array_gather(&view, data);
    }
    char *stem;
    EFV_ASSIGN(stem, efv_copy_text(context, name));
    stem[strlen(stem) - strlen(".npy")] = 0;
    npy.array.data = EFV_TAKE(data);
    u->archive->arrays[u->archive->count++] = (efv_named_array){stem, npy.array};
    return EFV_OK;
}

static bool is_array(const char *name) { return name && strcmp(efv_path_ending(name), "npy") == 0; }

static efv_status read_member(efv_context *context, unpacking *u, size_t index) {
    zip_stat_t member;
    if (zip_stat_index(u->z->zip, index, 0, &member) != 0)
        return zip_failure(context, zip_get_error(u->z->zip));
    const bool is_json = u->sealed && !u->archive->json && strcmp(member.name, JSON_NAME) == 0;
    if (!is_json && !is_array(member.name))
        return EFV_OK;
    close_member(u->z);
    u->z->member = zip_fopen_index(u->z->zip, index, 0);
    if (!u->z->member)
        return zip_failure(context, zip_get_error(u->z->zip));
    EFV_TRY_IN(context,
               is_json ? read_json(context, u, member.size)
                       : read_array(context, u, member.name, member.size),
               "%s", member.name);
    return EFV_OK;
}

static efv_status choose_member(efv_context *context, zip_t *zip, size_t count,
                                const char *const *names, size_t *chosen) {
    size_t arrays = 0;
    for (size_t i = 0; i < count; i++)
        if (is_array(zip_get_name(zip, i, 0))) {
            *chosen = i;
            arrays++;
        }
    if (arrays == 1)
        return EFV_OK;
    for (size_t i = 0; names[i]; i++) {
        efv_path name;
        snprintf(name, sizeof name, "%s.npy", names[i]);
        const zip_int64_t found = zip_name_locate(zip, name, ZIP_FL_NOCASE);
        *chosen = (size_t)found;
        if (found >= 0 && is_array(zip_get_name(zip, *chosen, 0)))
            return EFV_OK;
    }
    if (errno == ENOMEM)
        return EFV_FAIL(context, EFV_ERROR_MEMORY, "out of memory");
    return EFV_FAIL(context, EFV_ERROR_INPUT,
                    "the archive holds %zu arrays; save only one, or name the one to use \"%s\"",
                    arrays, names[0]);
}

/* With `names`, reads one array only. */
static efv_status unpack(efv_context *context, const void *bytes, size_t size, bool sealed,
                         const char *const *names, efv_archive **archive) {
    if (sealed)
        EFV_TRY(check_seal(context, bytes, size));
    else if (size < 2 || memcmp(bytes, "PK", 2) != 0)
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "this is not an .npz file, as numpy.savez writes");
    OPEN_ZIP z = {0};
    EFV_TRY(start_zip(context, &z, bytes, size, ZIP_RDONLY));
    size_t first = 0, count = (size_t)zip_get_num_entries(z.zip, 0);
    if (count > MOST_MEMBERS)
        return EFV_FAIL(context, EFV_ERROR_INPUT, "the archive has more than %d members",
                        MOST_MEMBERS);
    if (names) {
        EFV_TRY(choose_member(context, z.zip, count, names, &first));
        count = 1;
    }
    EFV_OWNED(efv_archive) made = NULL;
    EFV_NEW(context, made, 1);
    EFV_NEW(context, made->arrays, count);
    unpacking u = {&z, made, size, sealed};
    if (!sealed)
        u.room = EFV_MIN(efv_product(size, EFV_MOST_INFLATION), efv_whole_input_limit(context));
    for (size_t i = first; i < first + count; i++) {
        const efv_status status = read_member(context, &u, i);
        if (status == EFV_ERROR_UNAVAILABLE && (sealed || names))
            return EFV_ERROR_INPUT;
        if (status != EFV_ERROR_UNAVAILABLE)
            EFV_TRY(status);
    }
    if (sealed && !made->json)
        return EFV_FAIL(context, EFV_ERROR_INPUT, "%s is missing from the archive", JSON_NAME);
    *archive = EFV_TAKE(made);
    return EFV_OK;
}

efv_status efv_archive_unpack(efv_context *context, const void *bytes, size_t size, bool sealed,
                              efv_archive **archive) {
    return unpack(context, bytes, size, sealed, NULL, archive);
}

static efv_status read_archive(efv_context *context, const char *path, bool sealed,
                               const char *const *names, efv_archive **archive) {
    EFV_FILE stream = {0};
    EFV_TRY(efv_file_open(context, path, &stream));
    /* Of a file that is no zip, which may be huge, the start is enough to say so. */
    char start[2] = "";
    size_t size = fread(start, 1, sizeof start, stream.file);
    EFV_FREED char *bytes = NULL;
    if (memcmp(start, "PK", sizeof start) == 0) {
        size = stream.size;
        if (!sealed && size > efv_whole_input_limit(context))
            return EFV_FAIL(context, EFV_ERROR_INPUT,
                            "%s: the file is larger than the memory allowed; save large sets as "
                            ".npy, which is read in parts",
                            path);
        EFV_NEW_RAW(context, bytes, size);
        EFV_TRY(efv_file_read_at(context, &stream, path, bytes, size, 0));
    }
    EFV_TRY_IN(context, unpack(context, bytes ? bytes : start, size, sealed, names, archive), "%s",
               path);
    return EFV_OK;
}

efv_status efv_archive_read(efv_context *context, const char *path, bool sealed,
                            efv_archive **archive) {
    return read_archive(context, path, sealed, NULL, archive);
}

efv_status efv_archive_read_one(efv_context *context, const char *path, const char *const *names,
                                efv_archive **archive) {
    return read_archive(context, path, false, names, archive);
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
