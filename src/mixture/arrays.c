#include "mixture/arrays.h"

#include "base/array.h"

static efv_status missing(efv_context *context, const efv_family *family, const char *name) {
    return EFV_FAIL(context, EFV_ERROR_INPUT, "there is no array \"%s\", which the %s family needs",
                    name, family->name);
}

static efv_status copy_array(efv_context *context, const efv_array *from,
                             const efv_named_array *to) {
    const efv_array given = efv_array_strided(from), expected = efv_array_strided(&to->array);
    if (memcmp(given.shape, expected.shape, sizeof given.shape) != 0)
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "array \"%s\" is %zu x %zu x %zu, but the other arrays call for %zu x %zu "
                        "x %zu",
                        to->name, given.shape[0], given.shape[1], given.shape[2], expected.shape[0],
                        expected.shape[1], expected.shape[2]);
    double *values = (double *)to->array.data;
    efv_array_to_doubles(from, values);
    for (size_t i = 0, count = efv_array_count(from); i < count; i++)
        if (!isfinite(values[i]))
            return EFV_FAIL(context, EFV_ERROR_INPUT, "array \"%s\" holds %s at entry %zu",
                            to->name, isnan(values[i]) ? "NaN" : "infinity", i);
    return EFV_OK;
}

static efv_status check_weights(efv_context *context, efv_mixture *mixture, bool imported) {
    double sum = 0;
    for (size_t k = 0; k < mixture->components; k++) {
        if (mixture->weights[k] <= 0)
            return EFV_FAIL(context, EFV_ERROR_INPUT,
                            "weight %zu is %g, but weights must be above zero; leave out that "
                            "component",
                            k, mixture->weights[k]);
        sum += mixture->weights[k];
    }
    if (fabs(sum - 1) > 1e-3)
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "the weights sum to %.6g, not 1; divide them by their sum", sum);
    for (size_t k = 0; k < mixture->components && imported && fabs(sum - 1) > 1e-12; k++)
        mixture->weights[k] /= sum;
    return EFV_OK;
}

static double mean_of(const efv_mixture *mixture, efv_component c, size_t variable) {
    return mixture->family->mean ? mixture->family->mean(&mixture->hyper, c, variable)
                                 : c.first[variable];
}

/* A later step of EM must not undo an imported component, so the limits widen to take it in. */
static void widen_limits(efv_mixture *mixture, efv_component c) {
    const efv_family *family = mixture->family;
    efv_hyper *hyper = &mixture->hyper;
    double sum = 0;
    for (size_t v = 0; v < hyper->variables; v++) {
        const double mean = mean_of(mixture, c, v);
        const double margin = c.second
                                  ? c.second[v]
                                  : fmin(mean - family->range.lowest, family->range.highest - mean);
        hyper->floor = fmin(hyper->floor, fmax(margin / hyper->spread[v], 1e-15));
        sum += mean;
    }
    if (family->concentrated)
        hyper->concentration = fmax(hyper->concentration, fmin(2 * sum, 1e12));
}

/* Calibrates on the mixture's own moments, in place of the training data's. */
static efv_status calibrate_imported(efv_context *context, efv_mixture *mixture) {
    EFV_SCOPE(context);
    const efv_family *family = mixture->family;
    efv_hyper *hyper = &mixture->hyper;
    const size_t variables = hyper->variables;
    double *values;
    EFV_SCRATCH_ZEROED(context, values, 3 * variables);
    const efv_moments all = {values, values + variables, values + 2 * variables};
    double seen = 0;
    for (size_t k = 0; k < mixture->components; k++) {
        const efv_component c = efv_component_of(mixture, k);
        seen += mixture->weights[k];
        const double share = mixture->weights[k] / seen;
        for (size_t v = 0; v < variables; v++) {
            const double mean = mean_of(mixture, c, v);
            if (!isfinite(mean))
                return efv_refuse_component(context, mixture, k);
            const double step = mean - all.mean[v];
            all.mean[v] += share * step;
            all.variance[v] = (1 - share) * all.variance[v] + share * (c.second ? c.second[v] : 0) +
                              (k ? (1 - share) * share * step * step : 0);
            all.least[v] = k ? fmin(all.least[v], mean) : mean;
        }
    }
    hyper->selective = 1;
    EFV_TRY(efv_mixture_calibrate(context, mixture, &all));
    for (size_t k = 0; k < mixture->components && family->floor_imported; k++)
        family->floor_imported(hyper, efv_component_of(mixture, k));
    for (size_t k = 0; k < mixture->components; k++)
        widen_limits(mixture, efv_component_of(mixture, k));
    return EFV_OK;
}

/* The first parameter's shape gives the mixture's. */
static efv_status blank_for(efv_context *context, const efv_mixture_settings *settings,
                            const efv_named_array *arrays, size_t count, efv_mixture **mixture) {
    const efv_family *family = efv_family_for(settings);
    const efv_array *first = efv_find_array(arrays, count, family->parameters[0]);
    if (!first)
        return missing(context, family, family->parameters[0]);
    if (first->rank != (family->matrix ? 3 : 2) ||
        (family->matrix && first->shape[1] != first->shape[2]))
        return EFV_FAIL(context, EFV_ERROR_INPUT, "array \"%s\" must be K x D%s",
                        family->parameters[0], family->matrix ? " x D" : "");
    efv_mixture_settings sized = *settings;
    sized.components = first->shape[0];
    const size_t width = first->shape[1];
    return efv_mixture_blank(context, &sized,
                             family->matrix ? efv_product(width, width + 1) / 2 : width, width,
                             mixture);
}

efv_status efv_mixture_from_arrays(efv_context *context, const efv_mixture_settings *settings,
                                   const efv_named_array *arrays, size_t count,
                                   efv_mixture **mixture) {
    EFV_OWNED(efv_mixture) made = NULL;
    EFV_TRY(blank_for(context, settings, arrays, count, &made));
    const bool imported = !efv_find_array(arrays, count, EFV_FIRST_FITTED_ARRAY);
    for (const efv_named_array *own = made->arrays; own < made->arrays + made->array_count; own++) {
        if (imported && strcmp(own->name, EFV_FIRST_FITTED_ARRAY) == 0)
            break;
        const efv_array *given = efv_find_array(arrays, count, own->name);
        const bool optional =
            own->array.data == made->hyper.search_floor ||
            (own->array.data == &made->hyper.degrees && !isnan(made->hyper.degrees));
        if (given)
            EFV_TRY(copy_array(context, given, own));
        else if (!optional)
            return missing(context, made->family, own->name);
    }
    EFV_TRY(efv_mixture_check(context, made, EFV_ERROR_INPUT));
    EFV_TRY(check_weights(context, made, imported));
    EFV_TRY(imported ? calibrate_imported(context, made) : efv_mixture_set_lift(context, made));
    EFV_TRY(efv_mixture_complete(context, made));
    *mixture = EFV_TAKE(made);
    return EFV_OK;
}
