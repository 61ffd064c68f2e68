/* Independent exponentials (Table 1, eq. 11):
 *     T = x,   eta = -rate,   psi = -log rate,   H: rate = 1 / t,   L = rate. */
#include "family/family.h"

static void calibrate(efv_hyper *hyper, const efv_moments *moments) {
    memcpy(hyper->origin, moments->least, hyper->dimension * sizeof *hyper->origin);
    memcpy(hyper->spread, moments->mean, hyper->dimension * sizeof *hyper->spread);
}

static void set_lift(efv_hyper *hyper) {
    for (size_t d = 0; d < hyper->dimension; d++)
        hyper->scale[d] = efv_unit_scale(hyper->spread[d]);
}

static double natural(const efv_hyper *hyper, efv_component component, double *eta, double *mean,
                      double *work) {
    double psi = 0;
    for (size_t d = 0; d < hyper->dimension; d++) {
        eta[d] = -component.first[d] / hyper->scale[d];
        mean[d] = -1 / eta[d];
        psi -= log(component.first[d]);
    }
    return -psi;
}

static void refit(const efv_hyper *hyper, const double *t, efv_component component, double *work) {
    for (size_t d = 0; d < hyper->dimension; d++)
        component.first[d] = 1 / fmax(t[d] / hyper->scale[d], hyper->floor * hyper->spread[d]);
}

static double mean_of(const efv_hyper *hyper, efv_component component, size_t d) {
    return 1 / component.first[d];
}

static void sample(const efv_hyper *hyper, efv_component component, efv_random *random, double *x,
                   double *work) {
    for (size_t d = 0; d < hyper->dimension; d++)
        x[d] = -log(efv_random_uniform(random)) / component.first[d];
}

static void normalizer(const efv_hyper *hyper, efv_component component, bool block,
                       efv_normalizer out, double *work) {
    for (size_t d = 0; d < hyper->dimension; d++)
        out.scale[d] = component.first[d] / hyper->scale[d];
}

/* A logarithm has the same variance under every rate; the offset cuts its long tail near zero. */
static void embed(const efv_hyper *hyper, double *x) {
    for (size_t d = 0; d < hyper->dimension; d++) {
        const double least = hyper->origin[d] / hyper->spread[d];
        x[d] = log(x[d] / hyper->spread[d] + (least > 0 ? fmin(100 * least, 0.01) : 0.01));
    }
}

/* In a column with zeros, a small mean is mostly those, and the floor has to stay. */
static bool tighten(efv_hyper *hyper, size_t components, const double *weights, const double *t) {
    bool tightened = false;
    for (size_t d = 0; d < hyper->dimension; d++)
        if (hyper->origin[d] > 0)
            tightened |=
                efv_tighten_mean(hyper, components, weights, t, d, 1e-9 * hyper->spread[d]);
    return tightened;
}

const efv_family efv_exponential = {
    .name = "exponential",
    .parameters = {"rate"},
    .requirement = "finite rates above zero",
    .lift = EFV_LIFT_LINEAR,
    .range = {0, DBL_MAX, false},
    .support = "numbers that are not negative",
    .narrowness = 1,
    .calibrate = calibrate,
    .set_lift = set_lift,
    .natural = natural,
    .refit = refit,
    .mean = mean_of,
    .sample = sample,
    .normalizer = normalizer,
    .embed = embed,
    .tighten = tighten,
};
