#include "head/places/highest.h"

#include <math.h>

/* Moves the highest to the front in falling order, and returns how many. The rank is small, so few
 * values get past the first comparison. */
static size_t keep_highest(float *values, size_t count, size_t rank) {
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        const float value = values[i];
        if (isnan(value) || (kept == rank && value <= values[kept - 1]))
            continue;
        size_t at = kept < rank ? kept++ : kept - 1;
        for (; at > 0 && values[at - 1] < value; at--)
            values[at] = values[at - 1];
        values[at] = value;
    }
    return kept;
}

float efv_rank_highest(float *values, size_t count, size_t rank) {
    const size_t kept = keep_highest(values, count, rank);
    return kept ? values[kept - 1] : NAN;
}

float efv_mean_of_highest(float *values, size_t count, size_t rank) {
    const size_t kept = keep_highest(values, count, rank);
    double sum = 0;
    for (size_t i = 0; i < kept; i++)
        sum += values[i];
    return kept ? (float)(sum / (double)kept) : NAN;
}
