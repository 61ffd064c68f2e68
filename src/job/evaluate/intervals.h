/* Confidence intervals for which a group, and not an input, is one draw. */
#pragma once

#include "base/memory.h"

/* One input's part in a figure that is a weighted mean, with weights that sum to 1. */
typedef struct efv_term {
    size_t group;
    double weight;
    double residual; /* its value, less the mean of those that it is averaged with */
} efv_term;

/* How far a figure is known. */
typedef struct efv_spread {
    double variance;
    size_t groups; /* on which that estimate rests */
    /* How many independent trials it is worth if groups make no difference, and if all the inputs
     * of a group fare alike. */
    double most_trials, fewest_trials;
} efv_spread;

/* Every term's group is below `group_limit`. */
efv_status efv_spread_of_mean(efv_context *context, const efv_term *terms, size_t count,
                              size_t group_limit, efv_spread *spread);

/* For a figure from 0 to 1. Both ends are NaN with fewer than two groups. */
efv_confidence efv_interval_around(double figure, const efv_spread *spread);
