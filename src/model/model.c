#include "model/model.h"

#include <math.h>
#include <stdio.h>

efv_status efv_model_new(efv_context *context, const efv_recipe *recipe, efv_model **model) {
    EFV_OWNED(efv_model) made = NULL;
    EFV_NEW(context, made, 1);
    made->recipe = *recipe;
    made->recipe.network = efv_network_share(recipe->network);
    made->isa = context->isa;
    for (size_t i = 0; i < recipe->channel_count; i++) {
        const efv_channel_recipe *own = &made->recipe.channels[i];
        efv_feed *feed = &made->feeds[i];
        *feed = (efv_feed){.extractor = own->layer[0]    ? &recipe->network->extractor
                                        : recipe->images ? &efv_grid_extractor
                                                         : &efv_file_extractor,
                           .tap = &own->tap,
                           .sampling = &own->sampling,
                           .radiometry = &made->radiometry,
                           .crop = recipe->crop,
                           .turned = recipe->turns == true && !efv_is_posed(&own->sampling),
                           .packed_bits = own->packed_bits,
                           .binary = efv_family_of(own)->binary,
                           .pca.outputs = own->pca};
        /* The entries of a patch's descriptor are of one size, so one unit serves them all. */
        feed->pca.rounded =
            feed->extractor == &efv_grid_extractor && own->mixture.fidelity == EFV_FIDELITY_FAST;
        const efv_rows raw = feed->extractor->shape(feed, &(efv_describe_request){0});
        feed->dimension = raw.dimension;
        feed->side = raw.side;
        made->channels[i] = (efv_channel){.recipe = own, .feed = feed, .em = EFV_EM_START};
    }
    efv_radiometry_init(recipe->bands, &made->radiometry);
    made->radiometry.origin = EFV_RANGE_PENDING;
    EFV_TRY(efv_radiometry_choose_bands(context, recipe->band_list, &made->radiometry));
    EFV_TRY(efv_radiometry_give_range(context, recipe->range, &made->radiometry));
    *model = EFV_TAKE(made);
    return EFV_OK;
}

void efv_model_free(efv_model *model) {
    if (!model)
        return;
    efv_lookup_free(model->lookup);
    for (size_t i = 0; i < model->recipe.channel_count; i++) {
        efv_channel *channel = &model->channels[i];
        efv_encoder_free(channel->encoder);
        efv_mixture_free(channel->mixture);
        efv_pca_clear(&channel->feed->pca);
    }
    efv_head_free(model->head);
    efv_whitening_free(model->whitening);
    efv_network_free(model->recipe.network);
    free(model->arrays);
    free(model->array_names);
    free(model);
}

efv_status efv_model_copy_vocabulary(efv_context *context, const efv_model *from,
                                     const efv_recipe *recipe, efv_model **model) {
    EFV_OWNED(efv_model) made = NULL;
    EFV_TRY(efv_model_new(context, recipe, &made));
    if (made->radiometry.origin == EFV_RANGE_PENDING) {
        made->radiometry = from->radiometry;
        EFV_TRY(efv_radiometry_choose_bands(context, recipe->band_list, &made->radiometry));
    }
    for (size_t i = 0; i < recipe->channel_count; i++) {
        const efv_channel *old = &from->channels[i];
        efv_channel *channel = &made->channels[i];
        efv_feed *feed = channel->feed;
        feed->dimension = old->feed->dimension;
        feed->side = old->feed->side;
        feed->columns = old->feed->columns;
        feed->magnification = old->feed->magnification;
        channel->theta = old->theta;
        channel->rows_seen = old->rows_seen;
        channel->em = old->em;
        if (old->feed->pca.projection)
            EFV_TRY(efv_pca_set(context, &feed->pca, feed->dimension, old->feed->pca.mean,
                                old->feed->pca.axes));
        if (old->mixture) {
            size_t count;
            const efv_named_array *arrays = efv_mixture_arrays(old->mixture, &count);
            EFV_TRY(efv_mixture_from_arrays(context, &channel->recipe->mixture, arrays, count,
                                            &channel->mixture));
        }
    }
    *model = EFV_TAKE(made);
    return EFV_OK;
}

