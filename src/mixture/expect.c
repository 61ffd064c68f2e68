#include "mixture/expect.h"

#include "family/draw.h"
#include "mixture/visit.h"

void efv_lift_row(const efv_mixture *mixture, const efv_rows *rows, size_t index, double *t) {
    const efv_hyper *hyper = &mixture->hyper;
    const efv_lift_kind kind = mixture->family->lift;
    efv_read_row(rows, index, t);
    for (size_t d = 0; d < hyper->dimension; d++) {
        const double u = (t[d] - hyper->centre[d]) * hyper->scale[d];
        t[d] = kind == EFV_LIFT_LOG ? log(u) : u;
        if (kind == EFV_LIFT_QUADRATIC)
            t[hyper->dimension + d] = u * u;
    }
}

efv_status efv_mixture_accumulate(efv_context *context, const efv_mixture *mixture,
                                  efv_assignment assignment, const efv_rows *rows,
                                  double *statistics) {
    if (!rows->count)
        return EFV_OK;
    EFV_SCOPE(context);
    efv_rows prepared;
    EFV_TRY(efv_prepare_rows(context, mixture, rows, &prepared));
    EFV_TRY(efv_pass_accumulate(context, mixture->pass,
                                mixture->hard ? EFV_ASSIGN_HARD : assignment, &prepared,
                                statistics));
    return isnan(statistics[EFV_STATISTIC_EVIDENCE])
               ? efv_blame_rows(context, mixture->family, rows)
               : EFV_OK;
}

/* The part of the log-likelihood that is linear in T and kept out of the pass. */
static double reference_term(const efv_hyper *hyper, const double *t) {
    double sum = 0;
    for (size_t j = 0; j < hyper->q; j++)
        sum += hyper->reference[j] * t[j];
    return sum;
}

double efv_mixture_mean_log_likelihood(const efv_mixture *mixture, const double *statistics) {
    const double *s1 = statistics + EFV_STATISTIC_S0 + mixture->components;
    double total = statistics[EFV_STATISTIC_EVIDENCE];
    for (size_t k = 0; k < mixture->components && mixture->referenced; k++)
        total += reference_term(&mixture->hyper, s1 + k * mixture->hyper.q);
    return total / statistics[EFV_STATISTIC_COUNT];
}

typedef struct likelihood_job {
    const efv_mixture *mixture;
    const efv_rows *rows;
    double *values;
} likelihood_job;

static void complete_likelihood(void *argument, size_t row, double *work) {
    const likelihood_job *job = argument;
    const efv_mixture *mixture = job->mixture;
    const efv_hyper *hyper = &mixture->hyper;
    if (mixture->referenced) {
        efv_lift_row(mixture, job->rows, row, work);
        job->values[row] += reference_term(hyper, work);
    }
    if (mixture->family->log_h) {
        efv_read_row(job->rows, row, work);
        job->values[row] += mixture->family->log_h(hyper, work, work + hyper->dimension);
    }
}

efv_status efv_mixture_assign(efv_context *context, const efv_mixture *mixture,
                              const efv_rows *rows, double *posteriors, int32_t *best,
                              double *log_likelihoods) {
    if (!rows->count)
        return EFV_OK;
    EFV_SCOPE(context);
    efv_rows prepared;
    EFV_TRY(efv_prepare_rows(context, mixture, rows, &prepared));
    double *evidence = log_likelihoods;
    if (!evidence)
        EFV_SCRATCH(context, evidence, rows->count);
    const bool hard = mixture->hard || (!posteriors && !log_likelihoods);
    EFV_TRY(efv_pass_assign(context, mixture->pass, hard ? EFV_ASSIGN_HARD : EFV_ASSIGN_ENCODE,
                            &prepared, posteriors, best, evidence));
    for (size_t row = 0; row < rows->count; row++)
        if (isnan(evidence[row]))
            return efv_blame_rows(context, mixture->family, rows);
    likelihood_job job = {mixture, &prepared, log_likelihoods};
    return efv_visit(context, log_likelihoods ? rows->count : 0, rows->dimension, rows->dimension,
                     complete_likelihood, &job);
}

typedef struct sample_job {
    const efv_mixture *mixture;
    const double *cumulative;
    size_t count;
    uint64_t seed;
    double *rows;
    int32_t *components;
} sample_job;

enum { SAMPLED_TOGETHER = 32 };

/* Choosing the components first lets the processor overlap the searches. */
static void sample_rows(void *argument, size_t batch, double *work) {
    const sample_job *job = argument;
    const efv_mixture *mixture = job->mixture;
    const size_t first = batch * SAMPLED_TOGETHER, length = efv_parameter_length(&mixture->hyper);
    const size_t count = EFV_MIN((size_t)SAMPLED_TOGETHER, job->count - first);
    efv_random randoms[SAMPLED_TOGETHER];
    size_t chosen[SAMPLED_TOGETHER];
    for (size_t i = 0; i < count; i++) {
        randoms[i] = (efv_random){efv_hash(job->seed, first + i), 0};
        chosen[i] = efv_draw_index(&randoms[i], job->cumulative, mixture->components);
        if (job->components)
            job->components[first + i] = (int32_t)chosen[i];
    }
    for (size_t i = 0; i < count; i++)
        mixture->family->sample(&mixture->hyper, efv_component_of(mixture, chosen[i]), &randoms[i],
                                job->rows + (first + i) * length, work);
}

efv_status efv_mixture_sample(efv_context *context, const efv_mixture *mixture, size_t count,
                              uint64_t seed, double *rows, int32_t *components) {
    EFV_SCOPE(context);
    double *cumulative;
    EFV_SCRATCH(context, cumulative, mixture->components);
    for (size_t k = 0; k < mixture->components; k++)
        cumulative[k] = (k ? cumulative[k - 1] : 0) + mixture->weights[k];
    sample_job job = {mixture, cumulative, count, seed, rows, components};
    const size_t dimension = mixture->hyper.dimension;
    return efv_visit(context, efv_divide_up(count, SAMPLED_TOGETHER), SAMPLED_TOGETHER * dimension,
                     dimension, sample_rows, &job);
}
