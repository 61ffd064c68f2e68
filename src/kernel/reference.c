/* The sums of eq. 9 and 10, as written. With l_k = <eta_k, T(x)> + b_k, each row x adds
 * e = log sum_k exp l_k to the evidence, gamma_k = exp(l_k - e) to S0_k, and gamma_k T to S1_k. */
#include "kernel/reference.h"

#include <math.h>

/* A finite value further out counts as this far, so that its square and their sums are finite. */
static const double FURTHEST = 1e120;

efv_pass_job efv_pass_job_slice(const efv_pass_job *job, size_t components, size_t first,
                                size_t count) {
    efv_pass_job slice = *job;
    slice.rows = efv_rows_slice(&job->rows, first, count);
    if (slice.weights)
        slice.weights += first;
    if (slice.results.posteriors)
        slice.results.posteriors += first * components;
    if (slice.results.best)
        slice.results.best += first;
    if (slice.results.evidence)
        slice.results.evidence += first;
    return slice;
}

/* Returns whether T is finite. */
static bool lift_row(const efv_lift *lift, const efv_rows *rows, size_t row, double *t) {
    for (size_t d = 0; d < lift->dimension; d++) {
        const double x = efv_row_value(rows, row, d);
        double u = (x - (lift->centre ? lift->centre[d] : 0)) * (lift->scale ? lift->scale[d] : 1);
        if (!isfinite(x) || isnan(u) || (lift->kind == EFV_LIFT_LOG && u <= 0))
            return false;
        if (lift->kind == EFV_LIFT_LOG)
            u = log(u);
        t[d] = u = fmin(fmax(u, -FURTHEST), FURTHEST);
        if (lift->kind == EFV_LIFT_QUADRATIC)
            t[lift->dimension + d] = u * u;
    }
    return true;
}

/* Returns the evidence. */
static double assign_row(const efv_logits *logits, const double *t, bool hard, double *posteriors,
                         size_t *best) {
    const size_t components = logits->components, q = efv_lift_length(&logits->lift);
    for (size_t k = 0; k < components; k++) {
        double dot = 0;
        for (size_t i = 0; i < q; i++)
            dot += logits->eta[k * q + i] * t[i];
        posteriors[k] = dot + logits->bias[k];
        if (posteriors[k] > posteriors[*best])
            *best = k;
    }
    const double largest = posteriors[*best];
    double sum = 0;
    for (size_t k = 0; k < components; k++)
        sum += posteriors[k] = hard ? k == *best : exp(posteriors[k] - largest);
    for (size_t k = 0; k < components; k++)
        posteriors[k] /= sum;
    return largest + log(sum);
}

efv_status efv_reference_pass(efv_context *context, const efv_logits *logits,
                              const efv_pass_job *job) {
    EFV_SCOPE(context);
    const size_t components = logits->components, q = efv_lift_length(&logits->lift);
    const efv_pass_results *results = &job->results;
    double *t, *posteriors;
    EFV_SCRATCH_ZEROED(context, t, q);
    EFV_SCRATCH_ZEROED(context, posteriors, components);

    for (size_t row = 0; row < job->rows.count; row++) {
        EFV_TRY(efv_check_cancelled(context));
        const bool finite = lift_row(&logits->lift, &job->rows, row, t);
        const bool hard = job->assignment == EFV_ASSIGN_HARD;
        size_t best = 0;
        const double evidence = finite ? assign_row(logits, t, hard, posteriors, &best) : NAN;
        for (size_t k = 0; results->posteriors && k < components; k++)
            results->posteriors[row * components + k] = finite ? posteriors[k] : NAN;
        if (results->best)
            results->best[row] = (int32_t)best;
        if (results->evidence)
            results->evidence[row] = evidence;
        if (!results->statistics)
            continue;

        const double weight = job->weights ? job->weights[row] : 1;
        double *s0 = results->statistics + EFV_STATISTIC_S0, *s1 = s0 + components;
        results->statistics[EFV_STATISTIC_COUNT] += weight;
        results->statistics[EFV_STATISTIC_EVIDENCE] += weight * evidence;
        for (size_t k = 0; finite && k < components; k++) {
            const double share = weight * posteriors[k];
            s0[k] += share;
            for (size_t i = 0; share > 0 && i < q; i++)
                s1[k * q + i] += share * t[i];
        }
    }
    return EFV_OK;
}
