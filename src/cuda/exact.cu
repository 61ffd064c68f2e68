/* The pass in double precision with nothing pruned, as in kernel/reference.c. It takes the rows
 * that the fused kernel defers, the models that it cannot hold, and all results for single rows. */
#include <math_constants.h>

#include "cuda/common.cuh"

namespace {

constexpr int THREADS = 512, WARPS = THREADS / 32, ROWS = EFV_EXACT_ROWS, MERGE_THREADS = 128;
constexpr int CHUNK = 128; /* entries of T that are lifted at a time */
constexpr double FURTHEST = 1e120;

struct tile {
    double t[ROWS][CHUNK + 4];
    double evidence[ROWS];
    bool bad[ROWS]; /* its T is not finite */
    short list[EFV_SPAN_ROWS];
    int listed;
};

/* Some rows of a span, and their logits or posteriors. */
struct work {
    const efv_launch &p;
    const efv_span &span;
    tile &s;
    const short *rows;
    int count;
    double *logits;
    size_t width;

    __device__ int padded_count() const { return (count + 7) / 8 * 8; }
};

/* c (8 x 8) += a (8 x 4) b (4 x 8). Lane 4 i + j has a[i][j], b[j][i], and c[i][2 j] onwards. */
__device__ void multiply(double2 &c, double a, double b) {
    asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
        : "+d"(c.x), "+d"(c.y)
        : "d"(a), "d"(b));
}

__device__ void list_rows(const efv_launch &p, const efv_span &span, tile &s) {
    for (int row = threadIdx.x; row < span.count; row += THREADS)
        s.list[row] = !p.groups || isnan(p.row_evidence[size_t(blockIdx.x) * EFV_SPAN_ROWS + row]);
    __syncthreads();
    int listed = 0;
    for (int row = threadIdx.x; threadIdx.x < 32 && row - int(threadIdx.x) < span.count;
         row += 32) {
        const bool deferred = row < span.count && s.list[row];
        const unsigned votes = __ballot_sync(WHOLE_WARP, deferred);
        __syncwarp();
        if (deferred)
            s.list[listed + __popc(votes & ((1u << threadIdx.x) - 1))] = short(row);
        listed += __popc(votes);
    }
    if (threadIdx.x == 0)
        s.listed = listed;
    __syncthreads();
}

__device__ void lift(const work &w, int first_entry) {
    const efv_launch &p = w.p;
    const int column = threadIdx.x % CHUNK, entry = first_entry + column, d = entry % p.dimension;
    const double centre = p.centre[d], scale = p.scale[d];
    __syncthreads();
#pragma unroll 4
    for (int row = threadIdx.x / CHUNK; row < w.padded_count(); row += THREADS / CHUNK) {
        double t = 0;
        if (row < w.count && entry < p.q) {
            const double x = row_value(w.span.data + w.rows[row] * w.span.stride, w.span.type, d);
            const double u = (x - centre) * scale;
            if (!isfinite(x) || isnan(u) || (p.kind == EFV_CUDA_LOG && u <= 0))
                w.s.bad[row] = true;
            else
                t = fmin(fmax(p.kind == EFV_CUDA_LOG ? log(u) : u, -FURTHEST), FURTHEST);
        }
        w.s.t[row][column] = entry == d ? t : t * t;
    }
    __syncthreads();
}

/* A warp takes 32 rows and 8 components at a time. */
__device__ void add_logits(const work &w, int first_entry) {
    const efv_launch &p = w.p;
    const int i = threadIdx.x % 32 / 4, j = threadIdx.x % 4, bands = (p.components + 7) / 8;
    const int entries = min(CHUNK, p.q - first_entry);
    for (int unit = threadIdx.x / 32; unit / bands * 32 < w.count; unit += WARPS) {
        const int first_row = unit / bands * 32, k = unit % bands * 8;
        const double *eta = p.eta + size_t(min(k + i, p.components - 1)) * p.q + first_entry;
        double2 sums[4] = {};
#pragma unroll 8
        for (int step = 0; step < entries; step += 4) {
            const double b = step + j < entries ? eta[step + j] : 0;
#pragma unroll
            for (int m = 0; m < 4; m++)
                if (first_row + 8 * m < w.count)
                    multiply(sums[m], w.s.t[first_row + 8 * m + i][step + j], b);
        }
#pragma unroll
        for (int m = 0; m < 4; m++) {
            double *to = w.logits + (first_row + 8 * m + i) * w.width + k + 2 * j;
            to[0] = sums[m].x + (first_entry ? to[0] : 0);
            to[1] = sums[m].y + (first_entry ? to[1] : 0);
        }
    }
}

