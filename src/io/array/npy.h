/* NumPy's .npy format, versions 1 to 3. Messages do not name the file. */
#pragma once

#include "io/file/output.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "files are written as memory holds them");

enum {
    EFV_NPY_HEADER_SIZE = 128,  /* of those that we write */
    EFV_NPY_HEADER_LIMIT = 4096 /* of those that we read */
};

typedef struct efv_npy {
    efv_array array; /* without data or strides; a scalar has shape (1,) */
    size_t side; /* if not 0, the file has S x N x side x side, and `array` joins the last two */
    bool fortran_order, swapped;
    size_t offset, size; /* of the data, in bytes */
} efv_npy;

void efv_npy_format(const efv_array *shape, char header[EFV_NPY_HEADER_SIZE]);
/* Writes that header; the array's data must follow in C order. */
efv_status efv_output_npy_header(efv_context *context, efv_output *output, const efv_array *shape);

/* `start` holds the first EFV_NPY_HEADER_LIMIT bytes of the file, or all of a shorter one. Gives
 * EFV_ERROR_UNAVAILABLE for a sound file whose type or rank no efv_array can have. */
efv_status efv_npy_parse(efv_context *context, const char *start, size_t file_size, efv_npy *npy);

/* Views `rows` rows that lie at `data` as they would in a file of only those rows, after changing
 * them to the machine's byte order in place. */
efv_array efv_npy_view(const efv_npy *npy, void *data, size_t rows);

/* Copies the elements in C order. */
void efv_array_gather(const efv_array *array, void *to);
