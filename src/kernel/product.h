/* The one micro-kernel: C = A B, with A read a number at a time and B and C a vector at a time. */
#pragma once

#include <stddef.h>

#include "base/isa.h"
#include "base/rows.h"

enum { EFV_TILE_ROWS = 6 };

/* Elements are four bytes, and strides count elements. */
typedef struct efv_operands {
    size_t rows, depth, columns; /* `columns` is a multiple of the lanes */
    const void *a;               /* rows x depth */
    size_t a_stride, a_step;     /* to the next row, and along one */
    const void *b;               /* depth x columns */
    size_t b_stride;
    void *c; /* rows x columns, overwritten */
    size_t c_stride;
    efv_rows ahead; /* what the caller reads next, to be fetched little by little meanwhile */
} efv_operands;

/* At most `count` rows from the `first`, which may lie past the end. */
static inline efv_rows efv_rows_ahead(const efv_rows *rows, size_t first, size_t count) {
    return first < rows->count ? efv_rows_slice(rows, first, EFV_MIN(count, rows->count - first))
                               : (efv_rows){0};
}

typedef struct efv_product_kernels {
    size_t tile_columns; /* what one sweep of B covers */
    void (*floats)(const efv_operands *operands);
    /* Elements of A and B are pairs of int16, and those of C are int32. */
    void (*pairs)(const efv_operands *operands);
    /* An entry of A is a vector, which B indexes. Each of its elements is two uint16, whose sums
     * go to two rows of C, as int32. */
    void (*tables)(const efv_operands *operands);
    /* Adds floats, which are padded to whole vectors, to doubles. */
    void (*add)(double *sums, const float *values, size_t count);
} efv_product_kernels;

EFV_ISA_DECLARE(efv_product_kernels, efv_products);
