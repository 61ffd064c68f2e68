/* Independent Gaussians: T = (x, x^2), with parameters mean and variance. */
#include "family/draw.h"
#include "family/family.h"

static void calibrate(efv_frame *frame, const efv_moments *moments) {
    for (size_t d = 0; d < frame->dimension; d++) {
        frame->origin[d] = moments->mean[d];
        frame->spread[d] = moments->variance[d];
    }
}

static double natural(const efv_frame *frame, efv_component component, double *eta, double *mean,
                      double *work) {
    (void)work;
    const size_t dimension = frame->dimension;
    double psi = 0;
    for (size_t d = 0; d < dimension; d++) {
        const double scale = frame->scale[d], mu = (component.first[d] - frame->centre[d]) * scale;
        const double variance = component.second[d] * scale * scale, precision = 1 / variance;
        eta[d] = mu * precision;
        eta[dimension + d] = -precision / 2;
        mean[d] = mu;
        mean[dimension + d] = mu * mu + variance;
        psi += mu * mu * precision + log(component.second[d]);
    }
    return -psi / 2;
}

static void refit(const efv_frame *frame, const double *t, efv_component component, double *work) {
    (void)work;
    for (size_t d = 0; d < frame->dimension; d++) {
        const double unit = 1 / frame->scale[d], least = frame->floor * frame->spread[d];
        const double variance = (t[frame->dimension + d] - t[d] * t[d]) * unit * unit;
        component.first[d] = frame->centre[d] + t[d] * unit;
        component.second[d] = EFV_MAX(variance, least);
    }
}

static double log_h(const efv_frame *frame, const double *x, double *work) {
    (void)x, (void)work;
    return -0.5 * log(2 * M_PI) * (double)frame->dimension;
}

static void sample(const efv_frame *frame, efv_component component, efv_random *random, double *x,
                   double *work) {
    (void)work;
    for (size_t d = 0; d < frame->dimension; d++)
        x[d] = component.first[d] + sqrt(component.second[d]) * efv_draw_normal(random);
}

/* The block form is the classical Fisher vector. The diagonal form depends on the origin, so its
 * cross term undoes the centring. */
static void normalizer(const efv_frame *frame, efv_component component, bool block,
                       efv_normalizer out, double *work) {
    (void)work;
    for (size_t d = 0; d < frame->dimension; d++) {
        const double scale = frame->scale[d], mu = component.first[d], centre = frame->centre[d];
        const double variance = component.second[d] * scale * scale, deviation = sqrt(variance);
        const double linear = block ? 0 : 2 * mu * scale * deviation;
        out.cross[d] = 2 * scale * (block ? centre - mu : centre);
        out.scale[d] = 1 / deviation;
        out.scale[frame->dimension + d] =
            1 / (block ? M_SQRT2 * variance : hypot(linear, M_SQRT2 * variance));
    }
}

/* A floor tied to the whole variance would blur tight, distant clusters, so the spread is held to
 * 100 times their pooled variance. That is not done where most rows lie in clusters narrower still,
 * as with bits or rare bins: there the floor is what bounds an unexpected value. */
static bool tighten(efv_frame *frame, size_t components, const double *weights, const double *t) {
    const double ratio = 100, least_share = 1e-9;
    bool tightened = false;
    for (size_t d = 0; d < frame->dimension; d++) {
        const double *first = t + d, *second = first + frame->dimension;
        const size_t q = frame->q;
        double pooled = 0, typical = 0;
        for (size_t k = 0; k < components; k++)
            pooled += weights[k] * (second[k * q] - first[k * q] * first[k * q]);
        for (size_t k = 0; k < components; k++)
            typical += weights[k] * (second[k * q] - first[k * q] * first[k * q] > pooled / ratio);
        const double spread = ratio * pooled / (frame->scale[d] * frame->scale[d]);
        if (typical > 0.5 && spread < frame->spread[d] && spread > least_share * frame->spread[d]) {
            frame->spread[d] = spread;
            tightened = true;
        }
    }
    return tightened;
}

const efv_family efv_gaussian = {
    .name = "gaussian",
    .parameters = {"mean", "var"},
    .requirement = "finite means and variances above zero",
    .lift = EFV_LIFT_QUADRATIC,
    .floor = 1e-3,
    .real = true,
    .hard = &efv_centroid,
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
    .tighten = tighten,
};
