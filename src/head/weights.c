#include "head/weights.h"

#include "base/memory.h"

static double class_weight(const efv_labels *labels, size_t class_index) {
    return labels->class_weights ? labels->class_weights[class_index] : 1;
}

/* Turns each class's total weight into the factor that balances it. An empty class has no share. */
static void balance_totals(double *totals, size_t classes) {
    double sum = 0, present = 0;
    for (size_t k = 0; k < classes; k++) {
        sum += totals[k];
        present += totals[k] > 0;
    }
    for (size_t k = 0; k < classes; k++)
        totals[k] = totals[k] > 0 ? sum / (present * totals[k]) : 1;
}

efv_status efv_weigh_inputs(efv_context *context, bool balance, efv_labels *labels) {
    if (labels->multilabel || !(balance || labels->class_weights))
        return EFV_OK;
    double *weights, *factors;
    EFV_SCRATCH(context, weights, labels->count);
    EFV_SCRATCH_ZEROED(context, factors, labels->class_count);
    const efv_label *items = labels->items + labels->starts[0];
    for (size_t i = 0; balance && i < labels->count; i++)
        factors[items[i].class_index] += efv_input_weight(labels, i);
    balance_totals(factors, labels->class_count);
    for (size_t i = 0; i < labels->count; i++)
        weights[i] = efv_input_weight(labels, i) * factors[items[i].class_index] *
                     class_weight(labels, items[i].class_index);
    labels->weights = weights;
    labels->class_weights = NULL;
    return EFV_OK;
}

efv_side_weights efv_weigh_sides(const efv_labels *labels, bool balance, size_t class_index) {
    double factors[2] = {0};
    for (size_t i = 0; balance && i < labels->count; i++) {
        const int target = efv_target(labels, i, class_index);
        factors[target < 0] += target ? efv_input_weight(labels, i) : 0;
    }
    balance_totals(factors, 2);
    return (efv_side_weights){factors[0] * class_weight(labels, class_index), factors[1]};
}

double efv_effective_count(const efv_labels *labels) {
    double sum = 0, squares = 0;
    for (size_t i = 0; i < labels->count; i++) {
        sum += efv_input_weight(labels, i);
        squares += efv_input_weight(labels, i) * efv_input_weight(labels, i);
    }
    return sum * sum / squares;
}
