#include "head/tail.h"

#include <math.h>

#include "base/common.h"

enum { FEWEST_IN_TAIL = 5 };

size_t efv_tail_count(size_t count) {
    return EFV_MIN(EFV_MAX(count / 10, (size_t)FEWEST_IN_TAIL), count - 1);
}

/* The maximum-likelihood scale of an exponential tail: the mean excess over where it starts. */
static double tail_scale(const float *sorted, size_t count) {
    const size_t in_tail = efv_tail_count(count);
    const size_t start = count - 1 - in_tail;
    double scale = 0;
    for (size_t i = start + 1; i < count; i++)
        scale += ((double)sorted[i] - sorted[start]) / (double)in_tail;
    return scale;
}

double efv_tail_share(const float *sorted, size_t count, double value) {
    const double each = 1 / (double)(count + 1), excess = value - sorted[count - 1];
    if (isnan(value))
        return 0;
    if (excess > 0)
        return each * exp(-excess / tail_scale(sorted, count));
    size_t lower = 0; /* how many values are */
    for (size_t end = count; lower < end;) {
        const size_t middle = (lower + end) / 2;
        if (sorted[middle] < value)
            lower = middle + 1;
        else
            end = middle;
    }
    if (lower == 0)
        return 1;
    const double between = (sorted[lower] - value) / ((double)sorted[lower] - sorted[lower - 1]);
    return each * ((double)(count - lower) + between);
}
