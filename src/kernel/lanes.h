/* What the kernels need beyond base/simd.h: partial vectors, doubles, and moves across lanes. */
#pragma once

#include <stddef.h>

#include "base/simd.h"

#define UNROLLED _Pragma("GCC unroll 16")

enum { HALF = LANES / 2 };
typedef double vdouble __attribute__((vector_size(4 * LANES)));
typedef float vhalf __attribute__((vector_size(2 * LANES)));
typedef double vwide __attribute__((vector_size(8 * LANES))); /* only to convert through */

#if LANES == 16
#define LOW_LANES 0, 1, 2, 3, 4, 5, 6, 7
#define HIGH_LANES 8, 9, 10, 11, 12, 13, 14, 15
#define ZIP_LOW 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23
#define ZIP_HIGH 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31
#elif LANES == 8
#define LOW_LANES 0, 1, 2, 3
#define HIGH_LANES 4, 5, 6, 7
#define ZIP_LOW 0, 8, 1, 9, 2, 10, 3, 11
#define ZIP_HIGH 4, 12, 5, 13, 6, 14, 7, 15
#else
#define LOW_LANES 0, 1
#define HIGH_LANES 2, 3
#define ZIP_LOW 0, 4, 1, 5
#define ZIP_HIGH 2, 6, 3, 7
#endif

SIMD_INLINE vint lane_numbers(void) { return (vint){LOW_LANES, HIGH_LANES}; }

SIMD_INLINE vfloat keep_lanes(vint mask, vfloat v) { return (vfloat)(mask & (vint)v); }

/* The first `count` lanes, then zeros; reads no further. */
SIMD_INLINE vfloat load_first(const float *from, size_t count) {
#if LANES == 16
    return _mm512_maskz_loadu_ps((__mmask16)((1u << count) - 1), from);
#elif LANES == 8
    return _mm256_maskload_ps(from, (vraw)(lane_numbers() < (int32_t)count));
#else
    return (vfloat){from[0], count > 1 ? from[1] : 0, count > 2 ? from[2] : 0,
                    count > 3 ? from[3] : 0};
#endif
}

SIMD_INLINE vdouble load_doubles(const double *from) {
    vdouble v;
    memcpy(&v, from, sizeof v);
    return v;
}

/* At most `count` doubles, then zeros; reads no further. */
SIMD_INLINE vdouble load_first_doubles(const double *from, size_t count) {
#if LANES >= 8
    return (vdouble)load_first((const float *)from, count < HALF ? 2 * count : LANES);
#else
    return (vdouble){from[0], count > 1 ? from[1] : 0};
#endif
}

SIMD_INLINE void store_doubles(double *to, vdouble v) { memcpy(to, &v, sizeof v); }

SIMD_INLINE vfloat narrow(vdouble low, vdouble high) {
    return __builtin_shufflevector(__builtin_convertvector(low, vhalf),
                                   __builtin_convertvector(high, vhalf), LOW_LANES, HIGH_LANES);
}

/* Adds the first `count` lanes, or all if there are fewer, to doubles. */
SIMD_INLINE void add_to_doubles(double *to, vfloat v, size_t count) {
    const vwide wide = __builtin_convertvector(v, vwide);
    const vdouble low = __builtin_shufflevector(wide, wide, LOW_LANES);
    const vdouble high = __builtin_shufflevector(wide, wide, HIGH_LANES);
    if (count >= LANES) {
        store_doubles(to, load_doubles(to) + low);
        store_doubles(to + HALF, load_doubles(to + HALF) + high);
        return;
    }
#if LANES == 16
    const unsigned mask = (1u << count) - 1;
    _mm512_mask_storeu_pd(to, (__mmask8)mask, _mm512_maskz_loadu_pd((__mmask8)mask, to) + low);
    if (count > HALF)
        _mm512_mask_storeu_pd(to + HALF, (__mmask8)(mask >> HALF),
                              _mm512_maskz_loadu_pd((__mmask8)(mask >> HALF), to + HALF) + high);
#else
    for (size_t i = 0; i < count; i++)
        to[i] += v[i];
#endif
}

/* Bit i is set if a[i] > b[i]. */
SIMD_INLINE unsigned lanes_greater(vfloat a, vfloat b) {
#if LANES == 16
    return _mm512_cmp_ps_mask(a, b, _CMP_GT_OQ);
#elif defined(__x86_64__)
    return (unsigned)X86(movemask_ps)((vfloat)(a > b));
#else
    return (unsigned)vaddvq_s32((a > b) & (vint){1, 2, 4, 8});
#endif
}

SIMD_INLINE void transpose(vfloat square[LANES]) {
    UNROLLED for (int round = 0; round < __builtin_ctz(LANES); round++) {
        vfloat zipped[LANES];
        UNROLLED for (int i = 0; i < HALF; i++) {
            zipped[2 * i] = __builtin_shufflevector(square[i], square[i + HALF], ZIP_LOW);
            zipped[2 * i + 1] = __builtin_shufflevector(square[i], square[i + HALF], ZIP_HIGH);
        }
        UNROLLED for (int i = 0; i < LANES; i++) square[i] = zipped[i];
    }
}

