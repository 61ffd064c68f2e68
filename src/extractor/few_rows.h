/* The principal axes of fewer rows than columns, from their Gram matrix. */
#pragma once

#include "base/memory.h"
#include "base/rows.h"

typedef struct efv_few_rows_solver {
    /* Fills the mean and `outputs` orthonormal axes. `centre` is near the mean, and `unit` brings
     * the largest differences from it to about 1. */
    efv_status (*solve)(efv_context *context, const efv_rows *rows, const double *centre,
                        double unit, size_t outputs, double *mean, double *axes);
} efv_few_rows_solver;

EFV_ISA_DECLARE(efv_few_rows_solver, efv_few_rows_solvers);
