/* The leading eigenvectors of a symmetric matrix. Unlike a threaded LAPACK, this gives the same
 * bits at any number of threads, and can be cancelled. */
#pragma once

#include "base/memory.h"

typedef struct efv_eigen_solver {
    /* Reads the upper triangle of `matrix` (size x size, finite), and overwrites it. The rows of
     * `vectors` become the `wanted` orthonormal eigenvectors, largest eigenvalue first. */
    efv_status (*solve)(efv_context *context, size_t size, double *matrix, size_t wanted,
                        double *vectors);
} efv_eigen_solver;

EFV_ISA_DECLARE(efv_eigen_solver, efv_eigen_solvers);
