/* Moving numbers between the lanes of vectors, for the *_simd.c files of this module. */
#pragma once

#include "base/context.h"
#include "base/simd.h"

#define FOUR_LANES(f, s, i) f(i, s), f((i) + 1, s), f((i) + 2, s), f((i) + 3, s)
#if LANES == 16
#define EACH_LANE(f, s)                                                                            \
    FOUR_LANES(f, s, 0), FOUR_LANES(f, s, 4), FOUR_LANES(f, s, 8), FOUR_LANES(f, s, 12)
#elif LANES == 8
#define EACH_LANE(f, s) FOUR_LANES(f, s, 0), FOUR_LANES(f, s, 4)
#else
#define EACH_LANE(f, s) FOUR_LANES(f, s, 0)
#endif

#define UNROLLED _Pragma("GCC unroll 64")

/* Exchanges bit s of the vector's number with bit s of the lane's. */
#define LOW_LANE(i, s) ((i) + (i) / (s) % 2 * (LANES - (s)))
#define HIGH_LANE(i, s) (LOW_LANE(i, s) + (s))
#define EXCHANGE_BIT(v, s)                                                                         \
    UNROLLED for (int i = 0; i < LANES; i++) if (!(i & (s))) {                                     \
        const vfloat a = (v)[i], b = (v)[i + (s)];                                                 \
        (v)[i] = __builtin_shufflevector(a, b, EACH_LANE(LOW_LANE, s));                            \
        (v)[i + (s)] = __builtin_shufflevector(a, b, EACH_LANE(HIGH_LANE, s));                     \
    }

SIMD_INLINE void transpose_lanes(vfloat v[LANES]) {
    EXCHANGE_BIT(v, 1)
    EXCHANGE_BIT(v, 2)
#if LANES >= 8
    EXCHANGE_BIT(v, 4)
#endif
#if LANES == 16
    EXCHANGE_BIT(v, 8)
#endif
}

/* Loads a square of floats, whose rows are `stride` floats apart, as its columns. */
SIMD_INLINE void load_columns(const void *from, size_t stride, vfloat columns[LANES]) {
    UNROLLED for (size_t i = 0; i < LANES; i++) columns[i] =
        vload((const float *)from + i * stride);
    transpose_lanes(columns);
}

/* Lane i of the entries becomes row i, for `count` rows `stride` floats apart. Nothing else is
 * written, since other threads may own what lies beside the rows. */
SIMD_INLINE void store_lanes_as_rows(const vfloat *entries, size_t dimension, size_t count,
                                     float *to, size_t stride) {
    const size_t width = EFV_MIN(dimension, LANES);
    for (size_t next = 0; next < dimension; next += LANES) {
        const size_t first = EFV_MIN(next, dimension - width);
        vfloat block[LANES];
        UNROLLED for (size_t i = 0; i < LANES; i++) block[i] = entries[first + (i < width ? i : 0)];
        transpose_lanes(block);
        UNROLLED for (size_t i = 0; i < LANES; i++) if (i < count) {
            const vfloat row = block[i];
            memcpy(to + i * stride + first, &row, width * sizeof(float));
        }
    }
}

/* `value` where the comparison `mask` holds, and zero elsewhere. */
SIMD_INLINE vfloat where(vint mask, vfloat value) { return (vfloat)(mask & (vint)value); }
