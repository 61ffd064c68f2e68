/* Small kernels that copy, check or convert arrays. */
#include "cuda/common.cuh"

namespace {

constexpr int THREADS = 256, SCREEN_BLOCKS = 2048;

__global__ void gather(efv_gathering a, size_t first, size_t size, char *to) {
    const size_t byte = size_t(blockIdx.x) * THREADS + threadIdx.x;
    if (byte >= size)
        return;
    const size_t element = (first + byte) / a.element_size, line = element / a.shape[2];
    const size_t row = a.indices ? a.indices[line / a.shape[1]] : line / a.shape[1];
    to[byte] = a.data[ptrdiff_t(row) * a.strides[0] + ptrdiff_t(line % a.shape[1]) * a.strides[1] +
                      ptrdiff_t(element % a.shape[2]) * a.strides[2] +
                      ptrdiff_t((first + byte) % a.element_size)];
}

/* A warp takes a row at a time. */
__global__ void screen(efv_screening rows, bool *outside) {
    bool inside = true;
    for (size_t row = (size_t(blockIdx.x) * THREADS + threadIdx.x) / 32; row < rows.count;
         row += size_t(gridDim.x) * THREADS / 32)
#pragma unroll 4
        for (size_t d = threadIdx.x % 32; d < rows.dimension; d += 32) {
            const double x = row_value(rows.data + row * rows.stride, rows.type, d);
            inside &= x >= rows.lowest && x <= rows.highest && (!rows.whole || x == floor(x));
        }
    if (!inside)
        *outside = true;
}

__global__ void widen(const int16_t *values, const float *scales, size_t length, float *to) {
    for (size_t i = threadIdx.x; i < length; i += THREADS)
        to[blockIdx.x * length + i] = values[blockIdx.x * length + i] * scales[blockIdx.x];
}

} // namespace

cudaError_t efv_launch_gather(cudaStream_t stream, const efv_gathering *array, size_t first,
                              size_t size, char *to) {
    gather<<<blocks_for(size, THREADS), THREADS, 0, stream>>>(*array, first, size, to);
    return cudaGetLastError();
}

cudaError_t efv_launch_screen(cudaStream_t stream, const efv_screening *rows, bool *outside) {
    const unsigned blocks = min(blocks_for(rows->count, THREADS / 32), unsigned(SCREEN_BLOCKS));
    screen<<<blocks, THREADS, 0, stream>>>(*rows, outside);
    return cudaGetLastError();
}

cudaError_t efv_launch_widen(cudaStream_t stream, const int16_t *values, const float *scales,
                             size_t count, size_t length, float *to) {
    widen<<<unsigned(count), THREADS, 0, stream>>>(values, scales, length, to);
    return cudaGetLastError();
}
