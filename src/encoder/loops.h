/* The inner loops of encoding, built for each instruction set. */
#pragma once

#include "base/context.h"

typedef struct efv_loops {
    /* out = scale (s1 - s0 expected). With `cross`, each of the second half of the differences
     * first gains that multiple of the matching entry of the first half. */
    void (*residual)(size_t count, const double *s1, double s0, const double *expected,
                     const double *cross, const double *scale, double *out);
    /* out = sign(g) |g|^power, where g = factor raw. Returns the sum of their squares. */
    float (*compress)(size_t count, const double *raw, double factor, float power, float *out);
    void (*multiply)(size_t count, float factor, float *values);
    double (*dot)(const double *a, const double *b, size_t count);
    void (*add_multiple)(size_t count, double factor, const double *from, double *to);
} efv_loops;

EFV_ISA_DECLARE(efv_loops, efv_encoder_loops);
