/* The class scores of many inputs, held together so that they can be measured. */
#pragma once

#include "model/model.h"

typedef struct efv_scores {
    size_t count;
    size_t *inputs;  /* the index of each row's input */
    float *values;   /* count x classes */
    bool multilabel; /* the model answers with the classes above zero, and not with the best */
} efv_scores;

/* Room for `count` rows in scratch memory of the caller's scope, if the memory allowed has it. */
efv_status efv_scores_reserve(efv_context *context, size_t count, size_t classes, float **values);

/* Scores the listed inputs or, without a list, those of the first `count` that are not skipped as
 * unreadable. The result is in scratch memory of the caller's scope. */
efv_status efv_score_all(efv_context *context, const efv_model *model, const efv_input *inputs,
                         const size_t *listed, size_t count, efv_scores *scores);