void efv_model_use_cache(efv_model *model, struct efv_output_cache *cache) {
    for (size_t i = 0; i < model->recipe.channel_count; i++)
        model->feeds[i].cache = cache;
}

static void list_array(efv_model *model, const char *folder, const char *name, efv_array array) {
    char *path = model->array_names[model->array_count];
    snprintf(path, EFV_ARRAY_NAME_SIZE, "%s/%s", folder, name);
    model->arrays[model->array_count++] = (efv_named_array){path, array};
}

efv_status efv_model_list_arrays(efv_context *context, efv_model *model) {
    size_t most = EFV_MAX_HEAD_ARRAYS + EFV_WHITENING_ARRAYS + 1, count = 0;
    for (size_t i = 0; i < model->recipe.channel_count; i++) {
        if (model->channels[i].mixture)
            efv_mixture_arrays(model->channels[i].mixture, &count);
        most += 2 + count;
    }
    free(EFV_TAKE(model->arrays));
    free(EFV_TAKE(model->array_names));
    model->array_count = 0;
    EFV_NEW(context, model->arrays, most);
    EFV_NEW(context, model->array_names, most);

    for (size_t i = 0; i < model->recipe.channel_count; i++) {
        const efv_channel *channel = &model->channels[i];
        const efv_pca *pca = &channel->feed->pca;
        const size_t inputs = channel->feed->dimension;
        char folder[32];
        snprintf(folder, sizeof folder, "channel%zu", i);
        if (pca->projection) {
            list_array(model, folder, "pca_mean",
                       (efv_array){pca->mean, EFV_FLOAT64, 1, .shape = {inputs}});
            list_array(model, folder, "pca_axes",
                       (efv_array){pca->axes, EFV_FLOAT64, 2, .shape = {pca->outputs, inputs}});
        }
        const efv_named_array *arrays =
            channel->mixture ? efv_mixture_arrays(channel->mixture, &count) : NULL;
        for (size_t j = 0; arrays && j < count; j++)
            list_array(model, folder, arrays[j].name, arrays[j].array);
    }
    const efv_network *network = model->recipe.network;
    if (network)
        model->arrays[model->array_count++] =
            (efv_named_array){"network", {network->bytes, EFV_UINT8, 1, .shape = {network->size}}};
    for (size_t i = 0; model->whitening && i < EFV_WHITENING_ARRAYS; i++)
        model->arrays[model->array_count++] = model->whitening->arrays[i];
    for (size_t i = 0; model->head && i < EFV_MAX_HEAD_ARRAYS && model->head->arrays[i].name; i++)
        model->arrays[model->array_count++] = model->head->arrays[i];
    return EFV_OK;
}

static efv_status complete_channel(efv_context *context, efv_channel *channel) {
    const efv_rows shape = efv_feed_shape(channel->feed);
    const bool histogram = !efv_has_mixture(channel->recipe);
    const efv_mixture *mixture = channel->mixture;
    if (histogram != !mixture || !channel->recipe->pca != !channel->feed->pca.projection ||
        (mixture && mixture->components != channel->recipe->mixture.components) ||
        (mixture && mixture->hyper.side && !shape.side))
        return EFV_FAIL(context, EFV_ERROR_INPUT, "the arrays do not match the recipe");
    if (mixture && mixture->hyper.dimension != shape.dimension)
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "the mixture has %zu dimensions, but the descriptors have %zu",
                        mixture->hyper.dimension, shape.dimension);
    if (channel->recipe->encoding.cardinality && channel->theta == 0)
        return EFV_FAIL(context, EFV_ERROR_USAGE,
                        "the cardinality term needs 'theta', the mean size of a training set");
    if (efv_is_field(channel->recipe))
        return EFV_OK;
    const bool bits = histogram || shape.type == EFV_ROWS_BITS;
    return efv_encoder_new(context, &channel->recipe->encoding, mixture, bits ? shape.dimension : 0,
                           &channel->encoder);
}

efv_status efv_check_vector_length(efv_context *context, size_t length) {
    if (length <= EFV_MAX_VECTOR)
        return EFV_OK;
    return EFV_FAIL(context, EFV_ERROR_USAGE,
                    "vectors would have at least %zu entries, and the limit is %d; lower K", length,
                    EFV_MAX_VECTOR);
}

