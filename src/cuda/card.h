/* A context's own share of a GPU: a stream, working memory, and a pinned buffer for transfers. */
#pragma once

#include <cublas_v2.h>
#include <cuda.h>
#include <sys/types.h>

#include "base/memory.h"
#include "base/rows.h"
#include "cuda/launch.h"

typedef struct efv_card {
    pid_t process; /* a forked child inherits the card, but cannot use or close it */
    CUcontext primary;
    cudaStream_t stream;
    cublasHandle_t blas; /* made when it is first needed */
    size_t processors, shared_limit;
    char *work;
    size_t work_size;
    char *staging;
    size_t staged; /* bytes that queued copies may still be reading */
} efv_card;

enum { EFV_STAGING_SIZE = 4 << 20 };

efv_status efv_cuda_fail(efv_context *context, cudaError_t error);

#define EFV_CUDA(context, call)                                                                    \
    do {                                                                                           \
        const cudaError_t error_ = (call);                                                         \
        if (error_ != cudaSuccess)                                                                 \
            return efv_cuda_fail(context, error_);                                                 \
    } while (0)

efv_status efv_card_open(efv_context *context);
void efv_card_close(efv_card *card);

efv_status efv_card_enter(efv_context *context, efv_card **card);
void efv_card_leave(efv_card **card);

/* Makes the context's device the thread's until the scope ends. Then it waits for the stream, and
 * gives the thread back the device that the program had chosen. */
#define EFV_ENTER(context, card)                                                                   \
    EFV_CLEANUP(efv_card_leave) efv_card *(card) = NULL;                                           \
    EFV_TRY(efv_card_enter(context, &(card)))

/* The rest needs a card that has been entered. */

efv_status efv_card_wait(efv_context *context);
/* Makes `work` at least this large, and loses its contents. */
efv_status efv_card_provide(efv_context *context, size_t size);

/* Transfers go through `staging`. A download into it, or the first upload from it after EFV_ENTER,
 * saves a copy. Uploads are only queued, but a source outside `staging` may be reused at once. */
efv_status efv_upload(efv_context *context, const void *from, size_t size, void *to);
efv_status efv_upload_rows(efv_context *context, const efv_rows *rows, void *to);

/* Waits for the copy. */
efv_status efv_download(efv_context *context, const void *from, size_t size, void *to);
