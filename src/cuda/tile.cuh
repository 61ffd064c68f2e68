/* The fused kernel's shared memory, and how its warps divide the work. */
#pragma once

#include <cuda_fp16.h>

#include "cuda/common.cuh"

constexpr int THREADS = 32 * EFV_PATCHES;
constexpr int STEPS = EFV_PATCH_COLUMNS / 16; /* of the tensor cores along a patch */
constexpr int SLAB_FRAGMENTS = EFV_PATCHES * STEPS * 2 * 32;

/* A row's size is sqrt(q + |T|^2). Halves end at 65,504. */
constexpr float LARGEST_SIZE = 6e4f;
constexpr float IMPOSSIBLE = -1e37f; /* stands for a bias of minus infinity */
/* Posteriors are scaled by this, so that two halves resolve 1e-12. */
constexpr float SHARE_UNIT = 32768;

/* Rows of halves are padded by 16 bytes and those of logits by 4 floats, to spread the banks. */
template <int GROUPS_, bool SQUARES_> struct tile {
    static constexpr int GROUPS = GROUPS_;
    static constexpr bool SQUARES = SQUARES_;
    static constexpr int COMPONENTS = EFV_PATCHES / GROUPS * EFV_PATCH_COMPONENTS;
    /* Only u is kept, and each product squares it again: that is faster than loading the square. */
    static constexpr int KEPT = SQUARES ? STRIP : EFV_PATCH_COLUMNS; /* of a group's columns */
    static constexpr int VARIABLES = GROUPS * KEPT, WIDTH = VARIABLES + 8;
    static constexpr int ROWS = VARIABLES <= 256 ? 32 : VARIABLES <= 1024 ? 16 : 8;
    /* A thread lifts four values of LIFTED rows at a time, once or twice for each tile. */
    static constexpr bool LIFTS_TWICE = !SQUARES || GROUPS == EFV_PATCHES;
    static constexpr int LIFTED = ROWS * VARIABLES / (4 * THREADS) / (1 + LIFTS_TWICE);

    alignas(16) __half t[2][ROWS][WIDTH]; /* high, then low */
    alignas(16) __half shares[2][ROWS][COMPONENTS + 8];
    alignas(16) float centre[VARIABLES], scale[VARIABLES];
    efv_constants constants[COMPONENTS];
    float logits[ROWS][GROUPS * COMPONENTS + 4]; /* each group's part */
    float squares[ROWS][GROUPS];                 /* and its part of |T|^2 */
    efv_span span;
};

/* Opaque to the compiler, which would otherwise keep every address made from it in a register. */
__device__ inline int thread_index() {
    unsigned index;
    asm volatile("mov.u32 %0, %%tid.x;" : "=r"(index));
    __builtin_assume(index < THREADS);
    return int(index);
}

/* A warp's patch. The warps of a group also lift its columns, and for that wait only for each
 * other. */
template <class Tile> struct patch {
    int thread = thread_index(), lane = thread % 32;
    int band = thread / 32 / Tile::GROUPS, group = thread / 32 % Tile::GROUPS;
    int component = band * EFV_PATCH_COMPONENTS, column = group * Tile::KEPT; /* in the tile */

    __device__ int lifted_row(int turn, int i) const {
        return 2 * band + lane / 16 + (Tile::SQUARES * turn * Tile::LIFTED + i) * 32 / Tile::GROUPS;
    }
    __device__ int lifted_column(int turn) const {
        return column + !Tile::SQUARES * turn * STRIP + lane % 16 * 4;
    }
    __device__ void wait_for_group() const {
        if (Tile::GROUPS == EFV_PATCHES)
            __syncwarp();
        else
            asm volatile("bar.sync %0, %1;" ::"r"(1 + group), "n"(THREADS / Tile::GROUPS)
                         : "memory");
    }
};

__device__ inline void split(float2 v, __half2 &high, __half2 &low) {
    const __half2 rounded = __float22half2_rn(v);
    high = rounded;
    low = __floats2half2_rn(v.x - __low2float(rounded), v.y - __high2float(rounded));
}
