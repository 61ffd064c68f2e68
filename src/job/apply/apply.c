/* A model applied to many inputs: their vectors, scores or labels. */
#include "base/team.h"
#include "job/run.h"
#include "job/vectors.h"

static efv_status apply(efv_context *context, efv_encoding_job job, efv_map map) {
    efv_status status = efv_check_same_inputs(context, job.inputs, map.count);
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

typedef struct writer {
    efv_row_writer *write;
    void *user;
} writer;

static efv_status write_row(efv_context *context, size_t item, const void *row, void *job) {
    const writer *w = ((efv_encoding_job *)job)->user;
    if (context->team.rank == 0 && !w->write(w->user, item, row, row ? NULL : context->message))
        return EFV_FAIL(context, EFV_ERROR_CANCELLED, "cancelled");
    return EFV_OK;
}

static efv_status write_failure(efv_context *context, size_t item, efv_status status, void *job) {
    (void)status;
    return write_row(context, item, NULL, job);
}

efv_status efv_encode_each(efv_context *context, const efv_model *model, const efv_input *inputs,
                           size_t count, efv_row_writer *write, void *user) {
    return apply(context, (efv_encoding_job){model, inputs, .user = &(writer){write, user}},
                 (efv_map){.count = count, .consume = write_row, .recover = write_failure});
}

efv_status efv_score_each(efv_context *context, const efv_model *model, const efv_input *inputs,
                          size_t count, efv_row_writer *write, void *user) {
    return apply(context,
                 (efv_encoding_job){model, inputs, .scoring = true, .user = &(writer){write, user}},
                 (efv_map){.count = count, .consume = write_row, .recover = write_failure});
}

static efv_status keep_prediction(efv_context *context, size_t item, const void *row,
                                  void *argument) {
    const efv_encoding_job *job = argument;
    const float *scores = row;
    size_t *ranking;
    EFV_SCRATCH(context, ranking, efv_model_class_count(job->model));
    const size_t count = efv_rank(job->model, scores, ranking), best = ranking[0];
    ((efv_prediction *)job->user)[item] =
        (efv_prediction){count ? efv_model_class_name(job->model, best) : NULL, best, scores[best]};
    return EFV_OK;
}

efv_status efv_predict(efv_context *context, const efv_model *model, const efv_input *inputs,
                       size_t count, efv_prediction *predictions) {
    return apply(context, (efv_encoding_job){model, inputs, .scoring = true, .user = predictions},
                 (efv_map){.count = count, .consume = keep_prediction});
}
