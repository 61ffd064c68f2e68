#include "io/array/array_file.h"

#include <string.h>

#include "base/array.h"
#include "base/limits.h"
#include "io/file/path.h"
#include "io/file/text.h"

static size_t row_size(const efv_array *array) {
    return array->shape[1] * (array->rank == 3 ? array->shape[2] : 1) * efv_type_size(array->type);
}

static efv_status read_npy(efv_context *context, const efv_array_file *file, size_t first,
                           size_t count, efv_array *rows) {
    const efv_array *whole = &file->array;
    /* In Fortran order the rows are not adjacent, so each column is read by itself. */
    const bool by_column = file->npy.fortran_order && count < whole->shape[0];
    const size_t unit = by_column ? efv_type_size(whole->type) : row_size(whole);
    const size_t runs = by_column ? row_size(whole) / unit : 1;
    char *data;
    EFV_SCRATCH(context, data, count * row_size(whole));
    for (size_t run = 0; run < runs; run++)
        EFV_TRY(efv_file_read_at(context, &file->stream, file->path, data + run * count * unit,
                                 count * unit,
                                 file->npy.offset + (run * whole->shape[0] + first) * unit));
    *rows = efv_npy_view(&file->npy, data, count);
    return EFV_OK;
}

static efv_status parse_header(efv_context *context, efv_array_file *file, const char *start,
                               size_t size) {
    if (efv_npy_parse(context, start, size, &file->npy) != EFV_OK)
        return EFV_ERROR_INPUT;
    if (file->npy.array.rank == 1 && !file->npy.array.shape[0]) /* numpy.array([]) */
        file->npy.array.rank = 2;
    file->array = file->npy.array;
    file->side = file->npy.side;
    return EFV_OK;
}

static efv_status open_npy(efv_context *context, efv_array_file *file) {
    char start[EFV_NPY_HEADER_LIMIT];
    EFV_TRY(efv_file_open(context, file->path, &file->stream));
    EFV_TRY(efv_file_read_at(context, &file->stream, file->path, start,
                             EFV_MIN(file->stream.size, sizeof start), 0));
    EFV_TRY_IN(context, parse_header(context, file, start, file->stream.size), "%s", file->path);
    return EFV_OK;
}

static efv_status load_member(efv_context *context, const efv_array_file *file, size_t index,
                              void **owned, efv_array *array) {
    size_t size, room = efv_zip_room(context, &file->stream);
    efv_npy npy;
    EFV_FREED char *bytes = NULL;
    EFV_TRY(efv_zip_read(context, &file->zip, index, &room, &bytes, &size));
    if (efv_npy_parse(context, bytes, size, &npy) != EFV_OK)
        return EFV_ERROR_INPUT;
    /* The data is moved, because a header of any length may have left it unaligned. */
    *array = efv_npy_view(&npy, memmove(bytes, bytes + npy.offset, npy.size), npy.array.shape[0]);
    *owned = EFV_TAKE(bytes);
    return EFV_OK;
}

typedef enum member { DESCRIPTORS, X, OTHER, OFFSETS, LENGTHS, MEMBER_COUNT } member;

static member member_named(const char *name) {
    static const char *const names[] = {"descriptors.npy", "x.npy", "", "offsets.npy",
                                        "lengths.npy"};
    for (member which = 0; which < MEMBER_COUNT; which++)
        if (efv_is_one_of(name, names[which]))
            return which;
    return OTHER;
}

