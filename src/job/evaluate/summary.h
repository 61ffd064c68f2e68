/* Scores against true labels, as the JSON that efv_evaluate documents. */
#pragma once

#include "io/dataset/labels.h"
#include "recipe/recipe.h"

/* Row i of the labels and scores is that of inputs[members[i]]. */
efv_status efv_summarise(efv_context *context, const efv_labels *labels, const float *scores,
                         const efv_input *inputs, const size_t *members, json_t **summary);

static inline const char *efv_headline_name(const efv_labels *labels) {
    return labels->multilabel ? "mean_ap" : "accuracy";
}
