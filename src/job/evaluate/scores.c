#include "job/evaluate/scores.h"

#include <string.h>

#include "job/apply/encode.h"
#include "job/stream.h"

typedef struct scoring {
    const efv_model *model;
    const efv_input *inputs;
    const size_t *listed;
    efv_scores *scores;
} scoring;

efv_status efv_scores_reserve(efv_context *context, size_t count, size_t classes, float **values) {
    const size_t bytes = efv_product(count, classes * sizeof **values);
    if (bytes > efv_memory_budget(context) / 2)
        return EFV_FAIL(context, EFV_ERROR_MEMORY,
                        "the scores of %zu inputs in %zu classes need a memory of %zuM or more",
                        count, classes, (bytes >> 19) + 1);
    EFV_SCRATCH(context, *values, count * classes);
    return EFV_OK;
}

static efv_status score_one(efv_context *worker, size_t index, void *row, void *argument) {
    const scoring *s = argument;
    const size_t input = s->listed ? s->listed[index] : index;
    return efv_score_input(worker, s->model, &s->inputs[input], input, row);
}

static efv_status keep_row(efv_context *context, size_t index, const void *row, efv_status status,
                           void *argument) {
    const scoring *s = argument;
    if (status != EFV_OK) /* listed inputs have been read before, so none should fail now */
        return s->listed ? status : efv_skip_or_fail(context, status);
    efv_scores *scores = s->scores;
    const size_t classes = s->model->class_count;
    memcpy(scores->values + scores->count * classes, row, classes * sizeof(float));
    scores->inputs[scores->count++] = s->listed ? s->listed[index] : index;
    return EFV_OK;
}

efv_status efv_score_all(efv_context *context, const efv_model *model, const efv_input *inputs,
                         const size_t *listed, size_t count, efv_scores *scores) {
    *scores = (efv_scores){0};
    EFV_TRY(efv_scores_reserve(context, count, model->class_count, &scores->values));
    EFV_SCRATCH(context, scores->inputs, count);
    const efv_stream stream = {.stage = "classifying",
                               .count = count,
                               .result_size = model->class_count * sizeof(float),
                               .produce = score_one,
                               .consume = keep_row,
                               .job = &(scoring){model, inputs, listed, scores}};
    EFV_TRY(efv_stream_run(context, &stream));
    if (!scores->count)
        return EFV_FAIL(context, EFV_ERROR_INPUT, "there are no readable inputs");
    return EFV_OK;
}
