/* The inner loops of k-means, built for each instruction set. */
#pragma once

#include "base/context.h"

enum { EFV_TILE = 16, EFV_TRIALS = 8 };

typedef struct efv_distances {
    /* `tiles` holds `count` points, EFV_TILE at a time and column by column. For each of EFV_TRIALS
     * candidates, writes the points' squared distances to it or their `nearest` if less, and their
     * sum. */
    void (*try_seeds)(const float *tiles, size_t count, size_t dimension,
                      const float *const *candidates, const float *nearest, float *distances,
                      double *sums);
    float (*squared_distance)(const float *a, const float *b, size_t count);
} efv_distances;

EFV_ISA_DECLARE(efv_distances, efv_kmeans_distances);
