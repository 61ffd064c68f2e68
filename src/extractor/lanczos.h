/* A few leading eigenvectors of a large positive semidefinite matrix, from its products alone. */
#pragma once

#include "kernel/linear.h"

typedef struct efv_implicit_matrix {
    size_t size, rank; /* the rank may be an upper bound */
    double cost;       /* the multiplications that one call of `multiply` takes */
    /* `columns` is size x EFV_DIRECTIONS. Their products become the rows of `products`. */
    efv_status (*multiply)(efv_context *context, const float *columns, double *products,
                           const void *job);
    const void *job;
} efv_implicit_matrix;

/* About how many multiplications it takes, or infinity if too many vectors are wanted. */
double efv_lanczos_cost(const efv_implicit_matrix *matrix, size_t wanted);
/* The most bytes that it holds. */
size_t efv_lanczos_memory(const efv_implicit_matrix *matrix, size_t wanted);

/* The rows of `vectors` become the `wanted` orthonormal eigenvectors, largest eigenvalue first. */
efv_status efv_lanczos(efv_context *context, const efv_implicit_matrix *matrix, size_t wanted,
                       double *vectors);
