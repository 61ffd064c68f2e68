/* Making a mixture: its memory, its frame, and what the pass needs. */
#include "base/limits.h"
#include "base/parallel.h"
#include "mixture/internal.h"

efv_status efv_family_for(efv_context *context, const efv_mixture_settings *settings,
                          const efv_family **family) {
    const efv_family *listed = efv_family_at(settings->family);
    if (!listed)
        return EFV_FAIL(context, EFV_ERROR_USAGE, "there is no family number %zu",
                        settings->family);
    *family = settings->hard && listed->hard ? listed->hard : listed;
    return EFV_OK;
}

typedef struct visit_job {
    efv_visitor *visit;
    void *job;
    size_t count, chunk, dimension;
} visit_job;

static efv_status visit_chunk(efv_context *context, size_t index, void *argument) {
    const visit_job *job = argument;
    double *work;
    EFV_SCRATCH(context, work, 2 * efv_work_length(job->dimension));
    for (size_t i = index * job->chunk; i < EFV_MIN((index + 1) * job->chunk, job->count); i++)
        job->visit(job->job, i, work);
    return EFV_OK;
}

efv_status efv_visit(efv_context *context, size_t count, size_t cost, size_t dimension,
                     efv_visitor *visit, void *job) {
    const size_t worth_a_thread = 1 << 15;
    visit_job visits = {visit, job, count, efv_divide_up(worth_a_thread, cost), dimension};
    return efv_parallel_for(context, efv_divide_up(count, visits.chunk), visit_chunk, &visits);
}

static double *take(double **next, size_t count) { return (*next += count) - count; }

/* Takes only the numbers from `frame`. */
static efv_status allocate(efv_context *context, const efv_family *family, const efv_frame *frame,
                           size_t components, bool hard, efv_mixture **made) {
    const size_t parameters = components * efv_parameter_length(frame), q = frame->q;
    const size_t shared = 2 * frame->variables + 2 * frame->dimension + q;
    const size_t values =
        shared + 2 * components * (1 + q) + (family->parameters[1] ? 2 : 1) * parameters;
    efv_mixture *mixture;
    EFV_ASSIGN(mixture, efv_allocate(context, sizeof *mixture + values * sizeof(double), false));
    *mixture =
        (efv_mixture){.family = family, .frame = *frame, .components = components, .hard = hard};
    double *next = memset(mixture->values, 0, shared * sizeof(double));
    mixture->frame.origin = take(&next, frame->variables);
    mixture->frame.spread = take(&next, frame->variables);
    mixture->frame.centre = take(&next, frame->dimension);
    mixture->frame.scale = take(&next, frame->dimension);
    mixture->frame.reference = take(&next, q);
    mixture->weights = take(&next, components);
    mixture->bias = take(&next, components);
    mixture->eta = take(&next, components * q);
    mixture->expected = take(&next, components * q);
    for (size_t i = 0; i < 2 && family->parameters[i]; i++)
        mixture->parameters[i] = take(&next, parameters);
    efv_mixture_list_arrays(mixture);
    *made = mixture;
    return EFV_OK;
}

void efv_mixture_free(efv_mixture *mixture) {
    if (mixture)
        efv_pass_free(mixture->pass);
    free(mixture);
}

static double or_default(double value, double fallback) { return isnan(value) ? fallback : value; }

efv_status efv_mixture_blank(efv_context *context, const efv_mixture_settings *settings,
                             size_t dimension, size_t side, efv_mixture **mixture) {
    const efv_family *family;
    EFV_TRY(efv_family_for(context, settings, &family));
    const size_t components = settings->components;
    if (components < 1 || components > EFV_MAX_COMPONENTS)
        return EFV_FAIL(context, EFV_ERROR_INPUT, "a mixture has 1 to %d components, not %zu",
                        EFV_MAX_COMPONENTS, components);
    if (dimension < 1 || dimension > EFV_MAX_DIMENSION)
        return EFV_FAIL(context, EFV_ERROR_INPUT, "a descriptor has 1 to %d entries, not %zu",
                        EFV_MAX_DIMENSION, dimension);
    if (family->matrix && efv_triangle_index(side, side, side) != dimension)
        return EFV_FAIL(context, EFV_ERROR_INPUT, "the %s family needs symmetric matrices",
                        family->name);
    const double least_floor = 1e-15; /* even a floor of zero must leave a variance, and 1 - p */
    const double floor = or_default(settings->floor, family->floor);
    const efv_frame frame = {
        .dimension = dimension,
        .side = family->matrix ? side : 0,
        .variables = family->matrix ? side : dimension,
        .q = efv_lift_length(&(efv_lift){.kind = family->lift, .dimension = dimension}),
        .floor = floor >= 0 ? fmax(floor, least_floor) : floor,
        .smoothing = or_default(settings->smoothing, family->smoothing),
        .concentration = or_default(settings->concentration, 1e4),
        .degrees = settings->degrees};
    if (components * (1 + frame.q) > EFV_MAX_VECTOR)
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "%zu components of %zu statistics pass the limit of %d; use fewer",
                        components, frame.q, EFV_MAX_VECTOR);
    return allocate(context, family, &frame, components, settings->hard, mixture);
}

