/* Independent exponentials: T = x, with parameter rate. */
#include "family/family.h"

static void calibrate(efv_frame *frame, const efv_moments *moments) {
    memcpy(frame->origin, moments->least, frame->dimension * sizeof *frame->origin);
    memcpy(frame->spread, moments->mean, frame->dimension * sizeof *frame->spread);
}

static void place(efv_frame *frame) {
    for (size_t d = 0; d < frame->dimension; d++)
        frame->scale[d] = efv_unit_scale(frame->spread[d]);
}

static double natural(const efv_frame *frame, efv_component component, double *eta, double *mean,
                      double *work) {
    (void)work;
    double psi = 0;
    for (size_t d = 0; d < frame->dimension; d++) {
        eta[d] = -component.first[d] / frame->scale[d];
        mean[d] = -1 / eta[d];
        psi -= log(component.first[d]);
    }
    return -psi;
}

static void refit(const efv_frame *frame, const double *t, efv_component component, double *work) {
    (void)work;
    for (size_t d = 0; d < frame->dimension; d++)
        component.first[d] = 1 / fmax(t[d] / frame->scale[d], frame->floor * frame->spread[d]);
}

static void moments(const efv_frame *frame, efv_component component, double *mean,
                    double *variance) {
    (void)variance;
    for (size_t d = 0; d < frame->dimension; d++)
        mean[d] = 1 / component.first[d];
}

static void sample(const efv_frame *frame, efv_component component, efv_random *random, double *x,
                   double *work) {
    (void)work;
    for (size_t d = 0; d < frame->dimension; d++)
        x[d] = -log(efv_random_uniform(random)) / component.first[d];
}

static void normalizer(const efv_frame *frame, efv_component component, bool block,
                       efv_normalizer out, double *work) {
    (void)block, (void)work;
    for (size_t d = 0; d < frame->dimension; d++)
        out.scale[d] = component.first[d] / frame->scale[d];
}

/* A logarithm has the same variance under every rate; the offset cuts its long tail near zero. */
static void embed(const efv_frame *frame, double *x) {
    for (size_t d = 0; d < frame->dimension; d++) {
        const double least = frame->origin[d] / frame->spread[d];
        x[d] = log(x[d] / frame->spread[d] + (least > 0 ? fmin(100 * least, 0.01) : 0.01));
    }
}

/* In a column with zeros, a small mean is mostly those, and the floor has to stay. */
static bool tighten(efv_frame *frame, size_t components, const double *weights, const double *t) {
    bool tightened = false;
    for (size_t d = 0; d < frame->dimension; d++)
        if (frame->origin[d] > 0)
            tightened |=
                efv_tighten_mean(frame, components, weights, t, d, 1e-9 * frame->spread[d]);
    return tightened;
}

const efv_family efv_exponential = {
    .name = "exponential",
    .parameters = {"rate"},
    .requirement = "finite rates above zero",
    .lift = EFV_LIFT_LINEAR,
    .floor = 1e-3,
    .range = {0, DBL_MAX, false},
    .support = "numbers that are not negative",
    .calibrate = calibrate,
    .place = place,
    .natural = natural,
    .refit = refit,
    .moments = moments,
    .sample = sample,
    .normalizer = normalizer,
    .embed = embed,
    .tighten = tighten,
};
