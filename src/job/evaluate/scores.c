#include "job/evaluate/scores.h"

#include <string.h>

#include "job/run.h"
#include "job/vectors.h"

efv_status efv_scores_reserve(efv_context *context, size_t count, size_t classes, float **values) {
    const size_t bytes = efv_product(count, classes * sizeof **values);
    if (bytes > efv_memory_budget(context) / 2)
        return EFV_FAIL(context, EFV_ERROR_MEMORY,
                        "the scores of %zu inputs in %zu classes need a memory of %zuM or more",
                        count, classes, (bytes >> 19) + 1);
    EFV_SCRATCH(context, *values, count * classes);
    return EFV_OK;
}

static efv_status keep_row(efv_context *context, size_t item, const void *row, void *argument) {
    (void)context;
    const efv_encoding_job *job = argument;
    efv_scores *scores = job->user;
    const size_t classes = efv_model_class_count(job->model);
    memcpy(scores->values + scores->count * classes, row, classes * sizeof(float));
    scores->inputs[scores->count++] = job->members ? job->members[item] : item;
    return EFV_OK;
}

efv_status efv_score_all(efv_context *context, const efv_model *model, const efv_input *inputs,
                         const size_t *listed, size_t count, efv_scores *scores) {
    *scores = (efv_scores){.multilabel = efv_model_is_multilabel(model)};
    EFV_TRY(efv_scores_reserve(context, count, efv_model_class_count(model), &scores->values));
    EFV_SCRATCH(context, scores->inputs, count);
    /* Listed inputs have been read before, so none should fail now. */
    const efv_map map = {
        .count = count, .consume = keep_row, .recover = listed ? NULL : efv_skip_or_fail};
    EFV_TRY(efv_map_vectors(context,
                            &(efv_encoding_job){model, inputs, listed, true, .user = scores}, map));
    if (!scores->count)
        return EFV_FAIL(context, EFV_ERROR_INPUT, "there are no readable inputs");
    return EFV_OK;
}
