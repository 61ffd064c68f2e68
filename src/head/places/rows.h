/* The inner loops of standard.c, built for each instruction set. */
#pragma once

#include "base/context.h"

typedef struct efv_row_kernels {
    void (*standardise)(const float *row, const float *means, const float *scales, size_t depth,
                        float *to);
    /* Of a standardised row, less their usual value. */
    void (*magnitudes)(const float *row, size_t depth, float *to);
} efv_row_kernels;

EFV_ISA_DECLARE(efv_row_kernels, efv_standard_rows);
