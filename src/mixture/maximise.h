/* The M-step, and the revival of empty components. */
#pragma once

#include "mixture/expect.h"

/* A `share` below 1 is online EM: the statistics count for that much, and the mixture's own
 * expectations for the rest. One between 1 and 2 carries the settled components that far along
 * their step. Empty components are revived from `subset`; the likelihood may then fall, and
 * `revived` says so. */
efv_status efv_mixture_maximise(efv_context *context, const efv_mixture *mixture,
                                const double *statistics, double share, const efv_rows *subset,
                                uint64_t seed, efv_mixture **next, bool *revived);

/* Makes the mixture with these weights and expectations of T (K x q), which it may change. Each
 * component whose weight is below `least` is revived, using the `labels` of the subset's rows. */
efv_status efv_mixture_refit(efv_context *context, const efv_mixture *model, double *weights,
                             double *t, double least, const efv_rows *subset, const int32_t *labels,
                             uint64_t seed, efv_mixture **next, bool *revived);
