/* The inner loops of seeding and encoding, built for each instruction set. */
#pragma once

#include "base/context.h"

enum { EFV_TILE = 16, EFV_TRIALS = 8 };

typedef struct efv_loops {
    /* `tiles` holds `count` points, EFV_TILE at a time and column by column. For each of EFV_TRIALS
     * candidates, writes the points' squared distances to it or their `nearest` if less, and their
     * sum. */
    void (*try_seeds)(const float *tiles, size_t count, size_t dimension,
                      const float *const *candidates, const float *nearest, float *distances,
                      double *sums);
    float (*squared_distance)(const float *a, const float *b, size_t count);

    /* out = scale (s1 - s0 expected). With `cross`, each of the second half of the differences
     * first gains that multiple of its fellow in the first half. */
    void (*residual)(size_t count, const double *s1, double s0, const double *expected,
                     const double *cross, const double *scale, double *out);
    /* out = sign(g) |g|^power, where g = factor raw. Returns the sum of their squares. */
    float (*compress)(size_t count, const double *raw, double factor, float power, float *out);
    void (*multiply)(size_t count, float factor, float *values);
    double (*dot)(const double *a, const double *b, size_t count);
    void (*add_multiple)(size_t count, double factor, const double *from, double *to);
} efv_loops;

EFV_ISA_DECLARE(efv_loops, efv_mixture_loops);
