/* The weights that a caller gives to a data set's inputs and classes. */
#include "io/dataset/dataset.h"
#include "io/file/text.h"

/* The limits keep every sum and square of weights well within a double. */
#define LEAST_WEIGHT 1e-60
#define LARGEST_WEIGHT 1e60

static efv_status check_weight(efv_context *context, double weight) {
    if (weight >= 0 && weight <= LARGEST_WEIGHT)
        return EFV_OK;
    return EFV_FAIL(context, EFV_ERROR_USAGE, "the weight must be from 0 to %g, not %g",
                    LARGEST_WEIGHT, weight);
}

static efv_status set_weight(efv_context *context, efv_weight_list *list, size_t index,
                             double weight) {
    EFV_RESERVE(context, list->values, list->capacity, index + 1);
    while (list->count <= index)
        list->values[list->count++] = 1;
    list->values[index] = weight < LEAST_WEIGHT ? 0 : weight;
    return EFV_OK;
}

static double weight_at(const efv_weight_list *list, size_t index) {
    return index < list->count ? list->values[index] : 1;
}

efv_status efv_dataset_set_weights(efv_context *context, efv_dataset *dataset,
                                   const double *weights, size_t count) {
    if (count != dataset->count)
        return EFV_FAIL(context, EFV_ERROR_USAGE, "there are %zu inputs but %zu weights",
                        dataset->count, count);
    for (size_t i = 0; i < count; i++)
        EFV_TRY_IN(context, check_weight(context, weights[i]), "input %zu", i);
    /* The last goes first, so that a want of memory leaves every weight as it was. */
    for (size_t i = count; i-- > 0;)
        EFV_TRY(set_weight(context, &dataset->input_weights, i, weights[i]));
    return EFV_OK;
}

efv_status efv_dataset_set_class_weight(efv_context *context, efv_dataset *dataset,
                                        const char *label, double weight) {
    EFV_SCOPE(context);
    const char *name;
    EFV_TRY(efv_normalize_name(context, label ? label : "", &name));
    if (!efv_names_contain(&dataset->classes, name))
        return EFV_FAIL(context, EFV_ERROR_USAGE, "the data has no class '%s' to weigh", name);
    EFV_TRY_IN(context, check_weight(context, weight), "class '%s'", name);
    return set_weight(context, &dataset->class_weights, efv_names_number(&dataset->classes, name),
                      weight);
}

/* A classifier of exclusive classes needs two of them to have weight. */
static efv_status check_enough_weight(efv_context *context, const efv_labels *labels) {
    size_t seen = SIZE_MAX;
    for (size_t i = 0; i < labels->count; i++) {
        if (efv_input_weight(labels, i) == 0)
            continue;
        if (labels->multilabel)
            return EFV_OK;
        const size_t own = labels->items[i].class_index;
        if (labels->class_weights && labels->class_weights[own] == 0)
            continue;
        if (seen != SIZE_MAX && seen != own)
            return EFV_OK;
        seen = own;
    }
    if (seen == SIZE_MAX)
        return EFV_FAIL(context, EFV_ERROR_INPUT, "every input has a weight of zero");
    return EFV_FAIL(context, EFV_ERROR_INPUT, "only the class '%s' has a weight above zero",
                    labels->class_names[seen]);
}

efv_status efv_dataset_list_weights(efv_context *context, const efv_dataset *dataset,
                                    efv_labels *labels) {
    double *weights;
    if (dataset->input_weights.count) {
        EFV_SCRATCH(context, weights, labels->count);
        for (size_t i = 0; i < labels->count; i++)
            weights[i] = weight_at(&dataset->input_weights, i);
        labels->weights = weights;
    }
    if (dataset->class_weights.count) {
        EFV_SCRATCH(context, weights, labels->class_count);
        for (size_t k = 0; k < labels->class_count; k++)
            weights[k] = weight_at(&dataset->class_weights,
                                   efv_names_number(&dataset->classes, labels->class_names[k]));
        labels->class_weights = weights;
    }
    return labels->weights || labels->class_weights ? check_enough_weight(context, labels) : EFV_OK;
}
