/* Splitting inputs for cross-validation. */
#pragma once

#include "io/dataset/labels.h"

/* What is held out whole: an input's group or, without groups, the input itself. */
static inline size_t efv_unit_of(const efv_labels *labels, size_t input) {
    return labels->groups ? labels->groups[input] : input;
}

/* Gives each input a fold below `folds`, keeping groups whole and classes as even as it can. There
 * must be at least that many groups, or inputs. With exactly that many, folds follow their order.
 */
efv_status efv_make_folds(efv_context *context, const efv_labels *labels, size_t folds,
                          uint64_t seed, uint32_t *fold_of_input);

/* How many groups have an input. */
efv_status efv_count_groups(efv_context *context, const efv_labels *labels, size_t *count);

/* Counts the units. A single group cannot be held out, so the labels lose it, and its inputs are
 * then split like any others. */
efv_status efv_settle_units(efv_context *context, efv_labels *labels, size_t *count);

/* Lists `count` of the inputs, drawn in about the same proportion from each class. */
efv_status efv_draw_inputs(efv_context *context, const efv_labels *labels, size_t count,
                           uint64_t seed, size_t *inputs);
