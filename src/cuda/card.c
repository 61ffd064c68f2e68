#include "cuda/card.h"

#include <string.h>
#include <unistd.h>

/* One piece is copied to the staging buffer while the last travels on. */
enum { PIECE = EFV_STAGING_SIZE / 4 };

efv_status efv_cuda_fail(efv_context *context, cudaError_t error) {
    cudaGetLastError(); /* or the next launch would report it again */
    if (error == cudaErrorMemoryAllocation)
        return EFV_FAIL(context, EFV_ERROR_MEMORY,
                        "cuda:%zu is out of memory; free some, or use fewer threads",
                        context->device - 1);
    if (error == cudaErrorInitializationError)
        return EFV_FAIL(context, EFV_ERROR_UNAVAILABLE,
                        "CUDA cannot start, as after a fork from a process that has used it; spawn "
                        "the process, or use the cpu");
    /* Not a fault of one input, which a job might skip. */
    return EFV_FAIL(context, EFV_ERROR_UNAVAILABLE, "cuda:%zu failed: %s", context->device - 1,
                    cudaGetErrorString(error));
}

static efv_status examine(efv_context *context, efv_card *card) {
    const int ordinal = (int)context->device - 1;
    int count = 0, major, processors, shared_limit;
    const cudaError_t error = cudaGetDeviceCount(&count);
    if (error == cudaErrorInitializationError)
        return efv_cuda_fail(context, error);
    if (error != cudaSuccess)
        return EFV_FAIL(context, EFV_ERROR_UNAVAILABLE,
                        "no NVIDIA GPU can be used (%s); see what nvidia-smi says, or use the cpu",
                        cudaGetErrorString(error));
    if (ordinal >= count)
        return EFV_FAIL(context, EFV_ERROR_UNAVAILABLE,
                        "there is no cuda:%d; the last GPU is cuda:%d", ordinal, count - 1);
    EFV_CUDA(context, cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, ordinal));
    if (major < 8)
        return EFV_FAIL(context, EFV_ERROR_UNAVAILABLE,
                        "cuda:%d is too old: efv needs compute capability 8.0; use the cpu",
                        ordinal);
    EFV_CUDA(context, cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, ordinal));
    EFV_CUDA(context, cudaDeviceGetAttribute(&shared_limit, cudaDevAttrMaxSharedMemoryPerBlockOptin,
                                             ordinal));
    card->processors = (size_t)processors;
    card->shared_limit = (size_t)shared_limit;

    /* It is never released, since starting it again would take most of a second. */
    CUdevice device;
    CUresult result = cuDeviceGet(&device, ordinal);
    if (result == CUDA_SUCCESS)
        result = cuDevicePrimaryCtxRetain(&card->primary, device);
    /* The driver's codes and the runtime's agree. */
    EFV_CUDA(context, (cudaError_t)result);
    return EFV_OK;
}

static efv_status equip(efv_context *context, efv_card *card) {
    EFV_CUDA(context, efv_prepare_fused(card->shared_limit));
    EFV_CUDA(context, efv_prepare_exact(card->shared_limit));
    EFV_CUDA(context, cudaMallocHost((void **)&card->staging, EFV_STAGING_SIZE));
    /* A blocking stream, which waits for the legacy default stream as efv_array promises. */
    EFV_CUDA(context, cudaStreamCreate(&card->stream));
    return EFV_OK;
}

efv_status efv_card_open(efv_context *context) {
    EFV_FREED efv_card *card = NULL;
    EFV_NEW(context, card, 1);
    card->process = getpid();
    EFV_TRY(examine(context, card));
    EFV_CUDA(context, (cudaError_t)cuCtxPushCurrent(card->primary));
    const efv_status status = equip(context, card);
    cuCtxPopCurrent(NULL);
    if (status == EFV_OK)
        context->card = EFV_TAKE(card);
    else
        efv_card_close(EFV_TAKE(card));
    return status;
}

