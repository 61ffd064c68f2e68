/* The fused kernel's first stage: from rows to the halves of u, or of log u. */
#pragma once

#include "cuda/tile.cuh"

__device__ inline bool lifts_in_float(const efv_launch &p, const efv_span &span) {
    return span.type == EFV_CUDA_FLOAT && p.lift_is_float;
}

/* Padding reads as zero, and lifts to zero. Rows that need doubles are fetched already centred. */
template <class Tile> __device__ void set_lift(const efv_launch &p, const efv_span &span, Tile &s) {
    for (int d = threadIdx.x; d < Tile::VARIABLES; d += THREADS) {
        const bool real = d < p.dimension, own = real && lifts_in_float(p, span);
        s.centre[d] = own ? float(p.centre[d]) : real || p.kind != EFV_CUDA_LOG ? 0 : -1;
        s.scale[d] = own ? float(p.scale[d]) : 1;
    }
}

/* Asks the second-level cache for the tile of rows from `first` on. */
template <class Tile> __device__ void prefetch(const efv_launch &p, const Tile &s, int first) {
    constexpr int THREADS_IN_ROW = THREADS / Tile::ROWS, LINE = 128;
    const efv_span &span = s.span;
    const int thread = thread_index(), row = first + thread / THREADS_IN_ROW;
    const int size = p.dimension * (span.type == EFV_CUDA_DOUBLE ? 8 : 4);
    if (row >= span.count || span.type == EFV_CUDA_BITS)
        return;
#pragma unroll 1
    for (int at = thread % THREADS_IN_ROW * LINE; at < size; at += THREADS_IN_ROW * LINE)
        asm volatile("prefetch.global.L2 [%0];" ::"l"(span.data + row * span.stride + at));
}

/* The last row stands in for those past the end. */
template <class Tile>
__device__ void fetch(const efv_launch &p, const Tile &s, int first, int turn, float4 *x) {
    const patch<Tile> me;
    const efv_span &span = s.span;
    const int d = me.lifted_column(turn);
    const bool raw = lifts_in_float(p, span);
    const auto row = [&](int i) {
        const unsigned index = min(first + me.lifted_row(turn, i), span.count - 1);
        return span.data + index * span.stride;
    };
    if (raw && (uintptr_t(span.data) | span.stride) % 16 == 0 && d + 4 <= p.dimension) {
#pragma unroll
        for (int i = 0; i < Tile::LIFTED; i++)
            x[i] = __ldcs(reinterpret_cast<const float4 *>(row(i)) + d / 4);
        return;
    }
#pragma unroll
    for (int i = 0; i < Tile::LIFTED; i++)
        x[i] = {};
    if (d >= p.dimension)
        return;
#pragma unroll 1
    for (int column = d; column < d + 4; column++)
#pragma unroll
        for (int i = 0; i < Tile::LIFTED; i++) {
            double value = column < p.dimension ? row_value(row(i), span.type, column) : 0;
            if (!raw && column < p.dimension)
                value = (value - p.centre[column]) * p.scale[column];
            x[i] = {x[i].y, x[i].z, x[i].w, float(value)}; /* registers cannot be indexed */
        }
}

template <class Tile> __device__ void store_split(Tile &s, int row, int column, float4 v) {
    struct alignas(8) four_halves {
        __half2 a, b;
    } high, low;
    split({v.x, v.y}, high.a, low.a);
    split({v.z, v.w}, high.b, low.b);
    *reinterpret_cast<uint2 *>(&s.t[0][row][column]) = reinterpret_cast<uint2 &>(high);
    *reinterpret_cast<uint2 *>(&s.t[1][row][column]) = reinterpret_cast<uint2 &>(low);
}

__device__ inline float4 squared(float4 v) { return {v.x * v.x, v.y * v.y, v.z * v.z, v.w * v.w}; }

__device__ inline float dot(float4 a, float4 b) {
    return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;
}

/* A subnormal has lost its precision, so it counts as zero and its row is deferred. */
__device__ inline float logarithm(float u) { return logf(u < 0x1p-126f ? 0 : u); }

/* Sums COUNT values over half a warp. Each 16 / COUNT lanes in turn get one of the sums. */
template <int COUNT> __device__ float sum_each(float *values, int lane) {
#pragma unroll
    for (int left = COUNT / 2, step = 8; left; left /= 2, step /= 2)
#pragma unroll
        for (int i = 0; i < left; i++) {
            const float first = values[i], second = values[i + left];
            values[i] = (lane & step ? second : first) +
                        __shfl_xor_sync(WHOLE_WARP, lane & step ? first : second, step);
        }
    return lanes_sum<16 / COUNT>(values[0]);
}

template <class Tile>
__device__ void lift(const efv_launch &p, Tile &s, int turn, const float4 *x) {
    const patch<Tile> me;
    const float4 centre = *reinterpret_cast<float4 *>(s.centre + me.lifted_column(turn));
    const float4 scale = *reinterpret_cast<float4 *>(s.scale + me.lifted_column(turn));
    float squares[Tile::LIFTED];
#pragma unroll
    for (int i = 0; i < Tile::LIFTED; i++) {
        float4 u = {(x[i].x - centre.x) * scale.x, (x[i].y - centre.y) * scale.y,
                    (x[i].z - centre.z) * scale.z, (x[i].w - centre.w) * scale.w};
        if (!Tile::SQUARES && p.kind == EFV_CUDA_LOG)
            u = {logarithm(u.x), logarithm(u.y), logarithm(u.z), logarithm(u.w)};
        squares[i] = Tile::SQUARES ? dot(u, u) + dot(squared(u), squared(u)) : dot(u, u);
        /* Such a row will get no share, but zero times infinity would still spoil the sums. */
        if (!(squares[i] < LARGEST_SIZE * LARGEST_SIZE))
            u = {};
        store_split(s, me.lifted_row(turn, i), me.lifted_column(turn), u);
    }
    constexpr int LANES = 16 / Tile::LIFTED;
    const float sum = sum_each<Tile::LIFTED>(squares, me.lane);
    float &total = s.squares[me.lifted_row(turn, me.lane % 16 / LANES)][me.group];
    if (me.lane % LANES == 0)
        total = turn && !Tile::SQUARES ? total + sum : sum;
}
