/* The leading eigenvectors of a symmetric matrix. Unlike a threaded LAPACK, this gives the same
 * bits at any number of threads, and can be cancelled. */
#pragma once

#include "base/memory.h"

typedef struct efv_eigen_solver {
    /* Reads the upper triangle of `matrix` (size x size, finite), and overwrites it. The rows of
     * `vectors` become the `wanted` orthonormal eigenvectors, in falling order of their `values`.
     */
    efv_status (*solve)(efv_context *context, size_t size, double *matrix, size_t wanted,
                        double *vectors, double *values);
    /* Makes each of `count` rows a unit vector orthogonal to those before it. One that has nothing
     * left becomes a random direction. */
    efv_status (*orthonormalise)(efv_context *context, size_t count, size_t size, double *vectors);
} efv_eigen_solver;

/* The time of `solve`, in multiplications of the float32 micro-kernel. */
static inline double efv_eigen_cost(size_t size, size_t wanted) {
    return (double)(size * size) * (double)(6 * size + 24 * EFV_MIN(wanted, size) + 2000);
}

EFV_ISA_DECLARE(efv_eigen_solver, efv_eigen_solvers);