static efv_status read_directory(efv_context *context, efv_array_file *file) {
    EFV_TRY(efv_zip_open_file(context, &file->stream, &file->zip));
    size_t counts[MEMBER_COUNT] = {0}, places[MEMBER_COUNT] = {0};
    for (size_t i = (size_t)zip_get_num_entries(file->zip.zip, 0); i-- > 0;) {
        const char *name = efv_zip_array_name(&file->zip, i);
        if (name) {
            counts[member_named(name)]++;
            places[member_named(name)] = i;
        }
    }
    const member chosen = counts[DESCRIPTORS] ? DESCRIPTORS : counts[X] ? X : OTHER;
    if (chosen == OTHER && counts[OTHER] != 1)
        return EFV_FAIL(
            context, EFV_ERROR_INPUT,
            "the archive holds %zu arrays; save only one, or name the one to use \"descriptors\"",
            counts[OTHER]);
    if (counts[OFFSETS])
        EFV_TRY_IN(context,
                   load_member(context, file, places[OFFSETS], &file->owned[1], &file->offsets),
                   "offsets");
    if (counts[LENGTHS])
        EFV_TRY_IN(context,
                   load_member(context, file, places[LENGTHS], &file->owned[2], &file->lengths),
                   "lengths");

    char start[EFV_NPY_HEADER_LIMIT];
    size_t size, offset;
    file->member = places[chosen];
    EFV_TRY(efv_zip_peek(context, &file->zip, file->member, start, sizeof start, &size, &offset));
    EFV_TRY(parse_header(context, file, start, size));
    if (offset && (offset > file->stream.size || size > file->stream.size - offset))
        return EFV_FAIL(context, EFV_ERROR_INPUT, "the archive is truncated");
    file->npy.offset = offset ? offset + file->npy.offset : 0;
    return EFV_OK;
}

static efv_status open_npz(efv_context *context, efv_array_file *file) {
    EFV_TRY(efv_file_open(context, file->path, &file->stream));
    EFV_TRY_IN(context, read_directory(context, file), "%s", file->path);
    return EFV_OK;
}

/* In .fvecs and .bvecs, each row follows its length as an int32. */
static efv_status read_vecs(efv_context *context, const efv_array_file *file, size_t first,
                            efv_array *rows) {
    const size_t count = rows->shape[0], size = row_size(rows), stride = sizeof(int32_t) + size;
    char *data;
    EFV_SCRATCH(context, data, count * stride);
    EFV_TRY(
        efv_file_read_at(context, &file->stream, file->path, data, count * stride, first * stride));
    for (size_t i = 0; i < count; i++) {
        int32_t length;
        memcpy(&length, data + i * stride, sizeof length);
        if ((size_t)length != file->array.shape[1])
            return EFV_FAIL(context, EFV_ERROR_INPUT,
                            "%s: row %zu has length %d, but the first has %zu", file->path,
                            first + i, length, file->array.shape[1]);
        memmove(data + i * size, data + i * stride + sizeof length, size);
    }
    rows->data = data;
    return EFV_OK;
}

static efv_status open_vecs(efv_context *context, efv_array_file *file) {
    const bool floats = efv_is_one_of(efv_path_ending(file->path), "fvecs");
    file->array = (efv_array){.type = floats ? EFV_FLOAT32 : EFV_UINT8, .rank = 2};
    EFV_TRY(efv_file_open(context, file->path, &file->stream));
    if (!file->stream.size)
        return EFV_OK;
    int32_t length;
    EFV_TRY(efv_file_read_at(context, &file->stream, file->path, &length, sizeof length, 0));
    if (length < 1 || length > EFV_MAX_DIMENSION)
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "%s: the first row has length %d, where 1 to %d are allowed; each row must "
                        "start with its length as a little-endian int32",
                        file->path, length, EFV_MAX_DIMENSION);
    file->array.shape[1] = (size_t)length;
    const size_t stride = sizeof length + row_size(&file->array);
    file->array.shape[0] = file->stream.size / stride;
    if (file->stream.size % stride)
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "%s: the file is truncated, or its rows do not all have length %d",
                        file->path, length);
    return EFV_OK;
}

static efv_status open_csv(efv_context *context, efv_array_file *file) {
    file->array = (efv_array){.type = EFV_FLOAT64, .rank = 2};
    double *numbers = NULL;
    const efv_status status =
        efv_read_number_table(context, file->path, &numbers, &file->array.shape[0],
                              &file->array.shape[1], &file->columns);
    file->array.data = file->owned[0] = numbers;
    return status;
}

