/* A class's score, split among the descriptors that made it. */
#include <string.h>

#include "head/metrics.h"
#include "job/apply/encode.h"
#include "job/result.h"

typedef struct evidence {
    efv_features features;
    double *cells;
} evidence;

static efv_status gather(efv_context *context, const efv_source *source, const efv_channel *channel,
                         evidence *e) {
    *e = (evidence){0};
    EFV_TRY(efv_channel_statistics(context, source, channel, true, &e->features, &e->cells));
    if (source->scene || !source->array.shape[0])
        return EFV_OK;
    const size_t count = e->features.cell_starts[1] = source->array.shape[0];
    return efv_source_rows(context, source, channel, 0, count, &e->features.rows);
}

static efv_status attribute(efv_context *context, const efv_channel *channel, const evidence *e,
                            const float *weights, double *contributions, double *cardinality) {
    EFV_SCOPE(context);
    const efv_pooling *pooling = &channel->pooling;
    const size_t length = efv_encoder_statistics_length(channel->encoder);
    double *room;
    efv_attribution *parts;
    EFV_SCRATCH(context, room, length);
    EFV_SCRATCH(context, parts, pooling->cell_count);
    weights += channel->offset;
    for (const efv_region *r = pooling->regions; r < pooling->regions + pooling->region_count;
         r++) {
        const double *statistics = efv_region_statistics(pooling, r, e->cells, length, room);
        size_t count = 0;
        for (size_t cell = 0; cell < pooling->cell_count; cell++) {
            const size_t *start = &e->features.cell_starts[cell];
            const efv_rows rows = efv_rows_slice(&e->features.rows, start[0], start[1] - start[0]);
            if (efv_region_has_cell(pooling, r, cell))
                parts[count++] = (efv_attribution){rows, contributions + start[0]};
        }
        double term = 0;
        EFV_TRY(efv_encoder_attribute(context, channel->encoder, statistics,
                                      channel->theta * r->area, channel->gain, weights, parts,
                                      count, &term));
        *cardinality += term;
        weights += efv_encoder_length(channel->encoder);
    }
    return EFV_OK;
}

static efv_status add_numbers(efv_context *context, efv_result *result, const char *name,
                              const double *values, size_t count) {
    double *data;
    EFV_ASSIGN(data, efv_result_add(context, result, name,
                                    (efv_array){NULL, EFV_FLOAT64, 1, {count}, {0}, 0}));
    memcpy(data, values, count * sizeof *data);
    return EFV_OK;
}

static efv_status add_places(efv_context *context, const efv_source *source,
                             const evidence *channels, size_t count, efv_result *result) {
    efv_patch *positions;
    EFV_ASSIGN(positions, efv_result_add(context, result, "positions",
                                         (efv_array){NULL, EFV_FLOAT32, 2, {count, 3}, {0}, 0}));
    for (size_t done = 0; done < count; channels++)
        for (size_t i = 0; i < channels->features.rows.count; i++)
            positions[done++] = channels->features.patches[i];
    return add_numbers(context, result, "size",
                       (double[]){(double)source->width, (double)source->height}, 2);
}

efv_status efv_explain(efv_context *context, const efv_model *model, const efv_input *input,
                       size_t class_index, efv_result **result) {
    EFV_TRY(efv_need_classifier(context, model));
    if (class_index != EFV_BEST_CLASS && class_index >= model->class_count)
        return EFV_FAIL(context, EFV_ERROR_USAGE, "the model has no class number %zu", class_index);
    EFV_SCOPE(context);
    EFV_SOURCE(source);
    evidence *channels;
    float *vector, *scores;
    size_t count = 0;
    EFV_SCRATCH(context, channels, model->recipe.channel_count);
    EFV_SCRATCH(context, vector, model->dimension);
    EFV_SCRATCH(context, scores, model->class_count);
    EFV_TRY(efv_source_open(context, &model->recipe, input, 0, &source));
    for (size_t i = 0; i < model->recipe.channel_count; i++) {
        EFV_TRY(gather(context, &source, &model->channels[i], &channels[i]));
        EFV_TRY(efv_channel_finish(context, &model->channels[i], channels[i].cells, vector));
        count += channels[i].features.rows.count;
    }
    efv_score_vector(model, vector, scores);
    if (class_index == EFV_BEST_CLASS)
        class_index = efv_best_class(scores, model->class_count);

    EFV_OWNED(efv_result) made = NULL;
    double *contributions, cardinality = 0;
    int64_t *chosen;
    EFV_TRY(efv_result_new(context, &made));
    EFV_ASSIGN(contributions, efv_result_add(context, made, "contributions",
                                             (efv_array){NULL, EFV_FLOAT64, 1, {count}, {0}, 0}));
    for (size_t i = 0; i < model->recipe.channel_count; i++) {
        EFV_TRY(attribute(context, &model->channels[i], &channels[i],
                          model->weights + class_index * model->dimension, contributions,
                          &cardinality));
        contributions += channels[i].features.rows.count;
    }
    if (source.scene)
        EFV_TRY(add_places(context, &source, channels, count, made));
    EFV_TRY(add_numbers(context, made, "score", &(double){scores[class_index]}, 1));
    EFV_TRY(add_numbers(context, made, "bias", &(double){model->biases[class_index]}, 1));
    EFV_TRY(add_numbers(context, made, "cardinality", &cardinality, 1));
    EFV_ASSIGN(chosen, efv_result_add(context, made, "class",
                                      (efv_array){NULL, EFV_INT64, 1, {1}, {0}, 0}));
    *chosen = (int64_t)class_index;
    *result = EFV_TAKE(made);
    return EFV_OK;
}
