#include "model/model.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

efv_status efv_model_new(efv_context *context, const efv_recipe *recipe, efv_model **model) {
    efv_model *made;
    EFV_NEW(context, made, 1);
    made->recipe = *recipe;
    made->isa = context->isa;
    made->c = NAN;
    for (size_t i = 0; i < recipe->channel_count; i++) {
        made->channels[i].recipe = &made->recipe.channels[i];
        made->channels[i].log_likelihood = NAN;
    }
    *model = made;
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
        efv_projection_free(channel->projection);
        free(channel->pca_mean);
        free(channel->pca_axes);
    }
    for (size_t i = 0; i < model->class_count; i++)
        free(model->class_names[i]);
    free(model->class_names);
    free(model->weights);
    free(model->biases);
    free(model->arrays);
    free(model->array_names);
    free(model);
}

efv_status efv_channel_set_pca(efv_context *context, efv_channel *channel, const double *mean,
                               const double *axes) {
    const size_t inputs = channel->input_dimension, outputs = channel->recipe->pca;
    EFV_NEW_RAW(context, channel->pca_mean, inputs);
    EFV_NEW_RAW(context, channel->pca_axes, outputs * inputs);
    memcpy(channel->pca_mean, mean, inputs * sizeof *mean);
    memcpy(channel->pca_axes, axes, outputs * inputs * sizeof *axes);
    return efv_projection_new(context, inputs, outputs, mean, axes, &channel->projection);
}