efv_status efv_mixture_like(efv_context *context, const efv_mixture *model, efv_mixture **mixture) {
    EFV_TRY(
        allocate(context, model->family, &model->frame, model->components, model->hard, mixture));
    memcpy((*mixture)->values, model->values,
           (size_t)(model->weights - model->values) * sizeof(double));
    return EFV_OK;
}

efv_status efv_frame_check(efv_context *context, const efv_mixture *mixture, efv_status failure) {
    const efv_frame *frame = &mixture->frame;
    if (!(frame->floor > 0 && isfinite(frame->floor)))
        return EFV_FAIL(context, failure, "the floor must be above zero, not %g", frame->floor);
    if (!(frame->smoothing >= 0 && frame->smoothing < (mixture->family->smooth ? 1 : INFINITY)))
        return EFV_FAIL(context, failure,
                        "the smoothing must be at least 0 and, for proportions, below 1, not %g",
                        frame->smoothing);
    if (!(frame->concentration > 0 && frame->concentration <= 1e12))
        return EFV_FAIL(context, failure,
                        "the concentration must be above zero and at most 1e12, not %g",
                        frame->concentration);
    if (frame->side && (frame->degrees <= (double)frame->side - 1 || frame->degrees > 1e12))
        return EFV_FAIL(context, failure,
                        "the degrees of freedom n must be above %zu for %zu x %zu matrices, and at "
                        "most 1e12, not %g",
                        frame->side - 1, frame->side, frame->side, frame->degrees);
    return EFV_OK;
}

efv_status efv_frame_place(efv_context *context, efv_mixture *mixture) {
    efv_frame *frame = &mixture->frame;
    for (size_t v = 0; v < frame->variables; v++)
        if (!isfinite(frame->origin[v]) || !(frame->spread[v] > 1e-290 && frame->spread[v] < 1e290))
            return EFV_FAIL(context, EFV_ERROR_INPUT,
                            "the values of column %zu are too large or too small for double "
                            "precision; change their units",
                            v);
    for (size_t d = 0; d < frame->dimension; d++)
        frame->scale[d] = 1;
    if (mixture->family->place)
        mixture->family->place(frame);
    return EFV_OK;
}

efv_status efv_frame_calibrate(efv_context *context, efv_mixture *mixture,
                               const efv_moments *moments) {
    EFV_SCOPE(context);
    efv_frame *frame = &mixture->frame;
    mixture->family->calibrate(frame, moments);

    /* A constant column borrows its spread from the others. */
    double *spreads;
    EFV_SCRATCH(context, spreads, frame->variables);
    size_t varying = 0;
    for (size_t v = 0; v < frame->variables; v++)
        if (frame->spread[v] > 0)
            spreads[varying++] = frame->spread[v];
    const double borrowed = varying ? 0.01 * efv_median(spreads, varying) : 1;
    for (size_t v = 0; v < frame->variables; v++)
        if (frame->spread[v] <= 0)
            frame->spread[v] = borrowed;
    return efv_frame_place(context, mixture);
}

static void derive_component(void *job, size_t k, double *work) {
    efv_mixture *mixture = job;
    const size_t q = mixture->frame.q;
    double *eta = mixture->eta + k * q, *expected = mixture->expected + k * q;
    double bias = mixture->family->natural(&mixture->frame, efv_component_of(mixture, k), eta,
                                           expected, work);
    for (size_t j = 0; j < q && isfinite(bias); j++)
        if (!isfinite(eta[j]) || !isfinite(expected[j]))
            bias = NAN;
    /* As in k-means, a hard assignment does not favour large clusters. */
    mixture->bias[k] = mixture->hard ? bias : bias + log(mixture->weights[k]);
}

static bool all_equal(const double *values, size_t count, double value) {
    size_t i = 0;
    while (i < count && values[i] == value)
        i++;
    return i == count;
}

efv_status efv_refuse_component(efv_context *context, const efv_mixture *mixture, size_t k) {
    return EFV_FAIL(
        context, EFV_ERROR_INPUT, "component %zu has a bad \"%s\"%s%s%s: the %s family needs %s", k,
        mixture->family->parameters[0], mixture->parameters[1] ? " or \"" : "",
        mixture->parameters[1] ? mixture->family->parameters[1] : "",
        mixture->parameters[1] ? "\"" : "", mixture->family->name, mixture->family->requirement);
}

efv_status efv_mixture_complete(efv_context *context, efv_mixture *mixture) {
    const efv_frame *frame = &mixture->frame;
    const size_t components = mixture->components, dimension = frame->dimension;
    EFV_TRY(efv_visit(context, components, frame->q, dimension, derive_component, mixture));
    for (size_t k = 0; k < components; k++)
        if (!isfinite(mixture->bias[k]))
            return efv_refuse_component(context, mixture, k);
    mixture->referenced = !all_equal(frame->reference, frame->q, 0);
    const efv_logits logits = {
        .lift = {.kind = mixture->family->lift,
                 .dimension = dimension,
                 .binary = mixture->family->binary,
                 .centre = all_equal(frame->centre, dimension, 0) ? NULL : frame->centre,
                 .scale = all_equal(frame->scale, dimension, 1) ? NULL : frame->scale},
        .components = components,
        .eta = mixture->eta,
        .bias = mixture->bias};
    return efv_pass_new(context, &logits, &mixture->pass);
}