/* A warp turns one row's products into posteriors. Those of a bad row, or of padding, are zero. */
__device__ void assign_row(const work &w, int row) {
    const efv_launch &p = w.p;
    const int lane = threadIdx.x % 32;
    double *values = w.logits + row * w.width, top = -CUDART_INF;
    int best = 0;
    for (int k = lane; k < p.components; k += 32)
        if ((values[k] += p.bias[k]) > top)
            top = values[best = k];
    const double largest = lanes_max<32>(top);
    best = -lanes_max<32>(top == largest ? -best : -p.components);
    double sum = 0;
    for (int k = lane; k < p.components; k += 32)
        sum += values[k] = p.hard ? k == best : exp(values[k] - largest);
    sum = lanes_sum<32>(sum);

    const bool good = row < w.count && !w.s.bad[row];
    const double gain = 1 / sum;
    for (int k = lane; k < p.components; k += 32)
        values[k] = good ? values[k] * gain : 0;
    if (row >= w.count)
        return;
    const size_t place = w.span.first + w.rows[row];
    for (int k = lane; p.posteriors && k < p.components; k += 32)
        p.posteriors[place * p.components + k] = good ? values[k] : CUDART_NAN;
    if (lane > 0)
        return;
    w.s.evidence[row] = good ? largest + log(sum) : CUDART_NAN;
    if (p.evidence)
        p.evidence[place] = w.s.evidence[row];
    if (p.best)
        p.best[place] = good ? best : 0;
}

/* A warp takes 8 components and 32 entries at a time. The first tile of a span is `fresh`. */
__device__ void add_sums(const work &w, int first_entry, bool fresh, double *s1) {
    const efv_launch &p = w.p;
    const int i = threadIdx.x % 32 / 4, j = threadIdx.x % 4, bands = (p.components + 7) / 8;
    const int entries = min(CHUNK, p.q - first_entry);
    for (int unit = threadIdx.x / 32; unit / bands * 32 < entries; unit += WARPS) {
        const int first_column = unit / bands * 32, k = unit % bands * 8 + i;
        double *to = s1 + size_t(k) * p.q + first_entry;
        double2 sums[4] = {};
#pragma unroll
        for (int n = 0; n < 4; n++) {
            const int column = first_column + 8 * n + 2 * j;
            if (!fresh && k < p.components)
                sums[n] = {column < entries ? to[column] : 0,
                           column + 1 < entries ? to[column + 1] : 0};
        }
        for (int step = 0; step < w.count; step += 4) {
            const double a = k < p.components ? w.logits[(step + j) * w.width + k] : 0;
            if (!__any_sync(WHOLE_WARP, a != 0))
                continue;
#pragma unroll
            for (int n = 0; n < 4; n++)
                multiply(sums[n], a, w.s.t[step + j][first_column + 8 * n + i]);
        }
#pragma unroll
        for (int n = 0; n < 4; n++) {
            const int column = first_column + 8 * n + 2 * j;
            if (k < p.components && column < entries)
                to[column] = sums[n].x;
            if (k < p.components && column + 1 < entries)
                to[column + 1] = sums[n].y;
        }
    }
}

__device__ void add_statistics(const work &w, bool fresh) {
    const efv_launch &p = w.p;
    double *statistics = p.exact + blockIdx.x * statistics_length(p);
    /* The evidence lies just before S0. */
    for (int k = int(threadIdx.x) - 1; k < p.components; k += THREADS) {
        double sum = fresh ? 0 : statistics[EFV_CUDA_S0 + k];
        for (int row = 0; row < w.count; row++)
            sum += k < 0 ? w.s.evidence[row] : w.logits[row * w.width + k];
        statistics[EFV_CUDA_S0 + k] = sum;
    }
    /* This runs backwards, since the last chunk of T is still in shared memory. */
    for (int entry = (p.q - 1) / CHUNK * CHUNK; entry >= 0; entry -= CHUNK) {
        if (entry + CHUNK < p.q)
            lift(w, entry);
        add_sums(w, entry, fresh, statistics + EFV_CUDA_S0 + p.components);
    }
}