efv_status efv_model_copy_vocabulary(efv_context *context, const efv_model *from,
                                     const efv_recipe *recipe, efv_model **model) {
    EFV_OWNED(efv_model) made = NULL;
    EFV_TRY(efv_model_new(context, recipe, &made));
    for (size_t i = 0; i < recipe->channel_count; i++) {
        const efv_channel *old = &from->channels[i];
        efv_channel *channel = &made->channels[i];
        *channel = (efv_channel){.recipe = channel->recipe,
                                 .input_dimension = old->input_dimension,
                                 .input_side = old->input_side,
                                 .columns = old->columns,
                                 .theta = old->theta,
                                 .rows_seen = old->rows_seen,
                                 .iterations = old->iterations,
                                 .log_likelihood = old->log_likelihood,
                                 .converged = old->converged,
                                 .fitted = old->fitted};
        if (old->projection)
            EFV_TRY(efv_channel_set_pca(context, channel, old->pca_mean, old->pca_axes));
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

efv_describe_request efv_channel_request(const efv_channel *channel) {
    return (efv_describe_request){.projection = channel->projection,
                                  .unprojected = !channel->recipe->pca};
}

efv_rows efv_channel_shape(const efv_model *model, const efv_channel *channel) {
    if (model->recipe.images) {
        const efv_describe_request request = efv_channel_request(channel);
        return efv_described_shape(&channel->recipe->sampling, &request);
    }
    if (channel->projection)
        return (efv_rows){.dimension = channel->recipe->pca};
    return (efv_rows){.dimension = channel->input_dimension, .side = channel->input_side};
}

efv_status efv_model_add_classes(efv_context *context, efv_model *model, const char *const *names,
                                 size_t count, bool multilabel) {
    EFV_NEW(context, model->class_names, count);
    model->class_count = count;
    model->multilabel = multilabel;
    for (size_t i = 0; i < count; i++)
        EFV_ASSIGN(model->class_names[i], efv_copy_text(context, names[i]));
    EFV_NEW_RAW(context, model->weights, efv_product(count, model->dimension));
    EFV_NEW_RAW(context, model->biases, count);
    return EFV_OK;
}

static void list_array(efv_model *model, const char *folder, const char *name, efv_array array) {
    char *path = model->array_names[model->array_count];
    snprintf(path, EFV_ARRAY_NAME_SIZE, "%s/%s", folder, name);
    model->arrays[model->array_count++] = (efv_named_array){path, array};
}

efv_status efv_model_list_arrays(efv_context *context, efv_model *model) {
    size_t most = 2, count = 0;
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
        const size_t inputs = channel->input_dimension;
        char folder[32];
        snprintf(folder, sizeof folder, "channel%zu", i);
        if (channel->projection) {
            list_array(model, folder, "pca_mean",
                       (efv_array){channel->pca_mean, EFV_FLOAT64, 1, {inputs}, {0}, 0});
            list_array(
                model, folder, "pca_axes",
                (efv_array){
                    channel->pca_axes, EFV_FLOAT64, 2, {channel->recipe->pca, inputs}, {0}, 0});
        }
        const efv_named_array *arrays =
            channel->mixture ? efv_mixture_arrays(channel->mixture, &count) : NULL;
        for (size_t j = 0; arrays && j < count; j++)
            list_array(model, folder, arrays[j].name, arrays[j].array);
    }
    if (model->class_count) {
        const size_t classes = model->class_count;
        list_array(
            model, "classifier", "weights",
            (efv_array){model->weights, EFV_FLOAT32, 2, {classes, model->dimension}, {0}, 0});
        list_array(model, "classifier", "biases",
                   (efv_array){model->biases, EFV_FLOAT32, 1, {classes}, {0}, 0});
    }
    return EFV_OK;
}

static efv_status seal_channel(efv_context *context, const efv_model *model, efv_channel *channel) {
    const efv_rows shape = efv_channel_shape(model, channel);
    const bool histogram = channel->recipe->encoding.encoder == EFV_ENCODER_HISTOGRAM;
    const efv_mixture *mixture = channel->mixture;
    if (histogram != !mixture || !channel->recipe->pca != !channel->projection ||
        (mixture && efv_mixture_components(mixture) != channel->recipe->mixture.components) ||
        (mixture && efv_mixture_side(mixture) && !shape.side))
        return EFV_FAIL(context, EFV_ERROR_INPUT, "the arrays do not match the recipe");
    if (mixture && efv_mixture_dimension(mixture) != shape.dimension)
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "the mixture has %zu dimensions, but the descriptors have %zu",
                        efv_mixture_dimension(mixture), shape.dimension);
    if (channel->recipe->encoding.cardinality && channel->theta == 0)
        return EFV_FAIL(context, EFV_ERROR_USAGE,
                        "the cardinality term needs 'theta', the mean size of a training set");
    EFV_TRY(efv_pooling_parse(context, channel->recipe->pooling, &channel->pooling));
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

static efv_status seal_vocabulary(efv_context *context, efv_model *model) {
    double total_weight = 0;
    for (size_t i = 0; i < model->recipe.channel_count; i++)
        total_weight += model->recipe.channels[i].weight;
    for (size_t i = 0; i < model->recipe.channel_count; i++) {
        efv_channel *channel = &model->channels[i];
        EFV_TRY(seal_channel(context, model, channel));
        const size_t regions = channel->pooling.region_count;
        channel->gain = sqrt(channel->recipe->weight / total_weight / (double)regions);
        channel->offset = model->dimension;
        model->dimension += regions * efv_encoder_length(channel->encoder);
    }
    return efv_check_vector_length(context, model->dimension);
}

efv_status efv_model_complete(efv_context *context, efv_model *model) {
    if (!model->dimension)
        EFV_TRY(seal_vocabulary(context, model));
    const efv_channel *first = model->channels;
    if (model->class_count && model->recipe.channel_count == 1 && first->pooling.region_count == 1)
        EFV_TRY(efv_lookup_new(context, first->encoder, first->theta, model->weights,
                               model->class_count, &model->lookup));
    return efv_model_list_arrays(context, model);
}

efv_status efv_need_classifier(efv_context *context, const efv_model *model) {
    if (model->class_count)
        return EFV_OK;
    return EFV_FAIL(context, EFV_ERROR_INPUT,
                    "the model is a vocabulary without a classifier; train one with it first");
}

size_t efv_model_dimension(const efv_model *model) { return model->dimension; }

size_t efv_model_class_count(const efv_model *model) { return model->class_count; }

const char *efv_model_class_name(const efv_model *model, size_t index) {
    return index < model->class_count ? model->class_names[index] : NULL;
}

bool efv_model_is_multilabel(const efv_model *model) { return model->multilabel; }

const efv_named_array *efv_model_array(const efv_model *model, size_t index) {
    return index < model->array_count ? &model->arrays[index] : NULL;
}
