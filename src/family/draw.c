#include "family/draw.h"

#include "family/family.h"

/* Box and Muller. */
double efv_draw_normal(efv_random *random) {
    const double radius = sqrt(-2 * log(efv_random_uniform(random)));
    return radius * cos(2 * M_PI * efv_random_uniform(random));
}

/* Marsaglia and Tsang's rejection method, which needs a shape of at least 1. */
double efv_draw_log_gamma(efv_random *random, double shape) {
    const double correction = shape < 1 ? log(efv_random_uniform(random)) / shape : 0;
    const double d = (shape < 1 ? shape + 1 : shape) - 1.0 / 3;
    for (;;) {
        const double z = efv_draw_normal(random), root = 1 + z / sqrt(9 * d);
        const double v = root * root * root;
        if (v > 0 && log(efv_random_uniform(random)) < z * z / 2 + d * (1 - v + log(v)))
            return log(d * v) + correction;
    }
}

/* Counts the arrivals of a unit-rate process before time `rate`. It leaps over many at once, their
 * total wait being a gamma variate, and stops so far short that no leap overshoots in practice. */
double efv_draw_poisson(efv_random *random, double rate) {
    if (rate > 0x1p52)
        return round(rate + sqrt(rate) * efv_draw_normal(random));
    double count = 0;
    while (rate > 128) {
        const double leap = floor(rate - 9 * sqrt(rate));
        count += leap;
        rate -= exp(efv_draw_log_gamma(random, leap));
    }
    const double limit = exp(-rate);
    double product = efv_random_uniform(random);
    while (product > limit) {
        product *= efv_random_uniform(random);
        count++;
    }
    return count;
}

size_t efv_draw_index(efv_random *random, const double *cumulative, size_t count) {
    const double target = efv_random_uniform(random) * cumulative[count - 1];
    size_t low = 0, high = count - 1;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (cumulative[middle] < target)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