__global__ void __launch_bounds__(THREADS, 1) exact(const __grid_constant__ efv_launch p) {
    extern __shared__ double shared[];
    if (p.groups && !p.any_deferred[blockIdx.x])
        return;
    tile &s = *reinterpret_cast<tile *>(shared);
    const efv_span span = p.spans[blockIdx.x];
    const size_t width = efv_tile_width(p.components);
    double *logits =
        p.tiles ? p.tiles + blockIdx.x * ROWS * width : shared + sizeof s / sizeof(double);
    list_rows(p, span, s);
    for (int first = 0; first < s.listed; first += ROWS) {
        const work w = {p, span, s, s.list + first, min(ROWS, s.listed - first), logits, width};
        if (threadIdx.x < ROWS)
            s.bad[threadIdx.x] = false;
        for (int entry = 0; entry < p.q; entry += CHUNK) {
            lift(w, entry);
            add_logits(w, entry);
        }
        __syncthreads();
        for (int row = threadIdx.x / 32; row < w.padded_count(); row += WARPS)
            assign_row(w, row);
        __syncthreads();
        if (p.exact)
            add_statistics(w, first == 0);
        __syncthreads();
    }
}

/* A thread for each statistic of each set. The host counts the rows. */
__global__ void merge(const __grid_constant__ efv_launch p) {
    const size_t length = statistics_length(p),
                 index = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
    const size_t i = min(max(index, size_t(EFV_CUDA_EVIDENCE)), length - 1);
    const auto in_round = [&](size_t span) {
        return int(min(max(span, p.first_span) - p.first_span, size_t(p.span_count)));
    };
    const int begin = in_round(p.starts[blockIdx.y]), end = in_round(p.starts[blockIdx.y + 1]);
    const size_t width = efv_rough_width(p.groups);
    const int k = int(i) - EFV_CUDA_S0, entry = k - p.components;
    const size_t at = entry < 0 ? max(k, 0) * width + p.groups * EFV_PATCH_COLUMNS
                                : entry / p.q * width + column_of_entry(p, entry % p.q);

    double *totals = p.totals + blockIdx.y * length;
    double sum = p.first_span && index == i ? totals[i] : 0;
    for (int first = begin; first < end; first += 32) {
        const int count = min(32, end - first), lane = threadIdx.x % 32;
        float rough[32] = {};
        if (p.groups)
#pragma unroll /* so that all the loads are in flight together */
            for (int n = 0; n < 32; n++)
                rough[n] = p.rough[size_t(first + min(n, count - 1)) * p.components * width + at];
        const double evidence = p.groups && lane < count ? p.rough_evidence[first + lane] : 0;
        const unsigned have_exact =
            __ballot_sync(WHOLE_WARP, lane < count && (!p.groups || p.any_deferred[first + lane]));
        double exact[32];
#pragma unroll
        for (int n = 0; n < 32; n++)
            exact[n] = have_exact >> n & 1 ? p.exact[(first + n) * length + i] : 0;
#pragma unroll
        for (int n = 0; n < 32; n++) {
            const double its_evidence = __shfl_sync(WHOLE_WARP, evidence, n);
            if (n < count)
                sum += (k < 0 ? its_evidence : rough[n]) + exact[n];
        }
    }
    if (index < length)
        totals[index] = index == i ? sum : 0;
}

size_t shared_with_logits(int components) {
    return sizeof(tile) + ROWS * efv_tile_width(components) * sizeof(double);
}

} // namespace

cudaError_t efv_prepare_exact(size_t shared_limit) {
    return cudaFuncSetAttribute(exact, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                int(shared_limit));
}

bool efv_tile_fits(int components, size_t shared_limit) {
    return shared_with_logits(components) <= shared_limit;
}

cudaError_t efv_launch_exact(const efv_launch *p) {
    const size_t shared = p->tiles ? sizeof(tile) : shared_with_logits(p->components);
    return launch_first(exact, p->span_count, THREADS, shared, *p);
}

cudaError_t efv_launch_merge(const efv_launch *p) {
    const dim3 grid(blocks_for(statistics_length(*p), MERGE_THREADS), p->set_count);
    return launch_first(merge, grid, MERGE_THREADS, 0, *p);
}
