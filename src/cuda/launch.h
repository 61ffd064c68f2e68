/* The kernels, as the module's C code starts them. Every pointer here is into device memory. */
#pragma once

#include <cuda_runtime_api.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* As in kernel/logits.h and base/rows.h, which are not C++. */
enum { EFV_CUDA_LINEAR, EFV_CUDA_QUADRATIC, EFV_CUDA_LOG };
enum { EFV_CUDA_FLOAT, EFV_CUDA_DOUBLE, EFV_CUDA_BITS };
enum { EFV_CUDA_COUNT, EFV_CUDA_EVIDENCE, EFV_CUDA_S0 };

enum {
    EFV_SPAN_ROWS = 2048, /* at most, which keeps sums in float32 short */
    /* Each warp of the fused kernel owns one patch of eta and of S1. Those of a block make a slab:
     * `groups` patches along T, and as many bands of components as that leaves warps for. */
    EFV_PATCHES = 16,
    EFV_PATCH_COMPONENTS = 16,
    EFV_PATCH_COLUMNS = 128,
    EFV_EXACT_ROWS = 64 /* in a tile of the exact kernel */
};

/* The rows of one block of threads. */
typedef struct efv_span {
    const char *data;
    size_t stride;
    size_t first; /* in the results for each row */
    int count, type;
} efv_span;

/* What the fused kernel keeps for each component. */
typedef struct __attribute__((aligned(16))) efv_constants {
    float unit; /* of its eta in halves */
    float bias, length;
    int fragile;
} efv_constants;

typedef struct efv_launch {
    cudaStream_t stream;
    size_t shared_limit; /* bytes for a block */

    /* The model. */
    int kind, dimension, q, components;
    bool hard;
    const double *eta, *bias, *centre, *scale;

    /* What the fused kernel adds to it; see efv_plan. No groups means that it is not used. */
    int groups, slabs;
    bool lift_is_float, any_fragile;
    const bool *fragile;
    double offset;
    float sound_size, longest_eta, largest_bias;
    uint4 *fragments; /* eta in halves, as the tensor cores take it */
    efv_constants *constants;

    /* One round of spans, and what each leaves. */
    const efv_span *spans;
    int span_count;
    float *rough; /* K x efv_rough_width */
    double *rough_evidence;
    float3 *summaries;   /* for each slab and row, if there are several slabs */
    float *row_evidence; /* NaN if the row is deferred to the exact kernel */
    bool *any_deferred;
    double *exact; /* statistics, or NULL if each row has results of its own */
    double *tiles; /* NULL if a tile's logits fit in shared memory */
    double *posteriors, *evidence;
    int32_t *best;

    /* Set s has the spans from starts[s] on, counted over all rounds. */
    const size_t *starts;
    size_t first_span;
    int set_count;
    double *totals;
} efv_launch;

#define EFV_BOTH_SIDES static inline __host__ __device__

EFV_BOTH_SIDES int efv_slab_components(int groups) {
    return EFV_PATCHES / groups * EFV_PATCH_COMPONENTS;
}

/* A component's sums over a span: S1 in the fused kernel's order, and then S0. */
EFV_BOTH_SIDES size_t efv_rough_width(int groups) { return (size_t)groups * EFV_PATCH_COLUMNS + 8; }

/* Doubles in a row of the exact kernel's logits, padded to spread them over the banks. */
EFV_BOTH_SIDES size_t efv_tile_width(int components) {
    return ((size_t)components + 15) / 16 * 16 + 4;
}

/* Lets the kernels use that much shared memory on the current device. */
cudaError_t efv_prepare_fused(size_t shared_limit);
cudaError_t efv_prepare_exact(size_t shared_limit);
bool efv_tile_fits(int components, size_t shared_limit);

cudaError_t efv_launch_pack(const efv_launch *launch);
cudaError_t efv_launch_fused(const efv_launch *launch);
cudaError_t efv_launch_exact(const efv_launch *launch);
/* Adds the round's spans to the totals in order. The first round sets them. */
cudaError_t efv_launch_merge(const efv_launch *launch);

typedef struct efv_gathering {
    const char *data;
    size_t shape[3], element_size;
    ptrdiff_t strides[3];
    const size_t *indices; /* or NULL */
} efv_gathering;

/* Writes `size` bytes of the array as it would be in C order, from byte `first` on. */
cudaError_t efv_launch_gather(cudaStream_t stream, const efv_gathering *array, size_t first,
                              size_t size, char *to);

typedef struct efv_screening {
    const char *data;
    size_t stride, count, dimension;
    int type;
    double lowest, highest;
    bool whole;
} efv_screening;

/* Sets the flag if a value is outside the range. */
cudaError_t efv_launch_screen(cudaStream_t stream, const efv_screening *rows, bool *outside);

/* Multiplies each of `count` vectors by its scale. */
cudaError_t efv_launch_widen(cudaStream_t stream, const int16_t *values, const float *scales,
                             size_t count, size_t length, float *to);

#ifdef __cplusplus
}
#endif
