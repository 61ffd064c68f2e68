#include "mixture/expect.h"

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
