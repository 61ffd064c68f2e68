/* How much each input counts in learning and in validation. A balanced class k gives its inputs
 * the factor W / (K W_k), where W_k is its total weight and W that of all K classes. */
#pragma once

#include "io/dataset/labels.h"

/* Where each input has one class, multiplies the class weights into the inputs' weights, after
 * balancing if asked, so that `weights` alone says how much an input counts. The new weights are in
 * scratch memory of the caller's scope. Multi-label data is left as it is. */
efv_status efv_weigh_inputs(efv_context *context, bool balance, efv_labels *labels);

/* What multiplies the weights of the inputs that are for, and against, one class. */
typedef struct efv_side_weights {
    double positive, negative;
} efv_side_weights;

/* For multi-label data, where each class is balanced against the inputs that lack it. */
efv_side_weights efv_weigh_sides(const efv_labels *labels, bool balance, size_t class_index);

/* How many inputs of equal weight would measure as precisely: (sum w)^2 / sum w^2. */
double efv_effective_count(const efv_labels *labels);
