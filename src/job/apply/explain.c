/* A class's score, split among the descriptors that made it. */
#include "head/metrics.h"
#include "job/classes.h"
#include "job/result.h"
#include "model/encode.h"
#include "model/model.h"

/* The mean of a network's layer is scaled to unit length, so the sum of the layer's rows gives the
 * same vector. Those then show where its evidence lies. */
static efv_status accumulate(efv_context *context, const efv_source *source,
                             const efv_channel *channel, double *statistics,
                             efv_features *features) {
    efv_channel own = *channel;
    efv_feed feed = *channel->feed;
    efv_tap tap = *feed.tap;
    own.feed = &feed;
    feed.tap = &tap;
    tap.average = false;
    return efv_channel_accumulate(context, source, &own, statistics + own.statistics_offset,
                                  features);
}

static efv_status attribute(efv_context *context, const efv_channel *channel,
                            const efv_features *features, const double *cells, const float *weights,
                            double *contributions, double *cardinality) {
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
        const double *statistics = efv_region_statistics(pooling, r, cells, length, room);
        size_t count = 0;
        for (size_t cell = 0; cell < pooling->cell_count; cell++)
            if (efv_region_has_cell(pooling, r, cell))
                parts[count++] = (efv_attribution){efv_cell_rows(features, cell),
                                                   contributions + features->cell_starts[cell]};
        double term = 0;
        EFV_TRY(efv_encoder_attribute(context, channel->encoder, statistics,
                                      channel->theta * r->area, efv_region_gain(channel, r),
                                      weights, parts, count, &term));
        *cardinality += term;
        weights += efv_encoder_length(channel->encoder);
    }
    return EFV_OK;
}

static efv_status add_places(efv_context *context, const efv_source *source,
                             const efv_features *channels, size_t count, efv_result *result) {
    efv_patch *positions;
    EFV_ASSIGN(positions, efv_result_add(context, result, "positions",
                                         (efv_array){NULL, EFV_FLOAT32, 2, {count, 3}, {0}, 0}));
    for (size_t done = 0; done < count; channels++)
        for (size_t i = 0; i < channels->rows.count; i++)
            positions[done++] = channels->patches[i];
    const efv_array size = {(double[]){source->width, source->height}, EFV_FLOAT64, 1,
                            .shape = {2}};
    return efv_result_add(context, result, "size", size) ? EFV_OK : EFV_ERROR_MEMORY;
}

efv_status efv_explain(efv_context *context, const efv_model *model, const efv_input *input,
                       size_t class_index, efv_result **result) {
    EFV_TRY(efv_need_head(context, model));
    const efv_head *head = model->head;
    if (!head->weights)
        return EFV_FAIL(context, EFV_ERROR_USAGE,
                        "this model scores places, so its score is no sum over patches; the map of "
                        "its evidence shows them");
    EFV_TRY(efv_check_class(context, model, class_index));
    EFV_SCOPE(context);
    EFV_SOURCE(source);
    efv_features *channels;
    double *statistics;
    float *vector, *scores;
    size_t count = 0;
    EFV_SCRATCH_ZEROED(context, channels, model->recipe.channel_count);
    EFV_SCRATCH_ZEROED(context, statistics, model->statistics_length);
    EFV_SCRATCH(context, vector, model->dimension);
    EFV_SCRATCH(context, scores, head->class_count);
    EFV_TRY(efv_model_open_input(context, model, input, 0, &source));
    EFV_TRY(efv_source_remark(context, &source, model->feeds));
    for (size_t i = 0; i < model->recipe.channel_count; i++) {
        EFV_TRY(accumulate(context, &source, &model->channels[i], statistics, &channels[i]));
        count += channels[i].rows.count;
    }
    EFV_TRY(efv_finish_whole(context, model, statistics, vector));
    head->kind->apply(head, model->isa, 1, &(const float *){vector}, &scores);
    if (class_index == EFV_BEST_CLASS)
        class_index = efv_best_class(scores, head->class_count);

    EFV_OWNED(efv_result) made = NULL;
    double *contributions, cardinality = 0;
    EFV_TRY(efv_result_new(context, &made));
    EFV_ASSIGN(contributions, efv_result_add(context, made, "contributions",
                                             (efv_array){NULL, EFV_FLOAT64, 1, {count}, {0}, 0}));
    for (size_t i = 0; i < model->recipe.channel_count; i++) {
        EFV_TRY(attribute(context, &model->channels[i], &channels[i],
                          statistics + model->channels[i].statistics_offset,
                          head->weights + class_index * model->dimension, contributions,
                          &cardinality));
        contributions += channels[i].rows.count;
    }
    if (source.image)
        EFV_TRY(add_places(context, &source, channels, count, made));
    const double score = scores[class_index];
    if (efv_model_is_calibrated(model))
        EFV_TRY(efv_probabilities(context, model, scores, 1, scores));
    const double probability = efv_model_is_calibrated(model) ? scores[class_index] : NAN;
    const efv_named_array scalars[] = {
        {"score", {&score, EFV_FLOAT64, 1, .shape = {1}}},
        {"probability", {&probability, EFV_FLOAT64, 1, .shape = {1}}},
        {"bias", {&(double){head->biases[class_index]}, EFV_FLOAT64, 1, .shape = {1}}},
        {"cardinality", {&cardinality, EFV_FLOAT64, 1, .shape = {1}}},
        {"class", {&(int64_t){(int64_t)class_index}, EFV_INT64, 1, .shape = {1}}}};
    for (size_t i = 0; i < EFV_COUNT(scalars); i++)
        if (!efv_result_add(context, made, scalars[i].name, scalars[i].array))
            return EFV_ERROR_MEMORY;
    *result = EFV_TAKE(made);
    return EFV_OK;
}
