/* Working with efv_labels, the classes, groups and weights of a list of inputs. */
#pragma once

#include "base/context.h"

/* +1 if the input is of the class, -1 if it is not, and 0 if it is ignored. */
static inline int efv_target(const efv_labels *labels, size_t input, size_t class_index) {
    for (size_t i = labels->starts[input]; i < labels->starts[input + 1]; i++)
        if (labels->items[i].class_index == class_index)
            return labels->items[i].ignored ? 0 : 1;
    return -1;
}

static inline double efv_input_weight(const efv_labels *labels, size_t input) {
    return labels->weights ? labels->weights[input] : 1;
}

/* The labels of the listed inputs, in scratch memory of the caller's scope. */
efv_status efv_labels_select(efv_context *context, const efv_labels *labels, const size_t *inputs,
                             size_t count, efv_labels *selected);
