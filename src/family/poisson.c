/* Independent counts: T = x, with parameter rate. */
#include "family/draw.h"
#include "family/family.h"

static void calibrate(efv_frame *frame, const efv_moments *moments) {
    for (size_t d = 0; d < frame->dimension; d++) {
        frame->origin[d] = floor(moments->least[d]);
        frame->spread[d] = moments->mean[d];
    }
}

/* Large counts differ little for their size, so both x and log rate are taken from a base. */
static void place(efv_frame *frame) {
    for (size_t d = 0; d < frame->dimension; d++) {
        frame->centre[d] = frame->origin[d] < FLT_MAX ? (float)frame->origin[d] : frame->origin[d];
        frame->reference[d] = log(frame->spread[d]);
    }
}

static double natural(const efv_frame *frame, efv_component component, double *eta, double *mean,
                      double *work) {
    (void)work;
    double constant = 0;
    for (size_t d = 0; d < frame->dimension; d++) {
        const double rate = component.first[d], log_rate = log(rate);
        eta[d] = log_rate - frame->reference[d];
        mean[d] = rate - frame->centre[d];
        constant += frame->centre[d] * log_rate - rate;
    }
    return constant;
}

static void refit(const efv_frame *frame, const double *t, efv_component component, double *work) {
    (void)work;
    for (size_t d = 0; d < frame->dimension; d++)
        component.first[d] = fmax(t[d] + frame->centre[d], frame->floor * frame->spread[d]);
}

static double log_h(const efv_frame *frame, const double *x, double *work) {
    (void)work;
    double sum = 0;
    for (size_t d = 0; d < frame->dimension; d++)
        sum -= x[d] > 1 ? efv_log_gamma(x[d] + 1) : 0;
    return sum;
}

static void rescue(const efv_frame *frame, efv_component component) {
    for (size_t d = 0; d < frame->dimension; d++)
        if (component.first[d] == 0)
            component.first[d] = frame->floor * frame->spread[d];
}

static void sample(const efv_frame *frame, efv_component component, efv_random *random, double *x,
                   double *work) {
    (void)work;
    for (size_t d = 0; d < frame->dimension; d++)
        x[d] = efv_draw_poisson(random, component.first[d]);
}

static void normalizer(const efv_frame *frame, efv_component component, bool block,
                       efv_normalizer out, double *work) {
    (void)block, (void)work;
    for (size_t d = 0; d < frame->dimension; d++)
        out.scale[d] = 1 / sqrt(component.first[d]);
}

/* Anscombe's root has nearly the same variance under every rate. */
static void embed(const efv_frame *frame, double *x) {
    for (size_t d = 0; d < frame->dimension; d++)
        x[d] = sqrt(x[d] + 0.375) - sqrt(frame->spread[d]);
}

/* Counts have a natural unit, so the floor need never be far above a thousandth of it. */
static bool tighten(efv_frame *frame, size_t components, const double *weights, const double *t) {
    bool tightened = false;
    for (size_t d = 0; d < frame->dimension; d++)
        tightened |= efv_tighten_mean(frame, components, weights, t, d, 1);
    return tightened;
}

const efv_family efv_poisson = {
    .name = "poisson",
    .parameters = {"rate"},
    .requirement = "finite rates that are not negative",
    .lift = EFV_LIFT_LINEAR,
    .floor = 1e-3,
    .range = {0, DBL_MAX, true},
    .support = "counts (0, 1, 2, ...)",
    .calibrate = calibrate,
    .place = place,
    .natural = natural,
    .refit = refit,
    .log_h = log_h,
    .moments = efv_first_is_mean,
    .rescue = rescue,
    .sample = sample,
    .normalizer = normalizer,
    .embed = embed,
    .tighten = tighten,
};
