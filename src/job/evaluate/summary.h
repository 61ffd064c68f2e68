/* Scores against true labels, as an efv_evaluation. */
#pragma once

#include "job/evaluate/scores.h"

EFV_DEFINE_OWNED(efv_evaluation)

/* The labels are those of the scored inputs, in the same order. With `folds`, the metric is their
 * mean, and those without a name are numbered. The caller frees the evaluation even after a
 * failure. */
efv_status efv_summarise(efv_context *context, const efv_labels *labels, const efv_scores *scores,
                         const efv_input *inputs, const efv_fold_figures *folds, size_t fold_count,
                         efv_evaluation **evaluation);
