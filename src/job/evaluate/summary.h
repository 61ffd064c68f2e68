/* Scores against true labels, as an efv_evaluation. */
#pragma once

#include "base/memory.h"
#include "io/dataset/labels.h"

EFV_DEFINE_OWNED(efv_evaluation)

/* Row i of the labels and scores is that of inputs[members[i]]. With `folds`, the metric is their
 * mean, and those without a name are numbered. The caller frees the evaluation even after a
 * failure. */
efv_status efv_summarise(efv_context *context, const efv_labels *labels, const float *scores,
                         const efv_input *inputs, const size_t *members,
                         const efv_fold_figures *folds, size_t fold_count,
                         efv_evaluation **evaluation);
