/* Gaussians (eq. 8) with one known variance v, the spread. With hard assignment, EM is k-means:
 *     T = x,   eta = mu / v,   psi = mu^2 / (2 v),   H: mu = t,   L = 1 / sqrt v. */
#include "family/family.h"

/* Distances are Euclidean, unless a few columns would drown the rest. Imported centres, marked by
 * `selective`, were found by someone else's Euclidean k-means. */
static void calibrate(efv_hyper *hyper, const efv_moments *moments) {
    const double widest_ratio = 1e4;
    double total = 0, largest = 0;
    size_t varying = 0, drowned = 0;
    for (size_t d = 0; d < hyper->dimension; d++) {
        total += moments->variance[d];
        largest = fmax(largest, moments->variance[d]);
    }
    for (size_t d = 0; d < hyper->dimension; d++) {
        varying += moments->variance[d] > 0;
        drowned += moments->variance[d] > 0 && moments->variance[d] < largest / widest_ratio;
    }
    const bool euclidean = hyper->selective != 0 || 2 * drowned < varying;
    for (size_t d = 0; d < hyper->dimension; d++) {
        hyper->origin[d] = moments->mean[d];
        hyper->spread[d] = euclidean ? total / (double)hyper->dimension : moments->variance[d];
    }
}

static double lifted_variance(const efv_hyper *hyper, size_t d) {
    return hyper->spread[d] * hyper->scale[d] * hyper->scale[d];
}

static double natural(const efv_hyper *hyper, efv_component component, double *eta, double *mean,
                      double *work) {
    double psi = 0;
    for (size_t d = 0; d < hyper->dimension; d++) {
        mean[d] = (component.first[d] - hyper->centre[d]) * hyper->scale[d];
        eta[d] = mean[d] / lifted_variance(hyper, d);
        psi += mean[d] * eta[d];
    }
    return -psi / 2;
}

static void refit(const efv_hyper *hyper, const double *t, efv_component component, double *work) {
    for (size_t d = 0; d < hyper->dimension; d++)
        component.first[d] = hyper->centre[d] + t[d] / hyper->scale[d];
}

static double log_h(const efv_hyper *hyper, const double *x, double *work) {
    double sum = 0;
    for (size_t d = 0; d < hyper->dimension; d++) {
        const double offset = x[d] - hyper->centre[d];
        sum += offset * offset / hyper->spread[d] + log(2 * M_PI * hyper->spread[d]);
    }
    return -sum / 2;
}

static void sample(const efv_hyper *hyper, efv_component component, efv_random *random, double *x,
                   double *work) {
    efv_gaussian.sample(hyper, (efv_component){component.first, hyper->spread}, random, x, work);
}

static void normalizer(const efv_hyper *hyper, efv_component component, bool block,
                       efv_normalizer out, double *work) {
    for (size_t d = 0; d < hyper->dimension; d++)
        out.scale[d] = 1 / sqrt(lifted_variance(hyper, d));
}

const efv_family efv_centroid = {
    .name = "gaussian",
    .parameters = {"mean"},
    .requirement = "finite means",
    .lift = EFV_LIFT_LINEAR,
    .real = true,
    .metric = true,
    .range = {-DBL_MAX, DBL_MAX, false},
    .calibrate = calibrate,
    .set_lift = efv_standardising_lift,
    .natural = natural,
    .refit = refit,
    .log_h = log_h,
    .sample = sample,
    .normalizer = normalizer,
};
