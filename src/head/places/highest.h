/* The few highest of many scores. */
#pragma once

#include <stddef.h>

/* The `rank`-th highest value, from 1, and the mean of those up to it. Both overwrite the values
 * and pass over NaN. With fewer than `rank` they take what there is, and with none they give NaN.
 */
float efv_rank_highest(float *values, size_t count, size_t rank);
float efv_mean_of_highest(float *values, size_t count, size_t rank);
