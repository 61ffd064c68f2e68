/* What all jobs share: the options of a run, and how they treat memory and bad inputs. */
#pragma once

#include "base/memory.h"

typedef struct efv_job_options {
    bool skip_unreadable, checkpoint_chosen, threads_chosen, memory_chosen;
    char checkpoint[EFV_PATH_SIZE]; /* a folder, or empty */
    double checkpoint_interval;     /* seconds */
    char output[EFV_PATH_SIZE];     /* where a learned model is saved, or empty */
} efv_job_options;

const efv_job_options *efv_job_options_of(const efv_context *context);

/* A map's `recover` for a job that needs every input: the failure, or a notice of it if the run may
 * skip. */
efv_status efv_skip_or_fail(efv_context *context, size_t item, efv_status status, void *job);

/* A map's `recover` that goes on in silence, where something else names the bad input. */
efv_status efv_pass_over(efv_context *context, size_t item, efv_status status, void *job);

/* What a thread needs for one input, roughly, beside its result. */
enum { EFV_WORKER_BYTES = 24 << 20 };

/* What one of a job's large holdings may take: the sample, the vectors, the head's matrices, or a
 * network's outputs. */
size_t efv_memory_share(efv_context *context, const efv_model *model);

/* The size of the arrays that the model last listed. */
size_t efv_model_array_bytes(const efv_model *model);
