/* The fused kernel's two products, on tensor cores: eta by T, and the posteriors by T. */
#pragma once

#include "cuda/tile.cuh"

/* Four 8 x 8 matrices of halves; lane 8 m + r points to row r of matrix m. */
__device__ inline uint4 load_matrices(const __half *row) {
    uint4 m;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(m.x), "=r"(m.y), "=r"(m.z), "=r"(m.w)
                 : "r"(unsigned(__cvta_generic_to_shared(row)))
                 : "memory");
    return m;
}

__device__ inline uint4 load_transposed(const __half *row) {
    uint4 m;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(m.x), "=r"(m.y), "=r"(m.z), "=r"(m.w)
                 : "r"(unsigned(__cvta_generic_to_shared(row)))
                 : "memory");
    return m;
}

/* c (16 x 8) += a (16 x 16) b (16 x 8) */
__device__ inline void multiply(float4 &c, uint4 a, unsigned b0, unsigned b1) {
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9},"
        "{%0,%1,%2,%3};"
        : "+f"(c.x), "+f"(c.y), "+f"(c.z), "+f"(c.w)
        : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b0), "r"(b1));
}

__device__ inline void add(float4 &sum, float4 part) {
    sum = {sum.x + part.x, sum.y + part.y, sum.z + part.z, sum.w + part.w};
}

/* Squares two numbers that are each a high and a low half. */
__device__ inline void square(unsigned &high_bits, unsigned &low_bits) {
    __half2 &high = reinterpret_cast<__half2 &>(high_bits);
    __half2 &low = reinterpret_cast<__half2 &>(low_bits);
    const __half2 rounded = __hmul2_rn(high, high);
    low = __hfma2(__hadd2(high, high), low, __hfma2(high, high, __hneg2(rounded)));
    high = rounded;
}

/* Squares two matrices, given as their high halves and then their low ones. */
__device__ inline uint4 squared(uint4 m) {
    square(m.x, m.z);
    square(m.y, m.w);
    return m;
}

/* Leaves the patch's part of each logit. Each term has sums of its own where registers allow, so
 * that a product need not wait for the last. */
template <class Tile> __device__ void multiply_logits(Tile &s, const uint4 *fragments, bool used) {
    constexpr int EIGHTS = Tile::ROWS / 8, CHAINS = EIGHTS == 4 ? 1 : 4 - EIGHTS;
    const patch<Tile> me;
    const __half *t = &s.t[me.lane / 16][me.lane % 8][me.column + me.lane / 8 % 2 * 8];
    fragments += me.thread / 32 * STEPS * 64 + me.lane;
    float4 sums[CHAINS][EIGHTS] = {};
    uint4 rows[EIGHTS];
#pragma unroll
    for (int i = 0; used && i < STEPS; i++) {
        /* Each step on u is followed by the step on its squares. */
        const int step = Tile::SQUARES ? i / 2 + i % 2 * STEPS / 2 : i;
        const uint4 high = fragments[step * 64], low = fragments[step * 64 + 32];
#pragma unroll
        for (int n = 0; n < EIGHTS; n++) {
            rows[n] = 16 * step < Tile::KEPT ? load_matrices(t + n * 8 * Tile::WIDTH + step * 16)
                                             : squared(rows[n]);
            multiply(sums[CHAINS - 1][n], low, rows[n].x, rows[n].y);
        }
#pragma unroll
        for (int n = 0; n < EIGHTS; n++)
            multiply(sums[0][n], high, rows[n].x, rows[n].y);
#pragma unroll
        for (int n = 0; n < EIGHTS; n++)
            multiply(sums[CHAINS / 2][n], high, rows[n].z, rows[n].w);
    }

    const int k = me.component + me.lane / 4, at = me.group * Tile::COMPONENTS + k;
    const efv_constants upper = s.constants[k], lower = s.constants[k + 8];
    const float upper_bias = me.group ? 0 : upper.bias, lower_bias = me.group ? 0 : lower.bias;
#pragma unroll
    for (int n = 0; n < EIGHTS; n++) {
#pragma unroll
        for (int chain = CHAINS - 1; chain > 0; chain--)
            add(sums[chain - 1][n], sums[chain][n]);
        const int row = n * 8 + me.lane % 4 * 2;
        s.logits[row][at] = sums[0][n].x * upper.unit + upper_bias;
        s.logits[row + 1][at] = sums[0][n].y * upper.unit + upper_bias;
        s.logits[row][at + 8] = sums[0][n].z * lower.unit + lower_bias;
        s.logits[row + 1][at + 8] = sums[0][n].w * lower.unit + lower_bias;
    }
}

/* A thread's part of a patch: for a component and the eighth after it, two of every 8 columns. */
struct patch_sums {
    float4 s1[EFV_PATCH_COLUMNS / 8];
    float2 s0;
};

/* Tensor cores round towards zero, which would bias a long sum, so each tile's starts afresh. */
template <class Tile> __device__ void add_rows(const Tile &s, patch_sums &sums) {
    constexpr unsigned ONES = 0x3c003c00;
    constexpr int PARTS = (Tile::ROWS + 15) / 16;
    const patch<Tile> me;
    /* Matrices of 8 rows; with no second 8, the first stands in and multiplies zeros. */
    const int which = me.lane / 8, row = me.lane % 8, second = Tile::ROWS > 8 ? 8 : 0;
    uint4 high[PARTS], low[PARTS];
    float4 count = {};
#pragma unroll
    for (int r = 0; r < PARTS; r++) {
        const int share_row = 16 * r + which / 2 * second + row, k = me.component + which % 2 * 8;
        high[r] = load_transposed(&s.shares[0][share_row][k]);
        low[r] = load_transposed(&s.shares[1][share_row][k]);
        if (!second)
            high[r].z = high[r].w = low[r].z = low[r].w = 0;
        multiply(count, low[r], ONES, ONES);
        multiply(count, high[r], ONES, ONES);
    }
    sums.s0 = {sums.s0.x + count.x, sums.s0.y + count.z};

    const __half *t = &s.t[which / 2][which % 2 * second + row][me.column];
#pragma unroll
    for (int n = 0; n < STRIP / 8; n++) {
        float4 left = {}, right = {}; /* in the first strip and the second */
#pragma unroll
        for (int r = 0; r < PARTS; r++) {
            const __half *at = t + 16 * r * Tile::WIDTH + 8 * n;
            const uint4 a = load_transposed(at);
            const uint4 b = Tile::SQUARES ? squared(a) : load_transposed(at + STRIP);
            multiply(left, low[r], a.x, a.y);
            multiply(right, low[r], b.x, b.y);
            multiply(left, high[r], a.z, a.w);
            multiply(right, high[r], b.z, b.w);
            multiply(left, high[r], a.x, a.y);
            multiply(right, high[r], b.x, b.y);
        }
        add(sums.s1[n], left);
        add(sums.s1[n + STRIP / 8], right);
    }
}
