#include "io/array/descriptor_file.h"

#include <string.h>

#include "base/array.h"
#include "base/limits.h"
#include "io/array/archive.h"
#include "io/array/npy.h"
#include "io/file/input.h"
#include "io/file/path.h"
#include "io/file/text.h"

struct efv_descriptor_file {
    char *path;
    efv_array array; /* with data if the file is held whole */
    efv_file stream; /* otherwise */
    efv_npy npy;
    efv_archive *archive;
    double *numbers;
    efv_columns columns;
};

static size_t row_size(const efv_array *array) {
    return array->shape[1] * (array->rank == 3 ? array->shape[2] : 1) * efv_type_size(array->type);
}

static efv_status read_npy(efv_context *context, const efv_descriptor_file *file, size_t first,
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

static efv_status open_npy(efv_context *context, efv_descriptor_file *file) {
    char start[EFV_NPY_HEADER_LIMIT];
    EFV_TRY(efv_file_open(context, file->path, &file->stream));
    EFV_TRY(efv_file_read_at(context, &file->stream, file->path, start,
                             EFV_MIN(file->stream.size, sizeof start), 0));
    if (efv_npy_parse(context, start, file->stream.size, &file->npy) != EFV_OK)
        return efv_prefix_message(context, "%s", file->path), EFV_ERROR_INPUT;
    file->array = file->npy.array;
    return EFV_OK;
}

static efv_status open_npz(efv_context *context, efv_descriptor_file *file) {
    static const char *const names[] = {"descriptors", "x", NULL};
    EFV_TRY(efv_archive_read_one(context, file->path, names, &file->archive));
    file->array = file->archive->arrays[0].array;
    return EFV_OK;
}

/* In .fvecs and .bvecs, each row follows its length as an int32. */
static efv_status read_vecs(efv_context *context, const efv_descriptor_file *file, size_t first,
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

static efv_status open_vecs(efv_context *context, efv_descriptor_file *file) {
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

static efv_status open_csv(efv_context *context, efv_descriptor_file *file) {
    file->array = (efv_array){.type = EFV_FLOAT64, .rank = 2};
    EFV_TRY(efv_read_number_table(context, file->path, &file->numbers, &file->array.shape[0],
                                  &file->array.shape[1], &file->columns));
    file->array.data = file->numbers;
    return EFV_OK;
}

typedef struct format {
    const char *endings;
    efv_status (*open)(efv_context *context, efv_descriptor_file *file);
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

static efv_status check_shape(efv_context *context, const efv_array *array) {
    const size_t *shape = array->shape;
    if (array->rank == 1)
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "the array has one axis, of length %zu; save x.reshape(1, -1) for one "
                        "descriptor, or x.reshape(-1, 1) for descriptors of one number",
                        shape[0]);
    if (array->rank == 3 && shape[1] != shape[2])
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "the array is %zu x %zu x %zu, but three axes are for square matrices; "
                        "save x.reshape(-1, %zu) to have one descriptor in each row",
                        shape[0], shape[1], shape[2], shape[2]);
    return EFV_OK;
}

efv_status efv_descriptor_file_open(efv_context *context, const char *path,
                                    efv_descriptor_file **file) {
    const format *found = find_format(path);
    if (!found)
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "%s: a descriptor file ends in .npy, .npz, .fvecs, .bvecs, .csv or .tsv",
                        path);
    EFV_OWNED(efv_descriptor_file) made = NULL;
    EFV_NEW(context, made, 1);
    EFV_ASSIGN(made->path, efv_copy_text(context, path));
    EFV_TRY(found->open(context, made));
    if (made->array.rank == 1 && !made->array.shape[0]) /* numpy.array([]) */
        made->array.rank = made->npy.array.rank = 2;
    EFV_TRY_IN(context, check_shape(context, &made->array), "%s", path);
    *file = EFV_TAKE(made);
    return EFV_OK;
}

void efv_descriptor_file_free(efv_descriptor_file *file) {
    if (!file)
        return;
    efv_file_close(&file->stream);
    efv_archive_free(file->archive);
    free(file->numbers);
    free(file->path);
    free(file);
}

efv_array efv_descriptor_file_shape(const efv_descriptor_file *file) {
    efv_array shape = file->array;
    shape.data = NULL;
    return shape;
}

efv_columns efv_descriptor_file_columns(const efv_descriptor_file *file) {
    return file ? file->columns : (efv_columns){0};
}

bool efv_descriptor_file_streams(const efv_descriptor_file *file) {
    return file->stream.file && !file->stream.piped;
}

efv_status efv_descriptor_file_read(efv_context *context, const efv_descriptor_file *file,
                                    size_t first, size_t count, efv_array *rows) {
    const size_t present = file->array.shape[0];
    if (first > present || count > present - first)
        return EFV_FAIL(context, EFV_ERROR_INPUT, "%s: it has only %zu rows; did it change?",
                        file->path, present);
    if (file->npy.offset)
        return read_npy(context, file, first, count, rows);
    *rows = file->array;
    rows->shape[0] = count;
    if (file->stream.file)
        return read_vecs(context, file, first, rows);
    rows->data = (const char *)rows->data + first * row_size(rows);
    return EFV_OK;
}