void efv_card_close(efv_card *card) {
    if (card->process == getpid() && cuCtxPushCurrent(card->primary) == CUDA_SUCCESS) {
        if (card->blas)
            cublasDestroy(card->blas);
        if (card->stream)
            cudaStreamDestroy(card->stream);
        cudaFree(card->work);
        cudaFreeHost(card->staging);
        cuCtxPopCurrent(NULL);
    }
    free(card);
}

efv_status efv_card_enter(efv_context *context, efv_card **card) {
    if (!context->card)
        EFV_TRY(efv_card_open(context));
    if (context->card->process != getpid())
        return efv_cuda_fail(context, cudaErrorInitializationError);
    EFV_CUDA(context, (cudaError_t)cuCtxPushCurrent(context->card->primary));
    *card = context->card;
    return EFV_OK;
}

void efv_card_leave(efv_card **card) {
    if (!*card)
        return;
    cudaStreamSynchronize((*card)->stream);
    (*card)->staged = 0;
    cuCtxPopCurrent(NULL);
}

efv_status efv_card_wait(efv_context *context) {
    EFV_CUDA(context, cudaStreamSynchronize(context->card->stream));
    context->card->staged = 0;
    return efv_check_cancelled(context);
}

efv_status efv_card_provide(efv_context *context, size_t size) {
    efv_card *card = context->card;
    if (size <= card->work_size)
        return EFV_OK;
    card->work_size = 0;
    EFV_CUDA(context, cudaFree(EFV_TAKE(card->work)));
    /* It grows by more than is needed, because each cudaFree stops every stream. */
    size = efv_round_up(size + size / 4, EFV_STAGING_SIZE);
    EFV_CUDA(context, cudaMalloc((void **)&card->work, size));
    card->work_size = size;
    return EFV_OK;
}

/* Sends `count` runs of `size` bytes, which together are no more than a piece. */
static efv_status send_piece(efv_context *context, const char *from, size_t count, size_t size,
                             size_t stride, char *to) {
    efv_card *card = context->card;
    if (card->staged + count * size > EFV_STAGING_SIZE)
        EFV_TRY(efv_card_wait(context));
    char *piece = card->staging + card->staged;
    card->staged += efv_round_up(count * size, 256);
    for (size_t i = 0; i < count && from != piece; i++)
        memcpy(piece + i * size, from + i * stride, size);
    EFV_CUDA(context,
             cudaMemcpyAsync(to, piece, count * size, cudaMemcpyHostToDevice, card->stream));
    return EFV_OK;
}

efv_status efv_upload(efv_context *context, const void *from, size_t size, void *to) {
    for (size_t done = 0; done < size; done += PIECE)
        EFV_TRY(send_piece(context, (const char *)from + done, 1,
                           EFV_MIN((size_t)PIECE, size - done), 0, (char *)to + done));
    return EFV_OK;
}

efv_status efv_upload_rows(efv_context *context, const efv_rows *rows, void *to) {
    const size_t size = efv_row_size(rows->type, rows->dimension), step = PIECE / size;
    if (rows->stride == size)
        return efv_upload(context, rows->data, rows->count * size, to);
    for (size_t row = 0; row < rows->count; row += step)
        EFV_TRY(send_piece(context, efv_row(rows, row), EFV_MIN(step, rows->count - row), size,
                           rows->stride, (char *)to + row * size));
    return EFV_OK;
}

efv_status efv_download(efv_context *context, const void *from, size_t size, void *to) {
    const efv_card *card = context->card;
    for (size_t done = 0; done < size; done += EFV_STAGING_SIZE) {
        const size_t some = EFV_MIN((size_t)EFV_STAGING_SIZE, size - done);
        EFV_CUDA(context, cudaMemcpyAsync(card->staging, (const char *)from + done, some,
                                          cudaMemcpyDeviceToHost, card->stream));
        EFV_TRY(efv_card_wait(context));
        if (to != card->staging)
            memcpy((char *)to + done, card->staging, some);
    }
    return EFV_OK;
}
