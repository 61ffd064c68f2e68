/* A model applied to many inputs. */
#include <string.h>

#include "base/team.h"
#include "job/apply/encode.h"
#include "job/apply/groups.h"
#include "job/stream.h"

typedef struct application {
    const efv_model *model;
    const efv_input *inputs;
    efv_status (*one)(efv_context *, const efv_model *, const efv_input *, size_t, float *);
    size_t width;
    float *table; /* or else: */
    efv_row_writer *write;
    void *user;
} application;

static efv_status produce(efv_context *worker, size_t index, void *row, void *argument) {
    const application *a = argument;
    return a->one(worker, a->model, &a->inputs[index], index, row);
}

static efv_status consume(efv_context *context, size_t index, const void *row, efv_status status,
                          void *argument) {
    const application *a = argument;
    const bool good = status == EFV_OK;
    if (!a->write) {
        if (good)
            memcpy(a->table + index * a->width, row, a->width * sizeof(float));
        return status;
    }
    if (context->team.rank == 0 &&
        !a->write(a->user, index, good ? row : NULL, good ? NULL : context->message))
        return EFV_FAIL(context, EFV_ERROR_CANCELLED, "cancelled");
    return EFV_OK;
}

static efv_status apply(efv_context *context, const efv_model *model, const efv_input *inputs,
                        size_t count, bool scoring, application a) {
    if (scoring)
        EFV_TRY(efv_need_classifier(context, model));
    a.model = model;
    a.inputs = inputs;
    a.one = scoring ? efv_score_input : efv_encode_input;
    a.width = scoring ? model->class_count : model->dimension;
    if (count == 1 && a.table && context->team.size == 1)
        return produce(context, 0, a.table, &a);
    if (a.table && efv_groups_pay(context, model, inputs, count))
        return efv_apply_in_groups(context, model, inputs, count, scoring, a.table);
    const efv_stream stream = {
        scoring ? "classifying" : "encoding", count, a.width * sizeof(float), produce, consume, &a};
    return efv_team_finish(context, efv_stream_run(context, &stream));
}

efv_status efv_encode(efv_context *context, const efv_model *model, const efv_input *inputs,
                      size_t count, float *vectors) {
    return apply(context, model, inputs, count, false, (application){.table = vectors});
}

efv_status efv_score(efv_context *context, const efv_model *model, const efv_input *inputs,
                     size_t count, float *scores) {
    return apply(context, model, inputs, count, true, (application){.table = scores});
}

efv_status efv_encode_each(efv_context *context, const efv_model *model, const efv_input *inputs,
                           size_t count, efv_row_writer *write, void *user) {
    return apply(context, model, inputs, count, false, (application){.write = write, .user = user});
}

efv_status efv_score_each(efv_context *context, const efv_model *model, const efv_input *inputs,
                          size_t count, efv_row_writer *write, void *user) {
    return apply(context, model, inputs, count, true, (application){.write = write, .user = user});
}

static bool ranks_below(const float *scores, size_t a, size_t b) {
    return scores[a] < scores[b] || (scores[a] == scores[b] && a > b);
}

size_t efv_rank(const efv_model *model, const float *scores, size_t *ranking) {
    size_t positive = 0;
    for (size_t i = 0; i < model->class_count; i++) {
        ranking[i] = i;
        positive += scores[i] > 0;
    }
    /* Shell's sort, since qsort cannot be handed the scores portably. */
    for (size_t gap = model->class_count; gap > 1;) {
        gap = gap / 3 + 1;
        for (size_t i = gap; i < model->class_count; i++) {
            const size_t moved = ranking[i];
            size_t place = i;
            for (; place >= gap && ranks_below(scores, ranking[place - gap], moved); place -= gap)
                ranking[place] = ranking[place - gap];
            ranking[place] = moved;
        }
    }
    return model->multilabel && positive ? positive : model->class_count > 0;
}
