/* Turning squares of floats, so that a pass along either axis of an image works on whole vectors.
 */
#pragma once

#include "base/context.h"
#include "kernel/lanes.h"

/* For loops longer than a vector whose values must stay in registers. */
#define LONG_UNROLLED _Pragma("GCC unroll 64")

/* Lane i of the entries becomes row i, for `count` rows `stride` floats apart. Nothing else is
 * written, since other threads may own what lies beside the rows. */
SIMD_INLINE void store_lanes_as_rows(const vfloat *entries, size_t dimension, size_t count,
                                     float *to, size_t stride) {
    const size_t width = EFV_MIN(dimension, LANES);
    for (size_t next = 0; next < dimension; next += LANES) {
        const size_t first = EFV_MIN(next, dimension - width);
        vfloat block[LANES];
        UNROLLED for (size_t i = 0; i < LANES; i++) block[i] = entries[first + (i < width ? i : 0)];
        transpose(block);
        UNROLLED for (size_t i = 0; i < LANES; i++) if (i < count) {
            const vfloat row = block[i];
            memcpy(to + i * stride + first, &row, width * sizeof(float));
        }
    }
}

/* Lane i is the sum of the lanes of vector i. Each round folds two vectors into one. */
SIMD_INLINE vfloat sum_each(const vfloat *vectors) {
    vfloat sums[LANES];
    UNROLLED for (int i = 0; i < LANES; i++) sums[i] = vectors[i];
    UNROLLED for (int count = HALF; count > 0; count /= 2) {
        UNROLLED for (int i = 0; i < count; i++) {
            sums[i] = __builtin_shufflevector(sums[i], sums[i + count], ZIP_LOW) +
                      __builtin_shufflevector(sums[i], sums[i + count], ZIP_HIGH);
        }
    }
    return sums[0];
}
