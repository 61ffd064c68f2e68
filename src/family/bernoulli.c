/* Independent bits (Table 1, eq. 11), each 1 with probability p:
 *     T = x,   eta = log(p / (1 - p)),   psi = -log(1 - p),   H: p = t,   L = 1 / sqrt(p - p^2). */
#include "family/family.h"

static double natural(const efv_hyper *hyper, efv_component component, double *eta, double *mean,
                      double *work) {
    double psi = 0;
    for (size_t d = 0; d < hyper->dimension; d++) {
        const double p = component.first[d], log_off = log(1 - p);
        eta[d] = log(p) - log_off;
        mean[d] = p;
        psi -= log_off;
    }
    return -psi;
}

static double clamp(const efv_hyper *hyper, double p) {
    const double least = EFV_MIN(hyper->floor, 0.5);
    return p < least ? least : EFV_MIN(p, 1 - least);
}

static void refit(const efv_hyper *hyper, const double *t, efv_component component, double *work) {
    for (size_t d = 0; d < hyper->dimension; d++)
        component.first[d] = clamp(hyper, t[d]);
}

static void floor_imported(const efv_hyper *hyper, efv_component component) {
    for (size_t d = 0; d < hyper->dimension; d++)
        if (component.first[d] == 0 || component.first[d] == 1)
            component.first[d] = clamp(hyper, component.first[d]);
}

static void sample(const efv_hyper *hyper, efv_component component, efv_random *random, double *x,
                   double *work) {
    for (size_t d = 0; d < hyper->dimension; d++)
        x[d] = efv_random_uniform(random) < component.first[d];
}

static void normalizer(const efv_hyper *hyper, efv_component component, bool block,
                       efv_normalizer out, double *work) {
    for (size_t d = 0; d < hyper->dimension; d++)
        out.scale[d] = 1 / sqrt(component.first[d] * (1 - component.first[d]));
}

/* k-means takes the bits as they are, unscaled. */
static void embed(const efv_hyper *hyper, double *x) {}

/* Section 6.2's random prototype. The noise tells apart components that start from equal rows. */
static void prototype(const efv_hyper *hyper, efv_random *random, double *t) {
    const double mixing = 0.5;
    for (size_t d = 0; d < hyper->dimension; d++)
        t[d] = (1 - mixing) * t[d] + mixing * (0.25 + 0.5 * efv_random_uniform(random));
}

const efv_family efv_bernoulli = {
    .name = "bernoulli",
    .parameters = {"p"},
    .requirement = "probabilities from 0 to 1",
    .lift = EFV_LIFT_LINEAR,
    .binary = true,
    .range = {0, 1, true},
    .support = "zeros and ones",
    .narrowness = 4,
    .natural = natural,
    .refit = refit,
    .floor_imported = floor_imported,
    .sample = sample,
    .normalizer = normalizer,
    .embed = embed,
    .prototype = prototype,
};
