#include "mixture/mixture.h"

#include "base/limits.h"
#include "base/number.h"
#include "mixture/visit.h"

static void list(efv_mixture *mixture, const char *name, const double *data, size_t length,
                 size_t width, size_t depth) {
    mixture->arrays[mixture->array_count++] =
        (efv_named_array){name,
                          {.data = data,
                           .type = EFV_FLOAT64,
                           .rank = 1 + (width > 0) + (depth > 0),
                           .shape = {length, width, depth}}};
}

static void list_arrays(efv_mixture *mixture) {
    const efv_hyper *hyper = &mixture->hyper;
    list(mixture, "weights", mixture->weights, mixture->components, 0, 0);
    for (size_t i = 0; i < 2 && mixture->parameters[i]; i++)
        list(mixture, mixture->family->parameters[i], mixture->parameters[i], mixture->components,
             hyper->variables, hyper->side);
    if (mixture->family->degrees)
        list(mixture, "n", &hyper->degrees, 1, 0, 0);
    list(mixture, EFV_FIRST_FITTED_ARRAY, hyper->spread, hyper->variables, 0, 0);
    list(mixture, "frame_origin", hyper->origin, hyper->variables, 0, 0);
    list(mixture, "frame_floor", &hyper->floor, 1, 0, 0);
    list(mixture, "frame_smoothing", &hyper->smoothing, 1, 0, 0);
    list(mixture, "frame_selective", &hyper->selective, 1, 0, 0);
    list(mixture, "frame_concentration", &hyper->concentration, 1, 0, 0);
    list(mixture, "frame_search_floor", hyper->search_floor, hyper->variables, 0, 0);
}

const efv_named_array *efv_mixture_arrays(const efv_mixture *mixture, size_t *count) {
    *count = mixture->array_count;
    return mixture->arrays;
}

static double *take(double **next, size_t count) { return (*next += count) - count; }

/* Copies the scalars of `hyper`, and gives the mixture arrays of its own. */
static efv_status allocate(efv_context *context, const efv_family *family, const efv_hyper *hyper,
                           size_t components, bool hard, efv_mixture **made) {
    const size_t parameters = components * efv_parameter_length(hyper), q = hyper->q;
    const size_t shared = 3 * hyper->variables + 2 * hyper->dimension + q;
    const size_t values =
        shared + 2 * components * (1 + q) + (family->parameters[1] ? 2 : 1) * parameters;
    efv_mixture *mixture;
    EFV_ASSIGN(mixture, efv_allocate(context, sizeof *mixture + values * sizeof(double), false));
    *mixture =
        (efv_mixture){.family = family, .hyper = *hyper, .components = components, .hard = hard};
    double *next = memset(mixture->values, 0, shared * sizeof(double));
    mixture->hyper.origin = take(&next, hyper->variables);
    mixture->hyper.spread = take(&next, hyper->variables);
    mixture->hyper.search_floor = take(&next, hyper->variables);
    mixture->hyper.centre = take(&next, hyper->dimension);
    mixture->hyper.scale = take(&next, hyper->dimension);
    mixture->hyper.reference = take(&next, q);
    mixture->weights = take(&next, components);
    mixture->bias = take(&next, components);
    mixture->eta = take(&next, components * q);
    mixture->expected = take(&next, components * q);
    for (size_t i = 0; i < 2 && family->parameters[i]; i++)
        mixture->parameters[i] = take(&next, parameters);
    list_arrays(mixture);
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
    const efv_family *family = efv_family_for(settings);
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
    const double usual_floor = 1e-3;
    const bool density = efv_has_density_floor(settings);
    const double floor = or_default(settings->floor, density ? family->density_floor : usual_floor);
    const efv_hyper hyper = {
        .dimension = dimension,
        .side = family->matrix ? side : 0,
        .variables = family->matrix ? side : dimension,
        .q = efv_lift_length(&(efv_lift){.kind = family->lift, .dimension = dimension}),
        .floor = floor >= 0 ? fmax(floor, least_floor) : floor,
        .encoding_floor = density ? usual_floor : 0,
        .smoothing = or_default(settings->smoothing, family->smoothing),
        .concentration = or_default(settings->concentration, 1e4),
        .degrees = settings->degrees};
    if (components * (1 + hyper.q) > EFV_MAX_VECTOR)
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "%zu components of %zu statistics pass the limit of %d; use fewer",
                        components, hyper.q, EFV_MAX_VECTOR);
    EFV_TRY(allocate(context, family, &hyper, components, settings->hard, mixture));
    (*mixture)->fidelity = (efv_fidelity)settings->fidelity;
    return EFV_OK;
}