typedef struct format {
    const char *endings;
    efv_status (*open)(efv_context *context, efv_array_file *file);
} format;

static const format *find_format(const char *path) {
    static const format formats[] = {
        {"npy", open_npy}, {"npz", open_npz}, {"fvecs bvecs", open_vecs}, {"csv tsv", open_csv}};
    for (size_t i = 0; i < EFV_COUNT(formats); i++)
        if (efv_is_one_of(efv_path_ending(path), formats[i].endings))
            return &formats[i];
    return NULL;
}

bool efv_is_descriptor_path(const char *path) { return find_format(path) != NULL; }

efv_status efv_array_file_open(efv_context *context, const char *path, efv_array_file *file) {
    const format *found = find_format(path);
    if (!found)
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "%s: a descriptor file ends in .npy, .npz, .fvecs, .bvecs, .csv or .tsv",
                        path);
    EFV_ASSIGN(file->path, efv_copy_text(context, path));
    return found->open(context, file);
}

void efv_array_file_close(efv_array_file *file) {
    efv_zip_close(&file->zip);
    efv_file_close(&file->stream);
    for (size_t i = 0; i < EFV_COUNT(file->owned); i++)
        free(file->owned[i]);
    free(file->path);
}

efv_status efv_array_file_load(efv_context *context, efv_array_file *file) {
    if (file->array.data)
        return EFV_OK;
    if (file->zip.zip) {
        EFV_TRY_IN(context, load_member(context, file, file->member, &file->owned[0], &file->array),
                   "%s", file->path);
        file->array.rank = file->npy.array.rank;
        return EFV_OK;
    }
    const efv_npy *npy = &file->npy;
    if (npy->size > efv_whole_input_limit(context))
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "%s: sets in Fortran order are read whole, and these are larger than the "
                        "memory allowed; save numpy.ascontiguousarray(x)",
                        file->path);
    EFV_ASSIGN(file->owned[0], efv_allocate(context, npy->size, false));
    EFV_TRY(efv_file_read_at(context, &file->stream, file->path, file->owned[0], npy->size,
                             npy->offset));
    file->array = efv_npy_view(npy, file->owned[0], npy->array.shape[0]);
    return EFV_OK;
}

efv_status efv_array_file_prepare(efv_context *context, efv_array_file *file) {
    return file->zip.zip && !file->npy.offset ? efv_array_file_load(context, file) : EFV_OK;
}

efv_status efv_array_file_read(efv_context *context, const efv_array_file *file, size_t first,
                               size_t count, efv_array *rows) {
    if (!file->array.data && file->npy.offset)
        return read_npy(context, file, first, count, rows);
    *rows = file->array;
    rows->shape[0] = count;
    if (!file->array.data)
        return efv_array_count(rows) ? read_vecs(context, file, first, rows) : EFV_OK;
    rows->data =
        (const char *)rows->data + (ptrdiff_t)first * efv_array_strided(&file->array).strides[0];
    return EFV_OK;
}

efv_array_file efv_array_file_item(const efv_array_file *file, size_t index) {
    const efv_array whole = efv_array_strided(&file->array);
    const ptrdiff_t skipped = (ptrdiff_t)index * whole.strides[0], step = whole.strides[2];
    const size_t side = file->side;
    efv_array_file item = *file;
    item.array = item.npy.array =
        (efv_array){.type = whole.type,
                    .rank = side ? 3 : 2,
                    .shape = {whole.shape[1], side ? side : whole.shape[2], side},
                    .device = whole.device};
    if (!whole.data) {
        item.npy.offset += (size_t)skipped;
        return item;
    }
    item.array.data = (const char *)whole.data + skipped;
    item.array.strides[0] = whole.strides[1];
    item.array.strides[1] = side ? (ptrdiff_t)side * step : step;
    item.array.strides[2] =
        step; /* even if unused, it keeps two zeros from being read as C order */
    return item;
}
