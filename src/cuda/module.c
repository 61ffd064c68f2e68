/* What the module offers the library; base/device.h and kernel/gpu.h describe each function. */
#include "base/array.h"
#include "cuda/card.h"
#include "cuda/rounds.h"
#include "kernel/gpu.h"

enum { WORKING_ROOM = 1 << 30 };

static efv_status reserve(efv_context *context, size_t size, void **memory) {
    EFV_ENTER(context, card);
    size_t available, total;
    *memory = NULL;
    EFV_CUDA(context, cudaMemGetInfo(&available, &total));
    if (size > available || available - size < WORKING_ROOM)
        return EFV_OK;
    EFV_CUDA(context, cudaMalloc(memory, size));
    EFV_CUDA(context, cudaMemsetAsync(*memory, 0, size, card->stream));
    return efv_card_wait(context);
}

static void release(efv_context *context, void *memory) {
    EFV_CLEANUP(efv_card_leave) efv_card *card = NULL;
    if (efv_card_enter(context, &card) == EFV_OK)
        cudaFree(memory);
}

static efv_status put(efv_context *context, const efv_rows *rows, void *to) {
    EFV_ENTER(context, card);
    const size_t size = efv_row_size(rows->type, rows->dimension);
    if (rows->device)
        EFV_CUDA(context, cudaMemcpy2DAsync(to, size, rows->data, rows->stride, size, rows->count,
                                            cudaMemcpyDeviceToDevice, card->stream));
    else
        EFV_TRY(efv_upload_rows(context, rows, to));
    return efv_card_wait(context);
}

static efv_status get(efv_context *context, const efv_array *array, const size_t *indices,
                      void *to) {
    EFV_ENTER(context, card);
    const size_t size = efv_array_count(array) * efv_type_size(array->type);
    if (!indices && efv_array_is_contiguous(array))
        return efv_download(context, array->data, size, to);

    const efv_array view = efv_array_strided(array);
    const size_t index_size = indices ? view.shape[0] * sizeof *indices : 0;
    EFV_TRY(efv_card_provide(context, EFV_STAGING_SIZE + index_size));
    size_t *near_indices = (size_t *)(card->work + EFV_STAGING_SIZE);
    EFV_TRY(efv_upload(context, indices, index_size, near_indices));
    const efv_gathering gathering = {view.data,
                                     {view.shape[0], view.shape[1], view.shape[2]},
                                     efv_type_size(view.type),
                                     {view.strides[0], view.strides[1], view.strides[2]},
                                     indices ? near_indices : NULL};
    for (size_t done = 0; done < size; done += EFV_STAGING_SIZE) {
        const size_t some = EFV_MIN((size_t)EFV_STAGING_SIZE, size - done);
        EFV_CUDA(context, efv_launch_gather(card->stream, &gathering, done, some, card->work));
        EFV_TRY(efv_download(context, card->work, some, (char *)to + done));
    }
    return EFV_OK;
}

static efv_status screen(efv_context *context, const efv_rows *rows, const efv_interval *range,
                         bool *inside) {
    EFV_ENTER(context, card);
    bool outside;
    EFV_TRY(efv_card_provide(context, sizeof outside));
    const efv_screening screening = {rows->data,      rows->stride,    rows->count,
                                     rows->dimension, (int)rows->type, range->lowest,
                                     range->highest,  range->whole};
    EFV_CUDA(context, cudaMemsetAsync(card->work, 0, sizeof outside, card->stream));
    EFV_CUDA(context, efv_launch_screen(card->stream, &screening, (bool *)card->work));
    EFV_TRY(efv_download(context, card->work, sizeof outside, &outside));
    *inside = !outside;
    return EFV_OK;
}

static efv_status check_blas(efv_context *context, cublasStatus_t status) {
    if (status == CUBLAS_STATUS_SUCCESS)
        return EFV_OK;
    if (status == CUBLAS_STATUS_ALLOC_FAILED)
        return efv_cuda_fail(context, cudaErrorMemoryAllocation);
    return EFV_FAIL(context, EFV_ERROR_UNAVAILABLE, "cuBLAS failed: %s",
                    cublasGetStatusString(status));
}

static efv_status add_gram(efv_context *context, const int16_t *values, const float *scales,
                           size_t count, size_t length, float *gram, size_t stride) {
    EFV_ENTER(context, card);
    if (!card->blas) {
        EFV_TRY(check_blas(context, cublasCreate(&card->blas)));
        EFV_TRY(check_blas(context, cublasSetStream(card->blas, card->stream)));
        /* Float32 throughout, whatever the environment asks of cuBLAS. */
        EFV_TRY(check_blas(context, cublasSetMathMode(card->blas, CUBLAS_PEDANTIC_MATH)));
    }
    const size_t entries = count * length;
    EFV_TRY(
        efv_card_provide(context, (entries + count) * sizeof(float) + entries * sizeof *values));
    float *wide = (float *)card->work, *near_scales = wide + entries;
    int16_t *near_values = (int16_t *)(near_scales + count);
    EFV_TRY(efv_upload(context, scales, count * sizeof *scales, near_scales));
    EFV_TRY(efv_upload(context, values, entries * sizeof *values, near_values));
    EFV_CUDA(context,
             efv_launch_widen(card->stream, near_values, near_scales, count, length, wide));
    /* cuBLAS counts by columns, so its upper triangle is our lower one. */
    const float one = 1;
    EFV_TRY(check_blas(context,
                       cublasSsyrk(card->blas, CUBLAS_FILL_MODE_UPPER, CUBLAS_OP_T, (int)count,
                                   (int)length, &one, wide, (int)length, &one, gram, (int)stride)));
    return efv_card_wait(context);
}

static const efv_gpu_kernels kernels = {screen, efv_cuda_sum_sets, efv_cuda_assign, add_gram};

EFV_API const efv_device_module efv_cuda_module = {
    EFV_MODULE_HEAD, efv_card_open, efv_card_close, reserve, release, put, get, &kernels};
