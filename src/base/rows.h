/* A set of descriptors, as every stage inside the library sees it. */
#pragma once

#include "base/context.h"

typedef enum efv_row_type {
    EFV_ROWS_FLOAT,
    EFV_ROWS_DOUBLE, /* kept, because float32 would lose a small spread under a large offset */
    EFV_ROWS_BITS /* packed as by numpy.packbits: bit 0 is the high bit of byte 0; padding is 0 */
} efv_row_type;

/* A view: it owns nothing. */
typedef struct efv_rows {
    const void *data;
    efv_row_type type;
    size_t count, dimension;
    size_t stride; /* bytes from one row to the next */
    size_t side;   /* if not zero, a row is a symmetric matrix's upper triangle, row by row */
    size_t device; /* as in efv_array; only functions that say so take rows on a GPU */
} efv_rows;

/* The values that an entry may take. */
typedef struct efv_interval {
    double lowest, highest;
    bool whole; /* integers only */
} efv_interval;

static inline size_t efv_row_size(efv_row_type type, size_t dimension) {
    if (type == EFV_ROWS_BITS)
        return efv_divide_up(dimension, 8);
    return dimension * (type == EFV_ROWS_FLOAT ? sizeof(float) : sizeof(double));
}

static inline efv_rows efv_rows_packed(const void *data, efv_row_type type, size_t count,
                                       size_t dimension) {
    return (efv_rows){.data = data,
                      .type = type,
                      .count = count,
                      .dimension = dimension,
                      .stride = efv_row_size(type, dimension)};
}

/* Rows of one byte, which are counted before anything else is done with them. */
static inline bool efv_rows_are_codes(const efv_rows *rows) {
    return rows->type == EFV_ROWS_BITS && rows->dimension <= 8;
}

static inline const void *efv_row(const efv_rows *rows, size_t index) {
    return (const char *)rows->data + index * rows->stride;
}

static inline efv_rows efv_rows_slice(const efv_rows *rows, size_t first, size_t count) {
    efv_rows slice = *rows;
    slice.data = count ? efv_row(rows, first) : rows->data;
    slice.count = count;
    return slice;
}

static inline double efv_row_value(const efv_rows *rows, size_t index, size_t column) {
    const void *row = efv_row(rows, index);
    if (rows->type == EFV_ROWS_BITS)
        return ((const uint8_t *)row)[column / 8] >> (7 - column % 8) & 1;
    return rows->type == EFV_ROWS_FLOAT ? ((const float *)row)[column]
                                        : ((const double *)row)[column];
}
