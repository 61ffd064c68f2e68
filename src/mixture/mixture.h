/* A mixture of one exponential family (eq. 7), and the steps of EM. The caller owns the loop, so
 * that streams, checkpoints and teams need no second implementation. */
#pragma once

#include "kernel/pass.h"

/* NaN stands for the family's default. */
typedef struct efv_mixture_settings {
    size_t family, components;
    bool hard;            /* a vocabulary for VLAD or bags of words: k-means, for Gaussians */
    double floor;         /* of a variance or mean, relative to the data's; of a probability */
    double smoothing;     /* Dirichlet: the uniform share; Wishart: the relative ridge */
    double concentration; /* Dirichlet: the cap on the sum of alpha */
    double degrees;       /* Wishart: n; by default, estimated at the start */
} efv_mixture_settings;

/* Checks that rows lie in the family's support, and brings them to the form that every function
 * below takes, such as bits for zeros and ones. That is a view of `rows` where possible, and
 * otherwise in scratch memory of the caller's scope. A message names the value, its row counted
 * from `first_row`, and the family that would fit. */
efv_status efv_validate_rows(efv_context *context, size_t family, const efv_rows *rows,
                             size_t first_row, efv_rows *admitted);

/* The same for a whole set that goes straight to an accumulate or assign call. Where the support is
 * all finite numbers it does not read the rows: that call then names any row that is not finite. */
efv_status efv_validate_lazily(efv_context *context, size_t family, const efv_rows *rows,
                               efv_rows *admitted);

/* Whether float or double rows on the GPU can go to an accumulate call as they are. If not, they
 * have to be admitted on the host. `lazily` is as above. */
efv_status efv_validate_in_place(efv_context *context, size_t family, const efv_rows *rows,
                                 bool lazily, bool *admitted);

/* Threads may share a const mixture. */
typedef struct efv_mixture efv_mixture;

void efv_mixture_free(efv_mixture *mixture);
EFV_DEFINE_OWNED(efv_mixture)

/* How many rows efv_mixture_start would like. */
size_t efv_mixture_start_size(size_t components, size_t dimension);

/* A good starting point for EM, and its floors and smoothing, from at least K of the rows. */
efv_status efv_mixture_start(efv_context *context, const efv_mixture_settings *settings,
                             const efv_rows *subset, uint64_t seed, efv_mixture **mixture);

size_t efv_mixture_components(const efv_mixture *mixture);
size_t efv_mixture_dimension(const efv_mixture *mixture); /* of a row */
size_t efv_mixture_side(const efv_mixture *mixture);      /* as in efv_rows */
bool efv_mixture_is_hard(const efv_mixture *mixture);
size_t efv_mixture_free_parameters(const efv_mixture *mixture);
size_t efv_mixture_statistics_length(const efv_mixture *mixture);

/* The E-step: adds rows to the statistics of kernel/pass.h, which only this mixture can read. A
 * hard mixture assigns hard whatever is asked. Rows may lie on the GPU. */
efv_status efv_mixture_accumulate(efv_context *context, const efv_mixture *mixture,
                                  efv_assignment assignment, const efv_rows *rows,
                                  double *statistics);

/* The same for several sets at once, as by efv_pass_sum_sets. */
efv_status efv_mixture_sum_sets(efv_context *context, const efv_mixture *mixture,
                                efv_assignment assignment, const efv_rows *sets, size_t count,
                                const double **statistics);

/* Per row, in the data's own units, and without log h. */
double efv_mixture_mean_log_likelihood(const efv_mixture *mixture, const double *statistics);

/* The M-step (eq. 9 and 10). A `share` below 1 is online EM: the statistics count for that much,
 * and the mixture's own expectations for the rest. One between 1 and 2 carries the settled
 * components that far along their step. Empty components are revived from `subset`; the likelihood
 * may then fall, and `revived` says so. */
efv_status efv_mixture_maximise(efv_context *context, const efv_mixture *mixture,
                                const double *statistics, double share, const efv_rows *subset,
                                uint64_t seed, efv_mixture **next, bool *revived);

/* Any output may be NULL. Posteriors are N x K, and the likelihoods include log h. */
efv_status efv_mixture_assign(efv_context *context, const efv_mixture *mixture,
                              const efv_rows *rows, double *posteriors, int32_t *best,
                              double *log_likelihoods);

/* Fills `count` rows of D numbers, or of side x side. */
efv_status efv_mixture_sample(efv_context *context, const efv_mixture *mixture, size_t count,
                              uint64_t seed, double *rows, int32_t *components);

/* "weights", the family's parameters by their usual names, and whatever else restores the mixture
 * to the bit, such as floors and smoothing. All are contiguous float64. */
const efv_named_array *efv_mixture_arrays(const efv_mixture *mixture, size_t *count);

/* Checks and copies such arrays; `settings->components` is not used. Given the weights and
 * parameters alone, the mixture smooths only the rows that need it. */
efv_status efv_mixture_from_arrays(efv_context *context, const efv_mixture_settings *settings,
                                   const efv_named_array *arrays, size_t count,
                                   efv_mixture **mixture);
