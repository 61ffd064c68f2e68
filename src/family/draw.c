#include "family/draw.h"

#include <pthread.h>

#include "family/family.h"

/* Marsaglia and Tsang's ziggurat covers the right half of exp(-x^2 / 2) with layers of equal area.
 * Layer i reaches out to edges[i], and from heights[i] up to heights[i + 1]. The lowest stands for
 * the tail too. */
enum { LAYERS = 256 };
static const double TAIL = 3.6541528853610088; /* the start that makes the top layer fit */
static double edges[LAYERS + 1], heights[LAYERS + 1];

static void build_ziggurat(void) {
    edges[1] = TAIL;
    heights[1] = exp(-TAIL * TAIL / 2);
    const double area = TAIL * heights[1] + sqrt(M_PI / 2) * erfc(TAIL / M_SQRT2);
    edges[0] = area / heights[1];
    for (size_t i = 2; i < LAYERS; i++) {
        heights[i] = heights[i - 1] + area / edges[i - 1];
        edges[i] = sqrt(-2 * log(heights[i]));
    }
    heights[LAYERS] = 1;
}

static inline double draw_tail(efv_random *random) {
    for (;;) {
        const double beyond = -log(efv_random_uniform(random)) / TAIL;
        if (-2 * log(efv_random_uniform(random)) > beyond * beyond)
            return TAIL + beyond;
    }
}

/* The low bits of one random number pick a layer, and the high bits a signed place in it. */
static inline double draw_normal(efv_random *random) {
    for (;;) {
        const uint64_t bits = efv_random_bits(random), layer = bits % LAYERS;
        const double x = (double)((int64_t)bits >> 11) * 0x1p-52 * edges[layer];
        if (fabs(x) < edges[layer + 1])
            return x;
        if (layer == 0)
            return copysign(draw_tail(random), x);
        const double rise = heights[layer + 1] - heights[layer];
        if (heights[layer] + efv_random_uniform(random) * rise < exp(-x * x / 2))
            return x;
    }
}

void efv_draw_normals(efv_random *random, size_t count, double *values) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, build_ziggurat);
    efv_random copy = *random; /* which can stay in registers */
    for (size_t i = 0; i < count; i++)
        values[i] = draw_normal(&copy);
    *random = copy;
}

double efv_draw_normal(efv_random *random) {
    double value;
    efv_draw_normals(random, 1, &value);
    return value;
}

/* Marsaglia and Tsang's rejection method, which needs a shape of at least 1. The first test accepts
 * most draws without a logarithm. */
double efv_draw_log_gamma(efv_random *random, double shape) {
    const double correction = shape < 1 ? log(efv_random_uniform(random)) / shape : 0;
    const double d = (shape < 1 ? shape + 1 : shape) - 1.0 / 3, step = 1 / sqrt(9 * d);
    for (;;) {
        const double z = efv_draw_normal(random), root = 1 + z * step, square = z * z;
        const double v = root * root * root, u = efv_random_uniform(random);
        if (v > 0 &&
            (u < 1 - 0.0331 * square * square || log(u) < square / 2 + d * (1 - v + log(v))))
            return log(d * v) + correction;
    }
}

/* Hoermann's transformed rejection with a squeeze (PTRS), for a rate of at least 10. */
static double draw_large_count(efv_random *random, double rate) {
    const double b = 0.931 + 2.53 * sqrt(rate), a = 0.02483 * b - 0.059;
    for (;;) {
        const double u = efv_random_uniform(random) - 0.5, v = efv_random_uniform(random);
        const double margin = 0.5 - fabs(u), count = floor((2 * a / margin + b) * u + rate + 0.43);
        if (margin >= 0.07 && v <= 0.9277 - 3.6224 / (b - 2))
            return count;
        const double hat = (1.1239 + 1.1328 / (b - 3.4)) / (a / (margin * margin) + b);
        if (count >= 0 && log(v * hat) <= count * log(rate) - rate - efv_log_gamma(count + 1))
            return count;
    }
}

double efv_draw_poisson(efv_random *random, double rate) {
    /* Here the probabilities would be lost to rounding, and the skew is below 1e-5. */
    if (rate > 1e10)
        return round(rate + sqrt(rate) * efv_draw_normal(random));
    if (rate >= 10)
        return draw_large_count(random, rate);
    const double limit = exp(-rate);
    double product = efv_random_uniform(random), count = 0;
    while (product > limit) {
        product *= efv_random_uniform(random);
        count++;
    }
    return count;
}

/* The search has no branch on the random target, which no processor could predict. */
size_t efv_draw_index(efv_random *random, const double *cumulative, size_t count) {
    const double target = efv_random_uniform(random) * cumulative[count - 1];
    size_t low = 0;
    for (; count > 1; count -= count / 2)
        low += cumulative[low + count / 2 - 1] < target ? count / 2 : 0;
    return low;
}
