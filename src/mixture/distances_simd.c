#include "mixture/distances.h"

#include "base/simd.h"

static void try_seeds(const float *tiles, size_t count, size_t dimension,
                      const float *const *candidates, const float *nearest, float *distances,
                      double *sums) {
    vfloat totals[EFV_TRIALS] = {0};
    for (size_t first = 0; first < count; first += LANES) {
        const float *points = tiles + (first - first % EFV_TILE) * dimension + first % EFV_TILE;
        vfloat squares[EFV_TRIALS] = {0};
        for (size_t d = 0; d < dimension; d++) {
            const vfloat x = vload(points + d * EFV_TILE);
#pragma GCC unroll 8
            for (size_t trial = 0; trial < EFV_TRIALS; trial++) {
                const vfloat difference = x - candidates[trial][d];
                squares[trial] += difference * difference;
            }
        }
#pragma GCC unroll 8
        for (size_t trial = 0; trial < EFV_TRIALS; trial++) {
            const vfloat least = vmin(squares[trial], vload(nearest + first));
            vstore(distances + trial * count + first, least);
            totals[trial] += least;
        }
    }
    for (size_t trial = 0; trial < EFV_TRIALS; trial++)
        sums[trial] = vsum(totals[trial]);
}

static float squared_distance(const float *a, const float *b, size_t count) {
    vfloat sums = {0};
    size_t i = 0;
    for (; i + LANES <= count; i += LANES) {
        const vfloat difference = vload(a + i) - vload(b + i);
        sums += difference * difference;
    }
    float sum = vsum(sums);
    for (; i < count; i++)
        sum += (a[i] - b[i]) * (a[i] - b[i]);
    return sum;
}

const efv_distances EFV_ISA_SYMBOL(efv_kmeans_distances) = {try_seeds, squared_distance};