/* Loads a square of floats, whose rows are `stride` floats apart, as its columns. */
SIMD_INLINE void load_columns(const void *from, size_t stride, vfloat columns[LANES]) {
    const float *rows = from;
#if LANES == 8
    /* Loads cross the halves of a vector more cheaply than shuffles do. */
    UNROLLED for (size_t half = 0; half < LANES; half += HALF) {
        vfloat r[HALF];
        UNROLLED for (size_t i = 0; i < HALF; i++) {
            r[i] = _mm256_loadu2_m128(rows + (i + HALF) * stride + half, rows + i * stride + half);
        }
        const vfloat low[2] = {_mm256_unpacklo_ps(r[0], r[1]), _mm256_unpacklo_ps(r[2], r[3])};
        const vfloat high[2] = {_mm256_unpackhi_ps(r[0], r[1]), _mm256_unpackhi_ps(r[2], r[3])};
        columns[half] = _mm256_shuffle_ps(low[0], low[1], 0x44);
        columns[half + 1] = _mm256_shuffle_ps(low[0], low[1], 0xee);
        columns[half + 2] = _mm256_shuffle_ps(high[0], high[1], 0x44);
        columns[half + 3] = _mm256_shuffle_ps(high[0], high[1], 0xee);
    }
#else
    UNROLLED for (size_t r = 0; r < LANES; r++) columns[r] = vload(rows + r * stride);
    transpose(columns);
#endif
}

/* table[index % LANES], lane by lane. */
SIMD_INLINE vint look_up(vint table, vint index) {
#if LANES == 16
    return (vint)_mm512_permutexvar_epi32((vraw)index, (vraw)table);
#elif LANES == 8
    return (vint)_mm256_permutevar8x32_epi32((vraw)table, (vraw)index);
#else
    return (vint){table[index[0] & 3], table[index[1] & 3], table[index[2] & 3],
                  table[index[3] & 3]};
#endif
}

#if LANES == 16
/* The same in a table of two vectors. */
SIMD_INLINE vfloat look_up_in_two(vfloat low, vfloat high, vint index) {
    return _mm512_permutex2var_ps(low, (vraw)index, high);
}
#endif

#if LANES == 8
/* The numbers of the mask's set bits, in the low three bits of the first lanes. */
SIMD_INLINE vint set_bits(unsigned mask) {
#define DIGIT(m, b) ((((m) >> (b)) & 1u) * (b) << 4 * __builtin_popcount((m) & ((1 << (b)) - 1)))
#define DIGITS(m)                                                                                  \
    (DIGIT(m, 1) | DIGIT(m, 2) | DIGIT(m, 3) | DIGIT(m, 4) | DIGIT(m, 5) | DIGIT(m, 6) |           \
     DIGIT(m, 7))
#define MASKS_4(m) DIGITS(m), DIGITS((m) + 1), DIGITS((m) + 2), DIGITS((m) + 3)
#define MASKS_16(m) MASKS_4(m), MASKS_4((m) + 4), MASKS_4((m) + 8), MASKS_4((m) + 12)
#define MASKS_64(m) MASKS_16(m), MASKS_16((m) + 16), MASKS_16((m) + 32), MASKS_16((m) + 48)
    static const int32_t digits[256] = {MASKS_64(0), MASKS_64(64), MASKS_64(128), MASKS_64(192)};
    return vsplat_int(digits[mask]) >> 4 * lane_numbers();
}
#endif

/* Appends the lanes whose bits are set in the mask, without a branch, and returns the new end. It
 * may write a whole vector. */
SIMD_INLINE int32_t *append_values(int32_t *end, unsigned mask, vint values) {
#if LANES == 16
    vstore_int(end, (vint)_mm512_mask_compress_epi32((vraw)values, (__mmask16)mask, (vraw)values));
    return end + __builtin_popcount(mask);
#elif LANES == 8
    vstore_int(end, look_up(values, set_bits(mask)));
    return end + __builtin_popcount(mask);
#else
    UNROLLED for (int lane = 0; lane < LANES; lane++) {
        *end = values[lane];
        end += mask >> lane & 1;
    }
    return end;
#endif
}

/* The same for the numbers first + i, which need no permutation. */
SIMD_INLINE int32_t *append_lanes(int32_t *end, unsigned mask, int32_t first) {
#if LANES == 16
    return append_values(end, mask, lane_numbers() + first);
#elif LANES == 8
    vstore_int(end, (set_bits(mask) & 7) + first);
    return end + __builtin_popcount(mask);
#else
    static const vint set_bits[16] = {{0},    {0},       {1},       {0, 1},      {2},    {0, 2},
                                      {1, 2}, {0, 1, 2}, {3},       {0, 3},      {1, 3}, {0, 1, 3},
                                      {2, 3}, {0, 2, 3}, {1, 2, 3}, {0, 1, 2, 3}};
    static const uint8_t counts[16] = {0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4};
    vstore_int(end, set_bits[mask] + first);
    return end + counts[mask];
#endif
}
