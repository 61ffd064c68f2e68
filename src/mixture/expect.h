/* What a mixture says of valid rows: their posteriors gamma_k = w_k p_k(x) / p(x), which sum to the
 * statistics of the E-step (eq. 9 and 10), and their likelihoods p(x) (eq. 7). It also draws rows.
 */
#pragma once

#include "mixture/validate.h"

static inline size_t efv_mixture_statistics_length(const efv_mixture *mixture) {
    return efv_statistics_length(mixture->components, mixture->hyper.q);
}

/* The E-step: adds rows to the statistics of kernel/logits.h, which only this mixture can read. A
 * hard mixture assigns hard whatever is asked. Rows may lie on the GPU. */
efv_status efv_mixture_accumulate(efv_context *context, const efv_mixture *mixture,
                                  efv_assignment assignment, const efv_rows *rows,
                                  double *statistics);

/* Per row, in the data's own units, and without log h. */
double efv_mixture_mean_log_likelihood(const efv_mixture *mixture, const double *statistics);

/* Any output may be NULL. Posteriors are N x K, and the likelihoods include log h. */
efv_status efv_mixture_assign(efv_context *context, const efv_mixture *mixture,
                              const efv_rows *rows, double *posteriors, int32_t *best,
                              double *log_likelihoods);

/* Fills `count` rows of D numbers, or of side x side. */
efv_status efv_mixture_sample(efv_context *context, const efv_mixture *mixture, size_t count,
                              uint64_t seed, double *rows, int32_t *components);

/* Writes T of a row in double precision. */
void efv_lift_row(const efv_mixture *mixture, const efv_rows *rows, size_t index, double *t);
