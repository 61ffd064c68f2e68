/* The inner loops of this folder, built for each instruction set. */
#pragma once

#include "base/context.h"

enum { EFV_SUM_MULTIPLE = 16 }; /* of the lengths of the arrays of floats */

typedef struct efv_term {
    const float *values;
    float weight;
} efv_term;

typedef struct efv_window_sums {
    /* Both write the first `length` entries of a weighted sum. */
    void (*to_floats)(const efv_term *terms, size_t count, size_t length, float *sum);
    void (*to_doubles)(const efv_term *terms, size_t count, size_t length, double *sum);
    /* Rounds doubles to floats, and leaves zeros in their place. */
    void (*move)(double *from, size_t length, float *to);
} efv_window_sums;

EFV_ISA_DECLARE(efv_window_sums, efv_window_summing);