/* Takes the channel that ends the vector so far. */
static void list_parts(efv_model *model, size_t index) {
    const efv_channel *channel = &model->channels[index];
    const size_t turned = channel->pooling.turned_count * efv_region_length(channel);
    efv_parts *parts = &model->parts;
    if (channel->offset + turned < model->dimension)
        parts->items[parts->count++] =
            (efv_part){model->dimension - turned, index, .replaceable = turned > 0};
    if (turned)
        parts->items[parts->count++] = (efv_part){model->dimension, index, .turned = true};
}

static efv_status complete_vocabulary(efv_context *context, efv_model *model) {
    double total_weight = 0;
    for (size_t i = 0; i < model->recipe.channel_count; i++)
        total_weight += model->recipe.channels[i].weight;
    for (size_t i = 0; i < model->recipe.channel_count; i++) {
        efv_channel *channel = &model->channels[i];
        EFV_TRY(complete_channel(context, channel));
        EFV_TRY(efv_pooling_of(context, &model->recipe, channel->recipe, &channel->pooling));
        const size_t regions = channel->pooling.region_count;
        channel->share = channel->recipe->weight / total_weight;
        channel->offset = model->dimension;
        if (efv_is_field(channel->recipe))
            EFV_TRY(efv_channel_add_layer(context, channel, model->recipe.network, &model->field));
        model->dimension += regions * efv_region_length(channel);
        list_parts(model, i);
        channel->statistics_offset = model->statistics_length;
        model->statistics_length += channel->pooling.cell_count * efv_cell_length(channel);
    }
    return efv_check_vector_length(context, model->dimension);
}

efv_status efv_model_complete(efv_context *context, efv_model *model) {
    if (model->radiometry.origin == EFV_RANGE_PENDING)
        model->radiometry.origin = EFV_RANGE_FULL_SCALE;
    if (!model->dimension)
        EFV_TRY(complete_vocabulary(context, model));
    const efv_channel *first = model->channels;
    const efv_head *head = model->head;
    if (head && head->weights && model->recipe.channel_count == 1 &&
        first->pooling.cell_count == 1 && first->pooling.region_count == 1)
        EFV_TRY(efv_lookup_new(context, first->encoder, first->theta, head->weights,
                               head->class_count, &model->lookup));
    return efv_model_list_arrays(context, model);
}

efv_status efv_refuse_reduce(efv_context *context, const efv_recipe *recipe) {
    if (recipe->reduce == EFV_AUTO)
        return EFV_OK;
    return EFV_FAIL(context, EFV_ERROR_USAGE,
                    "'reduce' is learned from many inputs at once; leave it out here, and add it "
                    "to the finished vocabulary");
}

efv_status efv_need_head(efv_context *context, const efv_model *model) {
    if (model->head)
        return EFV_OK;
    return EFV_FAIL(context, EFV_ERROR_INPUT,
                    "the model is a vocabulary without a classifier; train one with it first");
}

size_t efv_model_dimension(const efv_model *model) {
    return model->whitening ? model->whitening->outputs : model->dimension;
}

size_t efv_model_statistics_length(const efv_model *model) { return model->statistics_length; }

size_t efv_model_class_count(const efv_model *model) {
    return model->head ? model->head->class_count : 0;
}

const char *efv_model_class_name(const efv_model *model, size_t index) {
    return index < efv_model_class_count(model) ? model->head->class_names[index] : NULL;
}

bool efv_model_is_multilabel(const efv_model *model) {
    return model->head && model->head->multilabel;
}

float efv_model_reject_rate(const efv_model *model) {
    return model->head && model->head->familiarity.count ? (float)model->recipe.head.reject : NAN;
}

size_t efv_rank(const efv_model *model, const float *scores, size_t *ranking) {
    return model->head ? efv_head_rank(model->head, scores, ranking) : 0;
}

const efv_named_array *efv_model_array(const efv_model *model, size_t index) {
    return index < model->array_count ? &model->arrays[index] : NULL;
}