efv_status efv_mixture_like(efv_context *context, const efv_mixture *model, efv_mixture **mixture) {
    EFV_TRY(
        allocate(context, model->family, &model->hyper, model->components, model->hard, mixture));
    (*mixture)->fidelity = model->fidelity;
    memcpy((*mixture)->values, model->values,
           (size_t)(model->weights - model->values) * sizeof(double));
    return EFV_OK;
}

efv_status efv_mixture_check(efv_context *context, const efv_mixture *mixture, efv_status failure) {
    const efv_hyper *hyper = &mixture->hyper;
    if (!(hyper->floor > 0 && isfinite(hyper->floor)))
        return EFV_FAIL(context, failure, "the floor must be above zero, not %g", hyper->floor);
    if (!(hyper->smoothing >= 0 && hyper->smoothing < (mixture->family->smooth ? 1 : INFINITY)))
        return EFV_FAIL(context, failure,
                        "the smoothing must be at least 0 and, for proportions, below 1, not %g",
                        hyper->smoothing);
    if (!(hyper->concentration > 0 && hyper->concentration <= 1e12))
        return EFV_FAIL(context, failure,
                        "the concentration must be above zero and at most 1e12, not %g",
                        hyper->concentration);
    if (hyper->side && (hyper->degrees <= (double)hyper->side - 1 || hyper->degrees > 1e12))
        return EFV_FAIL(context, failure,
                        "the degrees of freedom n must be above %zu for %zu x %zu matrices, and at "
                        "most 1e12, not %g",
                        hyper->side - 1, hyper->side, hyper->side, hyper->degrees);
    return EFV_OK;
}

efv_status efv_mixture_set_lift(efv_context *context, efv_mixture *mixture) {
    efv_hyper *hyper = &mixture->hyper;
    for (size_t v = 0; v < hyper->variables; v++)
        if (!isfinite(hyper->origin[v]) || !(hyper->spread[v] > 1e-290 && hyper->spread[v] < 1e290))
            return EFV_FAIL(context, EFV_ERROR_INPUT,
                            "the values of column %zu are too large or too small for double "
                            "precision; change their units",
                            v);
    for (size_t d = 0; d < hyper->dimension; d++)
        hyper->scale[d] = 1;
    if (mixture->family->set_lift)
        mixture->family->set_lift(hyper);
    return EFV_OK;
}

efv_status efv_mixture_calibrate(efv_context *context, efv_mixture *mixture,
                                 const efv_moments *moments) {
    EFV_SCOPE(context);
    efv_hyper *hyper = &mixture->hyper;
    if (mixture->family->calibrate)
        mixture->family->calibrate(hyper, moments);

    /* A constant column borrows its spread from the others. */
    double *spreads;
    EFV_SCRATCH(context, spreads, hyper->variables);
    size_t varying = 0;
    for (size_t v = 0; v < hyper->variables; v++)
        if (hyper->spread[v] > 0)
            spreads[varying++] = hyper->spread[v];
    const double borrowed = varying ? 0.01 * efv_median(spreads, varying) : 1;
    for (size_t v = 0; v < hyper->variables; v++)
        if (hyper->spread[v] <= 0)
            hyper->spread[v] = borrowed;
    return efv_mixture_set_lift(context, mixture);
}

static void derive_component(void *job, size_t k, double *work) {
    efv_mixture *mixture = job;
    const size_t q = mixture->hyper.q;
    double *eta = mixture->eta + k * q, *expected = mixture->expected + k * q;
    double bias = mixture->family->natural(&mixture->hyper, efv_component_of(mixture, k), eta,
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
    const efv_hyper *hyper = &mixture->hyper;
    const size_t components = mixture->components, dimension = hyper->dimension;
    EFV_TRY(efv_visit(context, components, hyper->q, dimension, derive_component, mixture));
    for (size_t k = 0; k < components; k++)
        if (!isfinite(mixture->bias[k]))
            return efv_refuse_component(context, mixture, k);
    mixture->searching = !all_equal(hyper->search_floor, hyper->variables, 0);
    mixture->array_count -= !mixture->searching; /* only a checkpoint needs the last array */
    mixture->referenced = !all_equal(hyper->reference, hyper->q, 0);
    const efv_logits logits = {
        .lift = {.kind = mixture->family->lift,
                 .dimension = dimension,
                 .binary = mixture->family->binary,
                 .centre = all_equal(hyper->centre, dimension, 0) ? NULL : hyper->centre,
                 .scale = all_equal(hyper->scale, dimension, 1) ? NULL : hyper->scale},
        .components = components,
        .eta = mixture->eta,
        .bias = mixture->bias,
        .fidelity = mixture->fidelity};
    return efv_pass_new(context, &logits, &mixture->pass);
}
