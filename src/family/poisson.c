/* Independent Poisson counts (Table 1, eq. 11):
 *     T = x,   eta = log rate,   psi = rate,   h = 1 / x!,   H: rate = t,   L = 1 / sqrt rate. */
#include "family/draw.h"
#include "family/family.h"

static void calibrate(efv_hyper *hyper, const efv_moments *moments) {
    for (size_t d = 0; d < hyper->dimension; d++) {
        hyper->origin[d] = floor(moments->least[d]);
        hyper->spread[d] = moments->mean[d];
    }
}

/* Large counts would cancel in float32, so x is taken less its minimum, and eta less log mean. */
static void set_lift(efv_hyper *hyper) {
    for (size_t d = 0; d < hyper->dimension; d++) {
        hyper->centre[d] = hyper->origin[d] < FLT_MAX ? (float)hyper->origin[d] : hyper->origin[d];
        hyper->reference[d] = log(hyper->spread[d]);
    }
}

static double natural(const efv_hyper *hyper, efv_component component, double *eta, double *mean,
                      double *work) {
    double constant = 0;
    for (size_t d = 0; d < hyper->dimension; d++) {
        const double rate = component.first[d], log_rate = log(rate);
        eta[d] = log_rate - hyper->reference[d];
        mean[d] = rate - hyper->centre[d];
        constant += hyper->centre[d] * log_rate - rate;
    }
    return constant;
}

static void refit(const efv_hyper *hyper, const double *t, efv_component component, double *work) {
    for (size_t d = 0; d < hyper->dimension; d++)
        component.first[d] = fmax(t[d] + hyper->centre[d], hyper->floor * hyper->spread[d]);
}

static double log_h(const efv_hyper *hyper, const double *x, double *work) {
    double sum = 0;
    for (size_t d = 0; d < hyper->dimension; d++)
        sum -= x[d] > 1 ? efv_log_gamma(x[d] + 1) : 0;
    return sum;
}

static void floor_imported(const efv_hyper *hyper, efv_component component) {
    for (size_t d = 0; d < hyper->dimension; d++)
        if (component.first[d] == 0)
            component.first[d] = hyper->floor * hyper->spread[d];
}

static void sample(const efv_hyper *hyper, efv_component component, efv_random *random, double *x,
                   double *work) {
    for (size_t d = 0; d < hyper->dimension; d++)
        x[d] = efv_draw_poisson(random, component.first[d]);
}

static void normalizer(const efv_hyper *hyper, efv_component component, bool block,
                       efv_normalizer out, double *work) {
    for (size_t d = 0; d < hyper->dimension; d++)
        out.scale[d] = 1 / sqrt(component.first[d]);
}

/* Anscombe's root has nearly the same variance under every rate. */
static void embed(const efv_hyper *hyper, double *x) {
    for (size_t d = 0; d < hyper->dimension; d++)
        x[d] = sqrt(x[d] + 0.375) - sqrt(hyper->spread[d]);
}

/* Counts have a natural unit, so the floor need never be far above a thousandth of it. */
static bool tighten(efv_hyper *hyper, size_t components, const double *weights, const double *t) {
    bool tightened = false;
    for (size_t d = 0; d < hyper->dimension; d++)
        tightened |= efv_tighten_mean(hyper, components, weights, t, d, 1);
    return tightened;
}

const efv_family efv_poisson = {
    .name = "poisson",
    .parameters = {"rate"},
    .requirement = "finite rates that are not negative",
    .lift = EFV_LIFT_LINEAR,
    .range = {0, DBL_MAX, true},
    .support = "counts (0, 1, 2, ...)",
    .narrowness = 2,
    .calibrate = calibrate,
    .set_lift = set_lift,
    .natural = natural,
    .refit = refit,
    .log_h = log_h,
    .floor_imported = floor_imported,
    .sample = sample,
    .normalizer = normalizer,
    .embed = embed,
    .tighten = tighten,
};
