/* Starting EM (section 6): measure the data, cluster it in a space that suits the family, and take
 * a few steps on the subset, where they are cheap. */
#pragma once

#include "mixture/mixture.h"

/* How many rows efv_mixture_start would like. */
size_t efv_mixture_start_size(size_t components, size_t dimension);

/* The fit that is to be started. */
typedef struct efv_start {
    const efv_mixture_settings *settings;
    efv_rows subset;          /* at least K of its rows */
    size_t total, iterations; /* its rows, and its limit on EM */
    uint64_t seed;
} efv_start;

/* A good starting point for EM, with its floors and smoothing. For a density on so few rows that EM
 * is cheap, it is the best of several. Also gives about the subset's mean log-likelihood, or NaN.
 */
efv_status efv_mixture_start(efv_context *context, const efv_start *start, efv_mixture **mixture,
                             double *likelihood);
