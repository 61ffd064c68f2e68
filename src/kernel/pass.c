/* The front of the pass: what holds for every back end, and the choice of one. */
#include "kernel/pass.h"

#include "kernel/cpu.h"
#include "kernel/fast.h"
#include "kernel/gpu.h"

struct efv_pass {
    efv_logits logits;
    efv_plan *cpu;
    efv_fast_plan *fast; /* NULL unless it is asked for and suits the model */
};

efv_status efv_pass_new(efv_context *context, const efv_logits *logits, efv_pass **pass) {
    EFV_OWNED(efv_pass) made = NULL;
    EFV_NEW(context, made, 1);
    made->logits = *logits;
    EFV_TRY(efv_plan_new(context, &made->logits, &made->cpu));
    if (logits->fidelity == EFV_FIDELITY_FAST)
        EFV_TRY(efv_fast_plan_new(context, made->cpu, &made->fast));
    *pass = EFV_TAKE(made);
    return EFV_OK;
}

void efv_pass_free(efv_pass *pass) {
    if (!pass)
        return;
    efv_fast_plan_free(pass->fast);
    efv_plan_free(pass->cpu);
    free(pass);
}

efv_status efv_pass_sum_sets(efv_context *context, const efv_pass *pass, efv_assignment assignment,
                             const efv_rows *sets, size_t count, const double **statistics) {
    return efv_gpu(context)->sum_sets(context, pass->cpu, assignment == EFV_ASSIGN_HARD, sets,
                                      count, statistics);
}

static efv_status accumulate_on_device(efv_context *context, const efv_pass *pass,
                                       const efv_pass_job *job) {
    EFV_SCOPE(context);
    const size_t length = efv_statistics_length(pass->cpu->components, pass->cpu->q);
    const double *sums;
    EFV_TRY(efv_pass_sum_sets(context, pass, job->assignment, &job->rows, 1, &sums));
    for (size_t i = 0; i < length; i++)
        job->results.statistics[i] += sums[i];
    return EFV_OK;
}

static efv_status run_on_cpu(efv_context *context, const efv_pass *pass, const efv_pass_job *job) {
    return pass->fast && efv_may_be_rough(&pass->logits, job)
               ? efv_fast_pass(context, pass->fast, job)
               : efv_cpu_pass(context, pass->cpu, job);
}

/* Rows of one byte have at most 256 values: each that occurs is one row, weighted by its count. */
static efv_status accumulate_codes(efv_context *context, const efv_pass *pass, efv_pass_job job) {
    enum { CODES = 256 };
    size_t counts[CODES] = {0}, distinct = 0;
    for (size_t row = 0; row < job.rows.count; row++)
        counts[*(const uint8_t *)efv_row(&job.rows, row)]++;

    uint8_t codes[CODES];
    double weights[CODES];
    for (size_t code = 0; code < CODES; code++) {
        codes[distinct] = (uint8_t)code;
        weights[distinct] = (double)counts[code];
        distinct += counts[code] > 0;
    }
    job.rows = efv_rows_packed(codes, EFV_ROWS_BITS, distinct, job.rows.dimension);
    job.weights = weights;
    return run_on_cpu(context, pass, &job);
}

efv_status efv_pass_accumulate(efv_context *context, const efv_pass *pass,
                               efv_assignment assignment, const efv_rows *rows,
                               double *statistics) {
    const efv_pass_job job = {
        .assignment = assignment, .rows = *rows, .results.statistics = statistics};
    if (efv_rows_are_codes(rows) && !rows->device)
        return accumulate_codes(context, pass, job);
    return context->device ? accumulate_on_device(context, pass, &job)
                           : run_on_cpu(context, pass, &job);
}

efv_status efv_pass_assign(efv_context *context, const efv_pass *pass, efv_assignment assignment,
                           const efv_rows *rows, double *posteriors, int32_t *best,
                           double *evidence) {
    const efv_pass_job job = {
        .assignment = assignment,
        .rows = *rows,
        .results = {.posteriors = posteriors, .best = best, .evidence = evidence}};
    return context->device ? efv_gpu(context)->assign(context, pass->cpu, &job)
                           : run_on_cpu(context, pass, &job);
}
