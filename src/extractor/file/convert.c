#include "extractor/file/convert.h"

#include <math.h>
#include <string.h>

#include "base/array.h"
#include "base/limits.h"

/* Relative to the diagonal; it admits matrices that were rounded to float16 one entry at a time. */
static const double ASYMMETRY_ALLOWED = 2e-3;

efv_status efv_array_row_shape(efv_context *context, const efv_array *array, bool packed_bits,
                               efv_rows *shape) {
    if (array->rank != 2 && !(array->rank == 3 && array->shape[1] == array->shape[2]))
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "descriptors must be an N x D array, or N x D x D for matrices");
    const size_t width = array->shape[1], side = array->rank == 3 ? width : 0;
    if (packed_bits && (array->type != EFV_UINT8 || side))
        return EFV_FAIL(context, EFV_ERROR_INPUT, "packed bits must be an N x B array of uint8");
    const size_t dimension = side ? side * (side + 1) / 2 : packed_bits ? 8 * width : width;
    if (width > EFV_MAX_DIMENSION || dimension > EFV_MAX_DIMENSION || (!width && array->shape[0]))
        return EFV_FAIL(context, EFV_ERROR_INPUT, "a descriptor must have 1 to %d entries, not %zu",
                        EFV_MAX_DIMENSION, EFV_MAX(width, dimension));
    const bool fits_float = array->type == EFV_FLOAT32 || efv_type_size(array->type) <= 2;
    *shape = efv_rows_packed(NULL,
                             packed_bits  ? EFV_ROWS_BITS
                             : fits_float ? EFV_ROWS_FLOAT
                                          : EFV_ROWS_DOUBLE,
                             array->shape[0], dimension);
    shape->side = side;
    return EFV_OK;
}

static void read_values(const void *from, efv_type type, ptrdiff_t stride, size_t count,
                        efv_row_type row_type, void *to) {
    if (row_type == EFV_ROWS_FLOAT)
        efv_read_floats(from, type, stride, count, to);
    else if (row_type == EFV_ROWS_DOUBLE)
        efv_read_doubles(from, type, stride, count, to);
    else
        for (size_t i = 0; i < count; i++)
            ((uint8_t *)to)[i] = ((const uint8_t *)from)[(ptrdiff_t)i * stride];
}

static efv_status read_triangle(efv_context *context, const efv_array *matrix, size_t row,
                                double *values, efv_row_type type, char *to) {
    const size_t side = matrix->shape[0];
    efv_array_to_doubles(matrix, values);
    for (size_t i = 0; i < side; i++) {
        for (size_t j = i + 1; j < side; j++) {
            const double upper = values[i * side + j], lower = values[j * side + i];
            if (upper == lower)
                continue;
            const double scale =
                sqrt(fabs(values[i * side + i])) * sqrt(fabs(values[j * side + j]));
            if (!(fabs(upper - lower) <= ASYMMETRY_ALLOWED * scale))
                return EFV_FAIL(context, EFV_ERROR_INPUT,
                                "row %zu is not a finite symmetric matrix: entry (%zu, %zu) is %g "
                                "and its mirror image is %g",
                                row, i, j, upper, lower);
        }
        read_values(values + i * side + i, EFV_FLOAT64, sizeof(double), side - i, type, to);
        to += efv_row_size(type, side - i);
    }
    return EFV_OK;
}

/* Copies the triangle of a contiguous float32 matrix, and says whether it was exactly symmetric.
 * `places` has each entry's offset, then its mirror image's. */
static bool copy_symmetric(const float *matrix, size_t count, uint32_t (*places)[2], float *to) {
    bool symmetric = true;
    for (size_t d = 0; d < count; d++) {
        const float upper = matrix[places[d][0]];
        symmetric &= upper == matrix[places[d][1]];
        to[d] = upper;
    }
    return symmetric;
}

bool efv_array_holds_rows(const efv_array *array, bool packed_bits) {
    const efv_array view = efv_array_strided(array);
    const size_t size = efv_type_size(view.type);
    return (packed_bits || view.type == EFV_FLOAT32 || view.type == EFV_FLOAT64) &&
           view.rank == 2 && view.strides[0] >= (ptrdiff_t)(view.shape[1] * size) &&
           view.strides[1] == (ptrdiff_t)size;
}

efv_status efv_array_to_rows(efv_context *context, const efv_array *array, bool packed_bits,
                             size_t first_row, efv_rows *rows) {
    EFV_TRY(efv_array_row_shape(context, array, packed_bits, rows));
    const efv_array view = efv_array_strided(array);
    if (efv_array_holds_rows(array, packed_bits)) {
        rows->data = view.data;
        rows->device = view.device;
        rows->stride = (size_t)view.strides[0];
        return EFV_OK;
    }

    char *copy;
    double *square;
    EFV_SCRATCH(context, copy, efv_product(rows->count, rows->stride));
    EFV_SCRATCH(context, square, rows->side * rows->side);
    rows->data = copy;
    uint32_t(*places)[2] = NULL;
    if (rows->side && view.type == EFV_FLOAT32 && efv_array_is_contiguous(array)) {
        EFV_SCRATCH(context, places, rows->dimension);
        for (size_t i = 0, d = 0; i < rows->side; i++)
            for (size_t j = i; j < rows->side; j++, d++) {
                places[d][0] = (uint32_t)(i * rows->side + j);
                places[d][1] = (uint32_t)(j * rows->side + i);
            }
    }
    for (size_t i = 0; i < rows->count; i++, copy += rows->stride) {
        const char *from = (const char *)view.data + (ptrdiff_t)i * view.strides[0];
        if (places && copy_symmetric((const void *)from, rows->dimension, places, (void *)copy))
            continue;
        /* The spare stride keeps two zeros from being read as C order. */
        const efv_array matrix = {.data = from,
                                  .type = view.type,
                                  .rank = 2,
                                  .shape = {rows->side, rows->side},
                                  .strides = {view.strides[1], view.strides[2], 1}};
        if (rows->side)
            EFV_TRY(read_triangle(context, &matrix, first_row + i, square, rows->type, copy));
        else
            read_values(from, view.type, view.strides[1], view.shape[1], rows->type, copy);
    }
    return EFV_OK;
}

void efv_rows_copy(const efv_rows *rows, efv_row_type type, void *to) {
    const size_t size = efv_row_size(type, rows->dimension);
    for (size_t i = 0; i < rows->count; i++) {
        void *row = (char *)to + i * size;
        if (type == rows->type)
            memcpy(row, efv_row(rows, i), size);
        else if (type == EFV_ROWS_FLOAT)
            for (size_t j = 0; j < rows->dimension; j++)
                ((float *)row)[j] = (float)efv_row_value(rows, i, j);
        else
            for (size_t j = 0; j < rows->dimension; j++)
                ((double *)row)[j] = efv_row_value(rows, i, j);
    }
}
