/* Independent bits: T = x, with parameter p. */
#include "family/family.h"

static void calibrate(efv_frame *frame, const efv_moments *moments) {
    (void)moments;
    for (size_t d = 0; d < frame->dimension; d++)
        frame->spread[d] = 1;
}

static double natural(const efv_frame *frame, efv_component component, double *eta, double *mean,
                      double *work) {
    (void)work;
    double psi = 0;
    for (size_t d = 0; d < frame->dimension; d++) {
        const double p = component.first[d], log_off = log(1 - p);
        eta[d] = log(p) - log_off;
        mean[d] = p;
        psi -= log_off;
    }
    return -psi;
}

static double clamp(const efv_frame *frame, double p) {
    const double least = EFV_MIN(frame->floor, 0.5);
    return p < least ? least : EFV_MIN(p, 1 - least);
}

static void refit(const efv_frame *frame, const double *t, efv_component component, double *work) {
    (void)work;
    for (size_t d = 0; d < frame->dimension; d++)
        component.first[d] = clamp(frame, t[d]);
}

static void rescue(const efv_frame *frame, efv_component component) {
    for (size_t d = 0; d < frame->dimension; d++)
        if (component.first[d] == 0 || component.first[d] == 1)
            component.first[d] = clamp(frame, component.first[d]);
}

static void sample(const efv_frame *frame, efv_component component, efv_random *random, double *x,
                   double *work) {
    (void)work;
    for (size_t d = 0; d < frame->dimension; d++)
        x[d] = efv_random_uniform(random) < component.first[d];
}

static void normalizer(const efv_frame *frame, efv_component component, bool block,
                       efv_normalizer out, double *work) {
    (void)block, (void)work;
    for (size_t d = 0; d < frame->dimension; d++)
        out.scale[d] = 1 / sqrt(component.first[d] * (1 - component.first[d]));
}

/* All bits weigh the same. */
static void embed(const efv_frame *frame, double *x) { (void)frame, (void)x; }

/* Section 6.2's random prototype. The noise tells apart components that start from equal rows. */
static void prototype(const efv_frame *frame, efv_random *random, double *t) {
    const double mixing = 0.5;
    for (size_t d = 0; d < frame->dimension; d++)
        t[d] = (1 - mixing) * t[d] + mixing * (0.25 + 0.5 * efv_random_uniform(random));
}

const efv_family efv_bernoulli = {
    .name = "bernoulli",
    .parameters = {"p"},
    .requirement = "probabilities from 0 to 1",
    .lift = EFV_LIFT_LINEAR,
    .floor = 1e-3,
    .binary = true,
    .range = {0, 1, true},
    .support = "zeros and ones",
    .calibrate = calibrate,
    .natural = natural,
    .refit = refit,
    .moments = efv_first_is_mean,
    .rescue = rescue,
    .sample = sample,
    .normalizer = normalizer,
    .embed = embed,
    .prototype = prototype,
};
