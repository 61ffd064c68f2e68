#include "job/apply/encode.h"

#include <string.h>

#include "head/classifier/svm.h"
#include "job/batches.h"

typedef struct set_job {
    const efv_source *source;
    const efv_channel *channel;
} set_job;

static efv_status add_set_rows(efv_context *worker, size_t first, size_t count, double *statistics,
                               void *argument) {
    const set_job *job = argument;
    efv_rows rows;
    EFV_TRY(efv_source_rows(worker, job->source, job->channel, first, count, &rows));
    return efv_source_blame_rows(
        worker, job->source, job->channel, first, count,
        efv_encoder_accumulate(worker, job->channel->encoder, &rows, statistics));
}

efv_status efv_channel_statistics(efv_context *context, const efv_source *source,
                                  const efv_channel *channel, bool positions,
                                  efv_features *features, double **cells) {
    const size_t length = efv_encoder_statistics_length(channel->encoder);
    if (!source->scene) {
        EFV_SCRATCH(context, *cells, length);
        efv_rows in_place;
        EFV_TRY(efv_source_in_place(context, source, channel, true, &in_place));
        if (in_place.device) {
            const efv_status status = efv_encoder_accumulate(
                context, channel->encoder, &in_place, memset(*cells, 0, length * sizeof **cells));
            if (status != EFV_ERROR_INPUT) /* or else the host finds the row at fault */
                return status;
        }
        return efv_sum_batches(context, source->array.shape[0], channel->input_dimension,
                               add_set_rows, &(set_job){source, channel}, length, *cells);
    }
    efv_describe_request request = efv_channel_request(channel);
    request.cuts = &channel->pooling.cuts;
    request.positions = positions;
    EFV_TRY(efv_source_features(context, source, channel, &request, features));
    EFV_SCRATCH_ZEROED(context, *cells, efv_product(channel->pooling.cell_count, length));
    for (size_t cell = 0; cell < channel->pooling.cell_count; cell++) {
        const size_t *start = &features->cell_starts[cell];
        const efv_rows rows = efv_rows_slice(&features->rows, start[0], start[1] - start[0]);
        EFV_TRY(efv_source_blame(
            context, source,
            efv_encoder_accumulate(context, channel->encoder, &rows, *cells + cell * length)));
    }
    return EFV_OK;
}

efv_status efv_channel_finish(efv_context *context, const efv_channel *channel, const double *cells,
                              float *vector) {
    EFV_SCOPE(context);
    const efv_pooling *pooling = &channel->pooling;
    const size_t length = efv_encoder_statistics_length(channel->encoder);
    double *room;
    EFV_SCRATCH(context, room, pooling->cell_count > 1 ? length : 0);
    vector += channel->offset;
    for (const efv_region *r = pooling->regions; r < pooling->regions + pooling->region_count;
         r++) {
        EFV_TRY(efv_encoder_finish(context, channel->encoder,
                                   efv_region_statistics(pooling, r, cells, length, room),
                                   channel->theta * r->area, channel->gain, vector));
        vector += efv_encoder_length(channel->encoder);
    }
    return EFV_OK;
}

static size_t rows_in(const efv_channel *channel, const double *cells) {
    const size_t length = efv_encoder_statistics_length(channel->encoder);
    size_t rows = 0;
    for (size_t cell = 0; cell < channel->pooling.cell_count; cell++)
        rows += (size_t)cells[cell * length];
    return rows;
}

static efv_status encode_source(efv_context *context, const efv_model *model,
                                const efv_source *source, float *vector, size_t *rows) {
    *rows = 0;
    for (size_t i = 0; i < model->recipe.channel_count; i++) {
        const efv_channel *channel = &model->channels[i];
        efv_features features;
        double *cells;
        EFV_TRY(efv_channel_statistics(context, source, channel, false, &features, &cells));
        EFV_TRY(
            efv_source_blame(context, source, efv_channel_finish(context, channel, cells, vector)));
        *rows += rows_in(channel, cells);
    }
    return EFV_OK;
}

efv_status efv_encode_input(efv_context *context, const efv_model *model, const efv_input *input,
                            size_t index, float *vector) {
    EFV_SCOPE(context);
    EFV_SOURCE(source);
    size_t rows;
    EFV_TRY(efv_source_open(context, &model->recipe, input, index, &source));
    return encode_source(context, model, &source, vector, &rows);
}

static void add_biases(const efv_model *model, float *scores) {
    for (size_t i = 0; i < model->class_count; i++)
        scores[i] += model->biases[i];
}

void efv_score_vector(const efv_model *model, const float *vector, float *scores) {
    efv_linear_scores(model->isa, model->weights, model->class_count, model->dimension, vector,
                      scores);
    add_biases(model, scores);
}

efv_status efv_score_input(efv_context *context, const efv_model *model, const efv_input *input,
                           size_t index, float *scores) {
    EFV_SCOPE(context);
    EFV_SOURCE(source);
    size_t rows;
    EFV_TRY(efv_source_open(context, &model->recipe, input, index, &source));
    if (model->lookup) {
        efv_features features;
        double *counts;
        EFV_TRY(
            efv_channel_statistics(context, &source, model->channels, false, &features, &counts));
        rows = rows_in(model->channels, counts);
        efv_lookup_scores(model->lookup, counts, scores);
        add_biases(model, scores);
    } else {
        float *vector;
        EFV_SCRATCH(context, vector, model->dimension);
        EFV_TRY(encode_source(context, model, &source, vector, &rows));
        efv_score_vector(model, vector, scores);
    }
    if (!rows)
        efv_source_notice(
            context, &source,
            source.scene
                ? "no patch fits in the image, its mask or its boxes, so its class is a guess"
                : "it holds no descriptors, so its class is a guess");
    return EFV_OK;
}
