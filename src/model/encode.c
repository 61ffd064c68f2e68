#include "model/encode.h"

#include "base/map.h"
#include "base/sum.h"

/* Opens the input and gathers its statistics, both in the caller's scope. */
static efv_status accumulate(efv_context *context, const efv_model *model, const efv_input *input,
                             size_t index, efv_source *source, double **statistics) {
    EFV_TRY(efv_model_open_input(context, model, input, index, source));
    EFV_TRY(efv_source_remark(context, source, model->feeds));
    EFV_SCRATCH_ZEROED(context, *statistics, model->statistics_length);
    for (const efv_channel *c = model->channels; c < model->channels + model->recipe.channel_count;
         c++)
        EFV_TRY(
            efv_channel_accumulate(context, source, c, *statistics + c->statistics_offset, NULL));
    return EFV_OK;
}

efv_status efv_accumulate(efv_context *context, const efv_model *model, const efv_input *input,
                          double *statistics) {
    EFV_SCOPE(context);
    EFV_SOURCE(source);
    double *own;
    EFV_TRY(accumulate(context, model, input, 0, &source, &own));
    efv_merge(model, own, statistics);
    return EFV_OK;
}

void efv_merge(const efv_model *model, const double *part, double *statistics) {
    for (size_t i = 0; i < model->statistics_length; i++)
        statistics[i] += part[i];
}

efv_status efv_finish(efv_context *context, const efv_model *model, const double *statistics,
                      float *vector) {
    for (const efv_channel *c = model->channels; c < model->channels + model->recipe.channel_count;
         c++)
        EFV_TRY(efv_channel_finish(context, c, statistics + c->statistics_offset, vector));
    return EFV_OK;
}

efv_status efv_encode_input(efv_context *context, const efv_model *model, const efv_input *input,
                            size_t index, float *vector) {
    EFV_SCOPE(context);
    EFV_SOURCE(source);
    double *statistics;
    EFV_TRY(accumulate(context, model, input, index, &source, &statistics));
    return efv_source_blame(context, &source, efv_finish(context, model, statistics, vector));
}

/* The statistics of each pooling cell start with the number of its rows. */
static bool has_rows(const efv_model *model, const double *statistics) {
    for (const efv_channel *c = model->channels; c < model->channels + model->recipe.channel_count;
         c++)
        for (size_t cell = 0; cell < c->pooling.cell_count; cell++)
            if (statistics[c->statistics_offset + cell * efv_encoder_statistics_length(c->encoder)])
                return true;
    return false;
}

efv_status efv_score_input(efv_context *context, const efv_model *model, const efv_input *input,
                           size_t index, float *scores) {
    EFV_SCOPE(context);
    EFV_SOURCE(source);
    const efv_head *head = model->head;
    double *statistics;
    EFV_TRY(accumulate(context, model, input, index, &source, &statistics));
    if (model->lookup) {
        efv_lookup_scores(model->lookup, statistics, scores);
        for (size_t i = 0; i < head->class_count; i++)
            scores[i] += head->biases[i];
    } else {
        float *vector;
        EFV_SCRATCH(context, vector, model->dimension);
        EFV_TRY(efv_source_blame(context, &source, efv_finish(context, model, statistics, vector)));
        head->kind->apply(head, model->isa, vector, scores);
    }
    if (!has_rows(model, statistics))
        efv_source_notice(
            context, &source,
            source.image
                ? "no patch fits in the image, its mask or its boxes, so its class is a guess"
                : "it holds no descriptors, so its class is a guess");
    return EFV_OK;
}

static efv_status read_whole_set(efv_context *context, const efv_source *source,
                                 const efv_channel *channel, efv_rows *rows) {
    EFV_TRY(efv_channel_rows_in_place(context, source, channel, true, rows));
    if (rows->device)
        return EFV_OK;
    efv_contents contents;
    efv_features features;
    EFV_TRY(efv_source_count(context, source, channel->feed, &contents));
    if (!contents.rows.count || contents.rows.count > efv_batch_rows(channel->feed->dimension))
        return EFV_ERROR_INPUT;
    EFV_TRY(efv_channel_describe(context, source, channel,
                                 (efv_describe_request){.count = contents.rows.count}, &features));
    *rows = features.rows;
    return EFV_OK;
}

static void close_group(efv_source (*sources)[EFV_MAX_GROUP]) {
    for (size_t i = 0; i < EFV_MAX_GROUP; i++)
        efv_source_close(&(*sources)[i]);
}

efv_status efv_encode_group(efv_context *context, const efv_model *model, size_t count,
                            const efv_input *const *inputs, float *const *vectors) {
    EFV_SCOPE(context);
    EFV_CLEANUP(close_group) efv_source sources[EFV_MAX_GROUP] = {0};
    for (size_t i = 0; i < count; i++)
        EFV_TRY(efv_model_open_input(context, model, inputs[i], i, &sources[i]));
    for (const efv_channel *c = model->channels; c < model->channels + model->recipe.channel_count;
         c++) {
        EFV_SCOPE(context);
        efv_rows sets[EFV_MAX_GROUP];
        const double *statistics;
        for (size_t i = 0; i < count; i++)
            EFV_TRY(read_whole_set(context, &sources[i], c, &sets[i]));
        EFV_TRY(efv_encoder_sum_sets(context, c->encoder, sets, count, &statistics));
        const size_t length = efv_encoder_statistics_length(c->encoder);
        for (size_t i = 0; i < count; i++)
            EFV_TRY(efv_channel_finish(context, c, statistics + i * length, vectors[i]));
    }
    return EFV_OK;
}
