#include "model/places.h"

#include "model/encode.h"

efv_status efv_add_field_layer(efv_context *context, efv_model *model, efv_channel *channel) {
    const efv_channel_recipe *recipe = channel->recipe;
    efv_field_layer layer = {1, 1, efv_feed_shape(channel->feed).dimension, .share = channel->share,
                             .hand_crafted = !recipe->layer[0]};
    if (recipe->mixture.components != EFV_AUTO)
        layer.prototypes = recipe->mixture.components;
    if (!recipe->layer[0]) {
        layer.rows = layer.columns = efv_divide_up(recipe->sampling.square, recipe->sampling.step);
    } else if (!recipe->tap.average) {
        layer.rows = model->recipe.network->layers[recipe->tap.layer].rows;
        layer.columns = model->recipe.network->layers[recipe->tap.layer].columns;
    }
    if (EFV_MAX(layer.rows, layer.columns) > EFV_MOST_PLACES)
        return EFV_FAIL(context, EFV_ERROR_USAGE, "a layer has over %d places along a side",
                        EFV_MOST_PLACES);
    efv_field_add_layer(&model->field, layer);
    channel->layer = &model->field.layers[model->field.layer_count - 1];
    return EFV_OK;
}

efv_status efv_score_field(efv_context *context, const efv_model *model, const float *field,
                           efv_place_scores *places) {
    const efv_head *head = model->head;
    *places =
        (efv_place_scores){model->field.rows, model->field.columns, .depth = head->place_depth};
    EFV_SCRATCH(context, places->scores, efv_place_count(&model->field) * places->depth);
    EFV_SCRATCH(context, places->image_scores, head->class_count);
    return head->kind->apply_to_field(context, head, model->isa, field, places->image_scores,
                                      places->scores);
}

efv_status efv_score_places(efv_context *context, const efv_model *model, const efv_source *source,
                            efv_place_scores *places) {
    double *statistics;
    float *field;
    EFV_SCRATCH(context, field, model->dimension);
    EFV_TRY(efv_gather_statistics(context, model, source, &statistics));
    EFV_TRY(efv_finish_whole(context, model, statistics, field));
    return efv_score_field(context, model, field, places);
}

bool efv_model_is_anomaly(const efv_model *model) {
    return model->head && model->recipe.head.anomaly;
}
