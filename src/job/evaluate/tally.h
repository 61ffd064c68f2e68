/* Measuring a classifier from its scores as they arrive. It keeps a few numbers for each input and
 * for each class, and never a score for each of both. */
#pragma once

#include "job/evaluate/answers.h"
#include "job/evaluate/auroc.h"
#include "job/evaluate/probabilities.h"
#include "job/evaluate/scores.h"
#include "model/model.h"

typedef struct efv_outcome {
    size_t input;
    bool correct;
} efv_outcome;

typedef struct efv_class_counts {
    size_t members, predicted, found;
} efv_class_counts;

typedef struct efv_tally {
    const efv_labels *labels; /* of the whole data set, with its classes numbered as the model's */
    efv_evaluation *evaluation;
    size_t count;
    efv_outcome *outcomes; /* in the order of arrival, so those of a fold lie together */
    efv_class_counts *classes;
    size_t *confusion;
    size_t fold_count; /* without folds this is 0, and `folds` has one record for all inputs */
    efv_fold_figures *folds;
    efv_score_table table; /* only for multi-label data */
    efv_probability_tally probabilities;
    efv_answer_log answers;
    efv_auroc_tally auroc;
} efv_tally;

/* `EFV_TALLY tally = {0};` is released when it goes out of scope. */
void efv_tally_clear(efv_tally *tally);
#define EFV_TALLY EFV_CLEANUP(efv_tally_clear) efv_tally

/* Uses scratch memory of the caller's scope. Groups that have no names are near-duplicates. */
efv_status efv_tally_begin(efv_context *context, const efv_labels *labels,
                           const efv_dataset *dataset, size_t fold_count, efv_tally *tally);

/* Adds what `model` gave for one input: a row of efv_assess. The folds come in order. */
efv_status efv_tally_add(efv_context *context, efv_tally *tally, const efv_model *model,
                         size_t fold, size_t input, const float *scores);

/* Encodes and adds the listed inputs or, without a list, those of the first `count` that are not
 * skipped as unreadable. */
efv_status efv_tally_inputs(efv_context *context, efv_tally *tally, const efv_model *model,
                            size_t fold, const size_t *listed, size_t count);

static inline size_t efv_group_of(const efv_labels *labels, size_t input) {
    return labels->groups ? labels->groups[input] : input;
}

static inline size_t efv_group_limit(const efv_labels *labels) {
    return labels->groups ? labels->group_count : labels->count;
}
