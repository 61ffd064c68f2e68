/* The inner loops of the classifier and its solvers. */
#pragma once

#include "vectors/record.h"

/* The most dual coordinates, since an index must fit in the low bits of a float. */
enum { EFV_MAX_COORDINATES = 1 << 15 };

/* Dual coordinates, `count` of them padded with zeros to a multiple of EFV_BLOCK_STEP. */
typedef struct efv_coordinates {
    size_t count;
    float *residuals;     /* minus the gradient */
    float *down, *up;     /* -infinity and infinity, or zero where it may not move that way */
    const float *squares; /* the Gram matrix's diagonal */
    float *ridges;        /* 1 / 2C, with each vector's own C; 1 in the padding */
} efv_coordinates;

typedef struct efv_choice {
    size_t index;
    float merit;
} efv_choice;

typedef struct efv_svm_kernels {
    /* scores[v][k] += weights[k] . vectors[v]. Other vectors change no bit of a vector's scores. */
    void (*add_scores)(const float *weights, size_t classes, size_t dimension,
                       const float *const *vectors, size_t count, float *const *scores);

    /* Subtracts step_a (row_a + 1) + step_b (row_b + 1) from the residuals, and finds the largest
     * one whose coordinate is free to reduce it. */
    efv_choice (*step_pair)(const efv_coordinates *c, const float *row_a, float step_a,
                            const float *row_b, float step_b);
    /* The coordinate that gains most by moving together with `first`, whose Gram row is `row`. */
    efv_choice (*best_partner)(const efv_coordinates *c, size_t first, const float *row);

    double (*dot_doubles)(const double *a, const double *b, size_t count);
    /* Adds each row's outer product, times its weight, to the lower triangle of `matrix` and to
     * some entries above it. Both have `size` columns, a multiple of EFV_BLOCK_STEP. */
    void (*add_outer_products)(double *matrix, size_t size, const double *rows,
                               const double *weights, size_t count);
} efv_svm_kernels;

EFV_ISA_DECLARE(efv_svm_kernels, efv_svm_kernel_table);
