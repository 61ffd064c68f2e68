/* Vectors of the width that a *_simd.c file is being built for. Only instructions with no portable
 * spelling are wrapped. */
#pragma once

#include <stdint.h>
#include <string.h>

#include "base/isa.h"

#ifdef __x86_64__
#include <immintrin.h>
#else
#include <arm_neon.h>
#endif

#if defined(__AVX512F__)
#define LANES 16
#define X86(name) _mm512_##name
#elif defined(__AVX2__)
#define LANES 8
#define X86(name) _mm256_##name
#elif defined(__x86_64__)
#define LANES 4
#define X86(name) _mm_##name
#else
#define LANES 4
#endif

#define SIMD_INLINE static inline __attribute__((always_inline, unused))

typedef float vfloat __attribute__((vector_size(4 * LANES)));
typedef int32_t vint __attribute__((vector_size(4 * LANES)));
typedef uint32_t vunsigned __attribute__((vector_size(4 * LANES)));
typedef long long vraw __attribute__((vector_size(4 * LANES))); /* what x86 intrinsics take */
/* A pointer to any array of doubles may be cast to one. Copying one with memcpy is slow. */
typedef double vdouble_loose __attribute__((vector_size(4 * LANES), aligned(8), may_alias));
enum { DOUBLES = LANES / 2 };

SIMD_INLINE vfloat vsplat(float value) { return value - (vfloat){0}; }
SIMD_INLINE vint vsplat_int(int32_t value) { return value + (vint){0}; }

SIMD_INLINE vfloat vload(const float *from) {
    vfloat v;
    memcpy(&v, from, sizeof v);
    return v;
}

SIMD_INLINE vint vload_int(const void *from) {
    vint v;
    memcpy(&v, from, sizeof v);
    return v;
}

SIMD_INLINE void vstore(float *to, vfloat v) { memcpy(to, &v, sizeof v); }
SIMD_INLINE void vstore_int(void *to, vint v) { memcpy(to, &v, sizeof v); }

/* `mask` is the result of a comparison. */
SIMD_INLINE vfloat vselect(vint mask, vfloat yes, vfloat no) {
    return (vfloat)((mask & (vint)yes) | (~mask & (vint)no));
}

SIMD_INLINE vfloat vabs(vfloat v) { return (vfloat)((vint)v & INT32_MAX); }
SIMD_INLINE vfloat vto_float(vint v) { return __builtin_convertvector(v, vfloat); }

#ifdef __x86_64__
SIMD_INLINE vfloat vmin(vfloat a, vfloat b) { return X86(min_ps)(a, b); }
SIMD_INLINE vfloat vmax(vfloat a, vfloat b) { return X86(max_ps)(a, b); }
SIMD_INLINE vfloat vsqrt(vfloat v) { return X86(sqrt_ps)(v); }
SIMD_INLINE vint vround(vfloat v) { return (vint)X86(cvtps_epi32)(v); }
#else
SIMD_INLINE vfloat vmin(vfloat a, vfloat b) { return vminq_f32(a, b); }
SIMD_INLINE vfloat vmax(vfloat a, vfloat b) { return vmaxq_f32(a, b); }
SIMD_INLINE vfloat vsqrt(vfloat v) { return vsqrtq_f32(v); }
SIMD_INLINE vint vround(vfloat v) { return vcvtnq_s32_f32(v); }
#endif

/* Each lane of `a` and `b` holds two int16; adds both products to that lane of `sum`. */
SIMD_INLINE vint vdot_pairs(vint sum, vint a, vint b) {
#if LANES == 16
    /* GCC 12 copies the accumulator around the intrinsic, which halves its speed. */
    __asm__("vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
#elif LANES == 8
    __asm__("vpaddd %1, %0, %0" : "+x"(sum) : "x"(_mm256_madd_epi16((vraw)a, (vraw)b)));
    return sum;
#elif defined(__x86_64__)
    return (vint)X86(add_epi32)((vraw)sum, X86(madd_epi16)((vraw)a, (vraw)b));
#else
    const int16x8_t x = (int16x8_t)a, y = (int16x8_t)b;
    return vaddq_s32(sum,
                     vpaddq_s32(vmull_s16(vget_low_s16(x), vget_low_s16(y)), vmull_high_s16(x, y)));
#endif
}

SIMD_INLINE float vsum(vfloat v) {
#if LANES == 16
    return _mm512_reduce_add_ps(v);
#elif LANES == 8
    return ((v[0] + v[4]) + (v[2] + v[6])) + ((v[1] + v[5]) + (v[3] + v[7]));
#else
    return (v[0] + v[2]) + (v[1] + v[3]);
#endif
}

/* The natural logarithm of positive normal numbers, to about 2 units in the last place. */
SIMD_INLINE vfloat vlog(vfloat v) {
    const int32_t root_half = 0x3f3504f3, mantissa_bits = 23;
    const vint shifted = (vint)v - root_half;
    const vfloat m = (vfloat)((shifted & ((1 << mantissa_bits) - 1)) + root_half);
    /* log m = 2 artanh s, and |s| < 0.172 for m between the roots of 1/2 and 2. */
    const vfloat s = (m - 1.0f) / (m + 1.0f), z = s * s;
    const vfloat series = 2.0f + z * (2.0f / 3 + z * (2.0f / 5 + z * (2.0f / 7 + z * (2.0f / 9))));
    return vto_float(shifted >> mantissa_bits) * 0.69314718056f + s * series;
}

/* The exponential, to about 2e-7 (1 + |x|), for x from -86 to 87; others give nonsense. The
 * polynomial is a minimax fit to 2^f on [-1/2, 1/2], grouped so that few of its steps wait for each
 * other. */
SIMD_INLINE vfloat vexp(vfloat x) {
    const float rounder = 0x1.8p23f, log2_e = 1.44269504f;
    const vfloat shifted = x * log2_e + rounder;
    const vfloat f = x * log2_e - (shifted - rounder), square = f * f;
    const vfloat power =
        (1 + 0.693146978f * f) + square * ((0.240222421f + 0.0555073374f * f) +
                                           square * (0.00967151266f + 0.00132647269f * f));
    return (vfloat)((vunsigned)power + ((vunsigned)shifted << 23));
}
