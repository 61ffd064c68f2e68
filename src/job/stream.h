/* Work on many inputs, shared among threads and ranks, with results taken in input order. */
#pragma once

#include "base/memory.h"

typedef struct efv_stream {
    const char *stage; /* for progress */
    size_t count, result_size;
    /* Runs on some worker of some rank. Bad or unreadable input does not stop the stream.
     * Its last notice is passed on in input order. */
    efv_status (*produce)(efv_context *worker, size_t index, void *result, void *job);
    /* Runs on the calling thread of every rank, with produce's status, whose message is then the
     * context's. */
    efv_status (*consume)(efv_context *context, size_t index, const void *result, efv_status status,
                          void *job);
    void *job;
} efv_stream;

efv_status efv_stream_run(efv_context *context, const efv_stream *stream);

/* For a consumer that needs every input: the failure, or a notice of it if the run may skip. */
efv_status efv_skip_or_fail(efv_context *context, efv_status status);

typedef struct efv_thread_limit {
    efv_context *context;
    size_t threads;
} efv_thread_limit;

efv_thread_limit efv_limit_threads(efv_context *context, size_t bytes_for_each);
void efv_restore_threads(const efv_thread_limit *limit);

/* Until the scope ends, uses only as many threads as a quarter of the memory budget can feed. */
#define EFV_LIMIT_THREADS(context, bytes_for_each)                                                 \
    EFV_CLEANUP(efv_restore_threads)                                                               \
    const efv_thread_limit thread_limit = efv_limit_threads(context, bytes_for_each)

/* What one of a job's large holdings may take: the sample, the vectors, or the SVM's matrices. */
size_t efv_memory_share(efv_context *context);

/* What a thread needs for one input, roughly, beside its result. */
enum { EFV_WORKER_BYTES = 24 << 20 };
