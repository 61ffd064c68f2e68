/* The pass in plain double precision, with nothing pruned. It defines what the fast kernels must
 * give, and takes the rows that float32 cannot hold. */
#pragma once

#include "kernel/logits.h"

/* Where a pass leaves its results. Any may be NULL; the last three have an entry for each row. */
typedef struct efv_pass_results {
    double *statistics;
    double *posteriors;
    int32_t *best;
    double *evidence;
} efv_pass_results;

/* What a pass is asked to do. */
typedef struct efv_pass_job {
    efv_assignment assignment;
    efv_rows rows;
    const double *weights; /* how often each row counts in the statistics; NULL for once */
    efv_pass_results results;
} efv_pass_job;

/* The part of the job that concerns some of its rows. */
efv_pass_job efv_pass_job_slice(const efv_pass_job *job, size_t components, size_t first,
                                size_t count);

efv_status efv_reference_pass(efv_context *context, const efv_logits *logits,
                              const efv_pass_job *job);
