/* A model applied to many inputs: their vectors, scores or labels. */
#include "base/team.h"
#include "io/dataset/inspection.h"
#include "job/team/same.h"
#include "job/vectors.h"

static efv_status apply(efv_context *context, efv_encoding_job job, efv_map map) {
    efv_status status = efv_check_same_inputs(context, job.inputs, map.count);
    if (status == EFV_OK)
        status = efv_check_same_model(context, job.model);
    if (status == EFV_OK)
        status = efv_map_vectors(context, &job, map);
    return efv_team_finish(context, status);
}

efv_status efv_encode(efv_context *context, const efv_model *model, const efv_input *inputs,
                      size_t count, float *vectors) {
    return apply(context, (efv_encoding_job){model, .inputs = inputs},
                 (efv_map){.count = count, .table = vectors});
}

efv_status efv_score(efv_context *context, const efv_model *model, const efv_input *inputs,
                     size_t count, float *scores) {
    return apply(context, (efv_encoding_job){model, inputs, .scoring = true},
                 (efv_map){.count = count, .table = scores});
}

static efv_encoding_job assessment(const efv_model *model, const efv_input *inputs) {
    return (efv_encoding_job){model, inputs, .scoring = true, .assessing = true};
}

efv_status efv_assess(efv_context *context, const efv_model *model, const efv_input *inputs,
                      size_t count, float *rows) {
    return apply(context, assessment(model, inputs), (efv_map){.count = count, .table = rows});
}

/* Ranks a row of efv_assess. Its predictions are in scratch memory, as efv_predict_each has them.
 */
static efv_status predict(efv_context *context, const efv_model *model, const float *scores,
                          size_t top, efv_prediction **predictions, size_t *count) {
    const size_t classes = efv_model_class_count(model);
    const float familiarity = scores[classes];
    const bool rejected = familiarity < efv_model_reject_rate(model);
    size_t *ranking;
    float *probabilities = NULL;
    EFV_SCRATCH(context, ranking, classes);
    if (efv_model_is_calibrated(model)) {
        EFV_SCRATCH(context, probabilities, classes);
        EFV_TRY(efv_probabilities(context, model, scores, 1, probabilities));
    }
    const size_t predicted = efv_rank(model, scores, ranking);
    const size_t named = rejected ? 0 : top ? top : predicted;
    *count = top ? EFV_MIN(top, classes) : EFV_MAX(named, 1);
    EFV_SCRATCH(context, *predictions, *count);
    for (size_t i = 0; i < *count; i++) {
        const size_t k = ranking[i];
        (*predictions)[i] =
            (efv_prediction){named ? efv_model_class_name(model, k) : NULL, k,
                             scores[efv_model_is_anomaly(model) ? EFV_ANOMALOUS : k],
                             probabilities ? probabilities[k] : NAN, familiarity};
    }
    return EFV_OK;
}

static efv_status keep_best(efv_context *context, size_t item, const void *row, void *argument) {
    const efv_encoding_job *job = argument;
    efv_prediction *predictions;
    EFV_TRY(predict(context, job->model, row, 0, &predictions, &(size_t){0}));
    ((efv_prediction *)job->user)[item] = predictions[0];
    return EFV_OK;
}

efv_status efv_predict(efv_context *context, const efv_model *model, const efv_input *inputs,
                       size_t count, efv_prediction *predictions) {
    efv_encoding_job job = assessment(model, inputs);
    job.user = predictions;
    return apply(context, job, (efv_map){.count = count, .consume = keep_best});
}

/* The caller's callback, which is one of the two. */
typedef struct writer {
    efv_row_writer *write_row;
    efv_prediction_writer *write_predictions;
    size_t top;
    void *user;
} writer;

static efv_status hand_on(efv_context *context, size_t item, const void *row, void *argument) {
    const efv_encoding_job *job = argument;
    const writer *w = job->user;
    const char *failure = row ? NULL : context->message;
    efv_prediction *predictions = NULL;
    size_t count = 0;
    if (context->team.rank != 0)
        return EFV_OK;
    if (row && !w->write_row)
        EFV_TRY(predict(context, job->model, row, w->top, &predictions, &count));
    const bool going = w->write_row
                           ? w->write_row(w->user, item, row, failure)
                           : w->write_predictions(w->user, item, predictions, count, failure);
    return going ? EFV_OK : EFV_FAIL(context, EFV_ERROR_CANCELLED, "cancelled");
}

static efv_status hand_on_failure(efv_context *context, size_t item, efv_status status, void *job) {
    (void)status;
    return hand_on(context, item, NULL, job);
}

static efv_status stream(efv_context *context, efv_encoding_job job, size_t count, writer w) {
    job.user = &w;
    return apply(context, job,
                 (efv_map){.count = count, .consume = hand_on, .recover = hand_on_failure});
}

efv_status efv_encode_each(efv_context *context, const efv_model *model, const efv_input *inputs,
                           size_t count, efv_row_writer *write, void *user) {
    return stream(context, (efv_encoding_job){model, .inputs = inputs}, count,
                  (writer){write, .user = user});
}

efv_status efv_score_each(efv_context *context, const efv_model *model, const efv_input *inputs,
                          size_t count, efv_row_writer *write, void *user) {
    return stream(context, (efv_encoding_job){model, inputs, .scoring = true}, count,
                  (writer){write, .user = user});
}

efv_status efv_assess_each(efv_context *context, const efv_model *model, const efv_input *inputs,
                           size_t count, efv_row_writer *write, void *user) {
    return stream(context, assessment(model, inputs), count, (writer){write, .user = user});
}

efv_status efv_predict_each(efv_context *context, const efv_model *model, const efv_input *inputs,
                            size_t count, size_t top, efv_prediction_writer *write, void *user) {
    return stream(context, assessment(model, inputs), count, (writer){NULL, write, top, user});
}
