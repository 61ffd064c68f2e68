/* What the register tiles of the matrix products share: their width and their arithmetic. */
#pragma once

#include "base/rows.h"
#include "kernel/lanes.h"

/* The sums of a tile fill three quarters of the registers. */
#if LANES == 16 || defined(__aarch64__)
enum { TILE_VECTORS = 4 };
#else
enum { TILE_VECTORS = 2 };
#endif

/* What a lane holds: a float, two int16, four bytes, or an index into a table of two uint16. */
typedef enum arithmetic { FLOATS, PAIRS, QUADS, TABLES } arithmetic;

/* Keeps a sum in its register, where GCC would otherwise shuffle or spill it. */
#ifdef __x86_64__
#define PIN(v) __asm__("" : "+v"(v))
#else
#define PIN(v) (void)(v)
#endif

/* The bytes of `a` are signed and those of `b` unsigned. AVX2 sums each half of a lane apart, in
 * int16. The baseline has no such product, and is never given bytes. */
SIMD_INLINE vint dot_quads(vint sum, vint a, vint b) {
#if LANES == 16
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(b), "v"(a));
    return sum;
#elif LANES == 8
    __asm__("vpaddw %1, %0, %0" : "+x"(sum) : "x"(_mm256_maddubs_epi16((vraw)b, (vraw)a)));
    return sum;
#else
    (void)sum, (void)a, (void)b;
    __builtin_unreachable();
#endif
}

/* A sum has one of two types, since GCC copies a register around each cast. */
typedef struct tile_sum {
    vfloat real;
    vint whole;
} tile_sum;

SIMD_INLINE void multiply_add(arithmetic kind, tile_sum *sum, vint a, vint b) {
    if (kind == FLOATS) {
        sum->real += (vfloat)a * (vfloat)b;
        return;
    }
    vint whole = kind == PAIRS   ? vdot_pairs(sum->whole, a, b)
                 : kind == QUADS ? dot_quads(sum->whole, a, b)
                                 : (vint)((vunsigned)sum->whole + (vunsigned)look_up(a, b));
    PIN(whole);
    sum->whole = whole;
}

SIMD_INLINE vfloat sum_as_floats(arithmetic kind, tile_sum sum) {
    if (kind == QUADS && LANES == 8)
        return vto_float(vdot_pairs(vsplat_int(0), sum.whole, vsplat_int(0x00010001)));
    return kind == FLOATS ? sum.real : vto_float(sum.whole);
}

/* Prefetches rows, which are read in bursts too short for the processor's own prefetcher. Each is
 * read once, so it need not push anything out of the second-level cache. */
SIMD_INLINE void fetch_rows(const efv_rows *rows, size_t first, size_t count) {
    enum { CACHE_LINE = 64 };
    for (size_t row = first; row < EFV_MIN(first + count, rows->count); row++)
        for (size_t at = 0; at < efv_row_size(rows->type, rows->dimension); at += CACHE_LINE)
            __builtin_prefetch((const char *)efv_row(rows, row) + at, 0, 0);
}

/* The low 16 bits of each lane of both, as a pair. */
SIMD_INLINE vint join_pairs(vint low, vint high) {
    const vunsigned raised = (vunsigned)high << 16;
#if LANES == 8
    return (vint)_mm256_blend_epi16((vraw)low, (vraw)raised, 0xaa);
#else
    return (low & UINT16_MAX) | (vint)raised;
#endif
}
