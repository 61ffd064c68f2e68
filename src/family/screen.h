/* Fast scans of float or double rows. Each returns the index of the first row that may fail its
 * test, or the number of rows. A false alarm costs only a closer look. */
#pragma once

#include "base/rows.h"

typedef struct efv_screens {
    size_t (*outside)(const efv_rows *rows, efv_interval range);
    /* No entry is negative, and their sum is within `tolerance` of 1. */
    size_t (*off_simplex)(const efv_rows *rows, float tolerance);
    /* The matrix is positive definite once each diagonal entry has grown by `share` of itself and
     * `noise` of the largest. `work` has room for 16 rows of floats. */
    size_t (*indefinite)(const efv_rows *rows, float share, float noise, float *work);
    /* Not a test: packs rows of zeros and ones. */
    void (*pack)(const efv_rows *rows, uint8_t *bits);
} efv_screens;

EFV_ISA_DECLARE(efv_screens, efv_screen);
