/* A projection in 16-bit integers, which multiply twice as fast as floats. */
#pragma once

#include "kernel/lift.h"

/* A row and each row of the matrix are scaled to at most this length. By the Cauchy-Schwarz
 * inequality, their product then fits in 32 bits. */
enum { EFV_ROUNDED_LENGTH = 32000 };

/* Entries d and d + lanes of each two vectors make a pair of int16. */
typedef struct efv_rounded_matrix {
    size_t outputs, columns, depth; /* `columns` is `outputs` in whole vectors */
    int32_t *pairs;                 /* the transposed matrix, depth x columns */
    float unit;                     /* what 1 stands for */
} efv_rounded_matrix;

typedef struct efv_rounded_kernels {
    /* Takes rows of floats. `work` has room for depth + columns + 1 elements for each. */
    void (*project)(const efv_rounded_matrix *matrix, const efv_lifter *lifter,
                    const efv_rows *rows, int32_t *work, float *to, size_t stride);
} efv_rounded_kernels;

EFV_ISA_DECLARE(efv_rounded_kernels, efv_rounded);
