/* Independent Gaussians (Table 1, eq. 11), with mean mu and variance v in each column:
 *     T = (x, x^2),   eta = (mu / v, -1 / (2 v)),   psi = (mu^2 / v + log v) / 2,
 *     H: mu = t1 and v = t2 - t1^2,   L r = (r1 / sqrt v, (r2 - 2 mu r1) / (sqrt 2 v)). */
#include "family/draw.h"
#include "family/family.h"

static void calibrate(efv_hyper *hyper, const efv_moments *moments) {
    for (size_t d = 0; d < hyper->dimension; d++) {
        hyper->origin[d] = moments->mean[d];
        hyper->spread[d] = moments->variance[d];
    }
}

static double natural(const efv_hyper *hyper, efv_component component, double *eta, double *mean,
                      double *work) {
    const size_t dimension = hyper->dimension;
    double psi = 0;
    for (size_t d = 0; d < dimension; d++) {
        const double scale = hyper->scale[d], mu = (component.first[d] - hyper->centre[d]) * scale;
        const double variance = component.second[d] * scale * scale, precision = 1 / variance;
        eta[d] = mu * precision;
        eta[dimension + d] = -precision / 2;
        mean[d] = mu;
        mean[dimension + d] = mu * mu + variance;
        psi += mu * mu * precision + log(component.second[d]);
    }
    return -psi / 2;
}

static void refit(const efv_hyper *hyper, const double *t, efv_component component, double *work) {
    for (size_t d = 0; d < hyper->dimension; d++) {
        const double unit = 1 / hyper->scale[d], offset = t[d] * unit;
        const double resolved = 1e-14 * offset * offset; /* by double precision, so far out */
        const double least =
            fmax(fmax(hyper->floor * hyper->spread[d], hyper->search_floor[d]), resolved);
        const double variance = (t[hyper->dimension + d] - t[d] * t[d]) * unit * unit;
        component.first[d] = hyper->centre[d] + offset;
        component.second[d] = EFV_MAX(variance, least);
    }
}

static double log_h(const efv_hyper *hyper, const double *x, double *work) {
    return -0.5 * log(2 * M_PI) * (double)hyper->dimension;
}

static void sample(const efv_hyper *hyper, efv_component component, efv_random *random, double *x,
                   double *work) {
    efv_draw_normals(random, hyper->dimension, x);
    for (size_t d = 0; d < hyper->dimension; d++)
        x[d] = component.first[d] + sqrt(component.second[d]) * x[d];
}

/* The block form is the classical Fisher vector. The diagonal form depends on the origin, so its
 * cross term undoes the centring. */
static void normalizer(const efv_hyper *hyper, efv_component component, bool block,
                       efv_normalizer out, double *work) {
    for (size_t d = 0; d < hyper->dimension; d++) {
        const double scale = hyper->scale[d], mu = component.first[d], centre = hyper->centre[d];
        const double least = hyper->encoding_floor * hyper->spread[d];
        const double variance = EFV_MAX(component.second[d], least) * scale * scale,
                     deviation = sqrt(variance);
        const double linear = block ? 0 : 2 * mu * scale * deviation;
        out.cross[d] = 2 * scale * (block ? centre - mu : centre);
        out.scale[d] = 1 / deviation;
        out.scale[hyper->dimension + d] =
            1 / (block ? M_SQRT2 * variance : hypot(linear, M_SQRT2 * variance));
    }
}

/* A floor tied to the whole variance would blur tight, distant clusters, so the spread is held to
 * 100 times their pooled variance. That is not done where most rows lie in clusters narrower still,
 * as with bits or rare bins: there the floor is what bounds an unexpected value. */
static bool tighten(efv_hyper *hyper, size_t components, const double *weights, const double *t) {
    const double ratio = 100, least_share = 1e-9;
    bool tightened = false;
    for (size_t d = 0; d < hyper->dimension; d++) {
        const double *first = t + d, *second = first + hyper->dimension;
        const size_t q = hyper->q;
        double pooled = 0, typical = 0;
        for (size_t k = 0; k < components; k++)
            pooled += weights[k] * (second[k * q] - first[k * q] * first[k * q]);
        for (size_t k = 0; k < components; k++)
            typical += weights[k] * (second[k * q] - first[k * q] * first[k * q] > pooled / ratio);
        const double spread = ratio * pooled / (hyper->scale[d] * hyper->scale[d]);
        if (typical > 0.5 && spread < hyper->spread[d] && spread > least_share * hyper->spread[d]) {
            hyper->spread[d] = spread;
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
    .density_floor = 1e-7,
    .real = true,
    .hard = &efv_centroid,
    .range = {-DBL_MAX, DBL_MAX, false},
    .calibrate = calibrate,
    .set_lift = efv_standardising_lift,
    .natural = natural,
    .refit = refit,
    .log_h = log_h,
    .sample = sample,
    .normalizer = normalizer,
    .tighten = tighten,
};
