/* The pass on tensor cores, at the precision of float32: each factor is split into two halves, and
 * a product is high x high + high x low + low x high. Rows for which that would not do get no share
 * here, and are marked for the exact kernel.
 *
 * A block takes its span a tile of rows at a time, through lift, logits, softmax and sums. The
 * posteriors stay in shared memory and the sums in registers. */
#include "cuda/assign.cuh"
#include "cuda/lift.cuh"
#include "cuda/products.cuh"

namespace {

__device__ double block_sum(double value, double *parts) {
    value = lanes_sum<32>(value);
    if (threadIdx.x % 32 == 0)
        parts[threadIdx.x / 32] = value;
    __syncthreads();
    return lanes_sum<EFV_PATCHES>(parts[threadIdx.x % EFV_PATCHES]);
}

/* A block for each component, padding included. */
__global__ void __launch_bounds__(THREADS) pack(const __grid_constant__ efv_launch p) {
    __shared__ double parts[EFV_PATCHES];
    const int k = blockIdx.x;
    const bool real = k < p.components;
    const double *eta = p.eta + size_t(k) * p.q;
    double squares = 0;
    for (int j = threadIdx.x; real && j < p.q; j += THREADS)
        squares += eta[j] * eta[j];
    const double length = sqrt(block_sum(squares, parts));
    const double unit = ldexp(1.0, ilogb(fmax(length, 1e-30)) - 14);
    if (threadIdx.x == 0)
        p.constants[k] = {float(unit),
                          real ? fmaxf(float(p.bias[k] - p.offset), IMPOSSIBLE) : IMPOSSIBLE,
                          float(length), real && p.fragile[k]};

    for (int column = threadIdx.x; column < p.groups * EFV_PATCH_COLUMNS; column += THREADS) {
        const int entry = entry_of_column(p, column);
        const double value = real && entry >= 0 ? eta[entry] / unit : 0;
        const size_t step = size_t(k / EFV_PATCH_COMPONENTS) * p.groups * STEPS + column / 16;
        __half *to =
            reinterpret_cast<__half *>(p.fragments + step * 64 + k % 8 * 4 + column % 8 / 2);
        to += column / 8 % 2 * 4 + k / 8 % 2 * 2 + column % 2;
        const __half high = __double2half(value);
        to[0] = high;
        to[32 * 8] = __double2half(value - __half2float(high));
    }
}

template <class Tile> __device__ void write_sums(const efv_launch &p, const patch_sums &sums) {
    const patch<Tile> me;
#pragma unroll
    for (int lower = 0; lower < 2; lower++) {
        const int k = blockIdx.y * Tile::COMPONENTS + me.component + me.lane / 4 + 8 * lower;
        if (k >= p.components)
            break;
        float *to =
            p.rough + (size_t(blockIdx.x) * p.components + k) * efv_rough_width(Tile::GROUPS);
        if (me.group == 0 && me.lane % 4 == 0)
            to[Tile::GROUPS * EFV_PATCH_COLUMNS] = (lower ? sums.s0.y : sums.s0.x) / SHARE_UNIT;
        to += me.group * EFV_PATCH_COLUMNS + me.lane % 4 * 2;
#pragma unroll
        for (int n = 0; n < EFV_PATCH_COLUMNS / 8; n++) {
            const float4 v = sums.s1[n];
            *reinterpret_cast<float2 *>(to + n * 8) = {(lower ? v.z : v.x) / SHARE_UNIT,
                                                       (lower ? v.w : v.y) / SHARE_UNIT};
        }
    }
}

__device__ void write_evidence(const efv_launch &p, int count, double *parts) {
    double sum = 0;
    bool deferred = false;
    for (int row = threadIdx.x; row < count; row += THREADS) {
        const float evidence = p.row_evidence[size_t(blockIdx.x) * EFV_SPAN_ROWS + row];
        deferred |= isnan(evidence);
        sum += isnan(evidence) ? 0 : p.offset + evidence;
    }
    deferred = __syncthreads_or(deferred);
    sum = block_sum(sum, parts);
    if (threadIdx.x == 0) {
        p.rough_evidence[blockIdx.x] = sum;
        p.any_deferred[blockIdx.x] = deferred;
    }
}

/* A block for each span and slab. With several slabs, a survey first summarises each row. */
template <class Tile>
__global__ void __launch_bounds__(THREADS, 1)
    fused(const __grid_constant__ efv_launch p, bool surveying, bool eta_fits) {
    extern __shared__ uint4 shared[];
    Tile &s = *reinterpret_cast<Tile *>(shared);
    uint4 *const near = shared + sizeof s / sizeof(uint4);
    const uint4 *const far = p.fragments + size_t(blockIdx.y) * SLAB_FRAGMENTS;
    if (threadIdx.x == 0)
        s.span = p.spans[blockIdx.x];
    set_lift(p, p.spans[blockIdx.x], s);
    if (threadIdx.x < Tile::COMPONENTS)
        s.constants[threadIdx.x] = p.constants[blockIdx.y * Tile::COMPONENTS + threadIdx.x];
    if (eta_fits)
#pragma unroll
        for (int i = 0; i < SLAB_FRAGMENTS; i += THREADS)
            near[i + threadIdx.x] = far[i + threadIdx.x];
    __syncthreads();

    const patch<Tile> me;
    const bool used = int(blockIdx.y) * Tile::COMPONENTS + me.component < p.components &&
                      entry_of_column(p, me.group * EFV_PATCH_COLUMNS) >= 0;
    patch_sums sums = {};
    float4 x[Tile::LIFTED], more[Tile::LIFTED];
    fetch(p, s, 0, 0, x);
    for (int first = 0; first < s.span.count; first += Tile::ROWS) {
        if (Tile::LIFTS_TWICE)
            fetch(p, s, first, 1, more);
        patch<Tile>().wait_for_group();
        lift(p, s, 0, x);
        if (Tile::LIFTS_TWICE)
            lift(p, s, 1, more);
        prefetch(p, s, first + 2 * Tile::ROWS);
        patch<Tile>().wait_for_group();
        if (eta_fits)
            multiply_logits(s, near, used);
        else
            multiply_logits(s, far, used);
        fetch(p, s, first + Tile::ROWS, 0, x);
        __syncthreads();
        assign(p, s, first, surveying);
        __syncthreads();
        if (used && !surveying)
            add_rows(s, sums);
    }
    if (surveying)
        return;
    write_sums<Tile>(p, sums);
    if (blockIdx.y == 0)
        write_evidence(p, s.span.count, reinterpret_cast<double *>(s.logits));
}

struct variant {
    void (*kernel)(efv_launch, bool, bool);
    size_t tile_size;
};

template <int GROUPS, bool SQUARES> variant variant_for() {
    return {fused<tile<GROUPS, SQUARES>>, sizeof(tile<GROUPS, SQUARES>)};
}

const variant VARIANTS[] = {variant_for<1, false>(),  variant_for<1, true>(),
                            variant_for<2, false>(),  variant_for<2, true>(),
                            variant_for<4, false>(),  variant_for<4, true>(),
                            variant_for<8, false>(),  variant_for<8, true>(),
                            variant_for<16, false>(), variant_for<16, true>()};

} // namespace

cudaError_t efv_prepare_fused(size_t shared_limit) {
    for (const variant &v : VARIANTS)
        if (const cudaError_t error = cudaFuncSetAttribute(
                v.kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, int(shared_limit)))
            return error;
    return cudaSuccess;
}

cudaError_t efv_launch_pack(const efv_launch *p) {
    return launch_first(pack, p->slabs * efv_slab_components(p->groups), THREADS, 0, *p);
}

cudaError_t efv_launch_fused(const efv_launch *p) {
    const variant &v = VARIANTS[2 * __builtin_ctz(p->groups) + (p->kind == EFV_CUDA_QUADRATIC)];
    const size_t with_eta = v.tile_size + SLAB_FRAGMENTS * sizeof(uint4);
    const bool eta_fits = with_eta <= p->shared_limit;
    for (int surveying = p->slabs > 1; surveying >= 0; surveying--)
        v.kernel<<<dim3(p->span_count, p->slabs), THREADS, eta_fits ? with_eta : v.tile_size,
                   p->stream>>>(*p, surveying, eta_fits);
    return cudaGetLastError();
}
