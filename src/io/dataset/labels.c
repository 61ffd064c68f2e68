#include "io/dataset/labels.h"

#include "base/memory.h"

efv_status efv_labels_select(efv_context *context, const efv_labels *labels, const size_t *inputs,
                             size_t count, efv_labels *selected) {
    size_t *starts;
    efv_label *items;
    uint32_t *groups;
    double *weights = NULL;
    EFV_SCRATCH(context, starts, count + 1);
    EFV_SCRATCH(context, items, labels->starts[labels->count]);
    EFV_SCRATCH(context, groups, count);
    if (labels->weights)
        EFV_SCRATCH(context, weights, count);
    size_t used = 0;
    for (size_t i = 0; i < count; i++) {
        starts[i] = used;
        for (size_t item = labels->starts[inputs[i]]; item < labels->starts[inputs[i] + 1]; item++)
            items[used++] = labels->items[item];
        groups[i] = labels->groups ? labels->groups[inputs[i]] : 0;
        if (weights)
            weights[i] = labels->weights[inputs[i]];
    }
    starts[count] = used;
    *selected = *labels;
    selected->count = count;
    selected->starts = starts;
    selected->items = items;
    selected->groups = labels->groups ? groups : NULL;
    selected->weights = weights;
    return EFV_OK;
}
