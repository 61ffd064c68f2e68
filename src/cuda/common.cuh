/* What the kernels share. */
#pragma once

#include "cuda/launch.h"

constexpr unsigned WHOLE_WARP = 0xffffffff;

__device__ inline double row_value(const char *row, int type, size_t column) {
    if (type == EFV_CUDA_BITS)
        return row[column / 8] >> (7 - column % 8) & 1;
    return type == EFV_CUDA_FLOAT ? reinterpret_cast<const float *>(row)[column]
                                  : reinterpret_cast<const double *>(row)[column];
}

/* Over aligned runs of LANES lanes, all of which get the same bits. */
template <int LANES, typename T> __device__ inline T lanes_sum(T value) {
    for (int step = LANES / 2; step; step /= 2)
        value += __shfl_xor_sync(WHOLE_WARP, value, step);
    return value;
}

template <int LANES, typename T> __device__ inline T lanes_max(T value) {
    for (int step = LANES / 2; step; step /= 2)
        value = max(value, __shfl_xor_sync(WHOLE_WARP, value, step));
    return value;
}

/* The fused kernel keeps u and its square in one patch: 64 of the first, then 64 of the second. */
constexpr int STRIP = EFV_PATCH_COLUMNS / 2;

__device__ inline int column_of_entry(const efv_launch &p, int entry) {
    if (p.kind != EFV_CUDA_QUADRATIC)
        return entry;
    const int d = entry % p.dimension;
    return d / STRIP * EFV_PATCH_COLUMNS + entry / p.dimension * STRIP + d % STRIP;
}

/* -1 for padding. */
__device__ inline int entry_of_column(const efv_launch &p, int column) {
    if (p.kind != EFV_CUDA_QUADRATIC)
        return column < p.q ? column : -1;
    const int d = column / EFV_PATCH_COLUMNS * STRIP + column % STRIP;
    return d < p.dimension ? column / STRIP % 2 * p.dimension + d : -1;
}

__host__ __device__ inline size_t statistics_length(const efv_launch &p) {
    return EFV_CUDA_S0 + size_t(p.components) * (1 + p.q);
}

inline unsigned blocks_for(size_t count, size_t each) {
    return unsigned((count + each - 1) / each);
}

/* Starts a kernel ahead of other streams' fused blocks, which would otherwise hold up the short
 * steps before and after a set's own until they had all had their turn. */
inline cudaError_t launch_first(void (*kernel)(efv_launch), dim3 grid, int threads, size_t shared,
                                const efv_launch &p) {
    cudaLaunchAttribute priority = {};
    priority.id = cudaLaunchAttributePriority;
    priority.val.priority = -1;
    const cudaLaunchConfig_t config = {grid, dim3(threads), shared, p.stream, &priority, 1};
    return cudaLaunchKernelEx(&config, kernel, p);
}
