/* Gaussians whose variance is the frame's spread: T = x. Under hard assignment, EM is k-means. */
#include "family/family.h"

/* Distances are Euclidean, unless a few columns would drown the rest. Imported centres, whose frame
 * is selective, were found by someone else's Euclidean k-means. */
static void calibrate(efv_frame *frame, const efv_moments *moments) {
    const double widest_ratio = 1e4;
    double total = 0, largest = 0;
    size_t varying = 0, drowned = 0;
    for (size_t d = 0; d < frame->dimension; d++) {
        total += moments->variance[d];
        largest = fmax(largest, moments->variance[d]);
    }
    for (size_t d = 0; d < frame->dimension; d++) {
        varying += moments->variance[d] > 0;
        drowned += moments->variance[d] > 0 && moments->variance[d] < largest / widest_ratio;
    }
    const bool euclidean = frame->selective != 0 || 2 * drowned < varying;
    for (size_t d = 0; d < frame->dimension; d++) {
        frame->origin[d] = moments->mean[d];
        frame->spread[d] = euclidean ? total / (double)frame->dimension : moments->variance[d];
    }
}

static double lifted_variance(const efv_frame *frame, size_t d) {
    return frame->spread[d] * frame->scale[d] * frame->scale[d];
}

static double natural(const efv_frame *frame, efv_component component, double *eta, double *mean,
                      double *work) {
    (void)work;
    double psi = 0;
    for (size_t d = 0; d < frame->dimension; d++) {
        mean[d] = (component.first[d] - frame->centre[d]) * frame->scale[d];
        eta[d] = mean[d] / lifted_variance(frame, d);
        psi += mean[d] * eta[d];
    }
    return -psi / 2;
}

static void refit(const efv_frame *frame, const double *t, efv_component component, double *work) {
    (void)work;
    for (size_t d = 0; d < frame->dimension; d++)
        component.first[d] = frame->centre[d] + t[d] / frame->scale[d];
}

static double log_h(const efv_frame *frame, const double *x, double *work) {
    (void)work;
    double sum = 0;
    for (size_t d = 0; d < frame->dimension; d++) {
        const double offset = x[d] - frame->centre[d];
        sum += offset * offset / frame->spread[d] + log(2 * M_PI * frame->spread[d]);
    }
    return -sum / 2;
}

static void sample(const efv_frame *frame, efv_component component, efv_random *random, double *x,
                   double *work) {
    efv_gaussian.sample(frame, (efv_component){component.first, frame->spread}, random, x, work);
}

static void normalizer(const efv_frame *frame, efv_component component, bool block,
                       efv_normalizer out, double *work) {
    (void)component, (void)block, (void)work;
    for (size_t d = 0; d < frame->dimension; d++)
        out.scale[d] = 1 / sqrt(lifted_variance(frame, d));
}

const efv_family efv_centroid = {
    .name = "gaussian",
    .parameters = {"mean"},
    .requirement = "finite means",
    .lift = EFV_LIFT_LINEAR,
    .floor = 1e-3,
    .real = true,
    .metric = true,
    .range = {-DBL_MAX, DBL_MAX, false},
    .support = "finite numbers",
    .calibrate = calibrate,
    .place = efv_place_real,
    .natural = natural,
    .refit = refit,
    .log_h = log_h,
    .moments = efv_first_is_mean,
    .sample = sample,
    .normalizer = normalizer,
};
