#include "model/channel.h"

#include <string.h>

#include "base/sum.h"
#include "family/family.h"
#include "model/lay_out.h"

/* One place of a network's map of more than this sees too little, so its neighbours are added. */
enum { FINE_PLACES = 400 };

/* The argument of a sum over the rows of one input. */
typedef struct reading {
    const efv_source *source;
    const efv_channel *channel;
    efv_features *features; /* NULL unless they are to be kept */
} reading;

static efv_status check_rows(efv_context *context, size_t first, size_t count, double *no_sums,
                             const void *argument) {
    (void)no_sums;
    EFV_SCOPE(context);
    const reading *r = argument;
    const efv_feed *feed = r->channel->feed;
    efv_features raw;
    efv_rows valid;
    EFV_TRY(efv_source_describe(context, r->source, feed,
                                &(efv_describe_request){.first = first, .count = count}, &raw));
    const efv_family *family = efv_family_at(
        feed->pca.outputs ? efv_family_taking(false, false) : r->channel->recipe->mixture.family);
    const efv_status status = efv_validate_rows(context, family, &raw.rows, first, &valid);
    if (status == EFV_ERROR_INPUT && raw.bytes && family->binary)
        efv_extend_message(context, "if each byte holds 8 bits, set packed-bits");
    return efv_source_blame(context, r->source, status);
}

/* Returns the status of work on some rows, and after a failure looks for the value at fault. */
static efv_status blame_rows(efv_context *context, const reading *r, size_t first, size_t count,
                             efv_status status) {
    if (status == EFV_ERROR_INPUT && !r->source->image)
        EFV_TRY(check_rows(context, first, count, NULL, r));
    return efv_source_blame(context, r->source, status);
}

efv_status efv_channel_describe(efv_context *context, const efv_source *source,
                                const efv_channel *channel, efv_describe_request request,
                                efv_features *features) {
    const efv_channel_recipe *recipe = channel->recipe;
    request.projection = channel->feed->pca.projection;
    request.unprojected = !channel->feed->pca.outputs;
    EFV_TRY(efv_source_describe(context, source, channel->feed, &request, features));
    if (channel->layer || (!request.projection && !request.unprojected))
        return EFV_OK; /* No mixture takes them: they go to a field, or to fitting the PCA. */
    const efv_rows rows = features->rows;
    const efv_status status =
        efv_validate_lazily(context, efv_family_of(recipe), &rows, &features->rows);
    if (status != EFV_ERROR_INPUT || !source->image)
        return blame_rows(context, &(reading){source, channel, NULL}, request.first, request.count,
                          status);
    efv_prefix_message(context, "the %s family does not suit %s descriptors",
                       efv_family_at(recipe->mixture.family)->name,
                       recipe->layer[0] ? "a network's"
                                        : efv_descriptor(recipe->sampling.descriptor)->name);
    return EFV_ERROR_USAGE;
}

efv_status efv_channel_rows_in_place(efv_context *context, const efv_source *source,
                                     const efv_channel *channel, bool lazily, efv_rows *rows) {
    *rows = (efv_rows){0};
    if (!source->input->array.device || !efv_has_mixture(channel->recipe))
        return EFV_OK;
    efv_features features;
    bool valid = false;
    EFV_TRY(efv_source_describe(context, source, channel->feed,
                                &(efv_describe_request){.in_place = true}, &features));
    if (features.rows.count)
        EFV_TRY(efv_validate_in_place(context, efv_family_of(channel->recipe), &features.rows,
                                      lazily, &valid));
    if (valid)
        *rows = features.rows;
    return EFV_OK;
}

efv_status efv_channel_check_set(efv_context *context, const efv_source *source,
                                 const efv_channel *channel) {
    efv_contents contents;
    efv_rows in_place;
    EFV_TRY(efv_source_count(context, source, channel->feed, &contents));
    EFV_TRY(efv_channel_rows_in_place(context, source, channel, false, &in_place));
    return efv_sum_batches(context, in_place.device ? 0 : contents.rows.count,
                           contents.rows.dimension, check_rows, &(reading){source, channel, NULL},
                           NULL, 0);
}

static efv_status add_rows(efv_context *context, size_t first, size_t count, double *cells,
                           const void *argument) {
    const reading *r = argument;
    const efv_channel *channel = r->channel;
    const efv_describe_request request = {
        .cuts = &channel->pooling.cuts, .positions = r->features, .first = first, .count = count};
    efv_features own, *features = r->features ? r->features : &own;
    EFV_TRY(efv_channel_describe(context, r->source, channel, request, features));
    const size_t length = efv_encoder_statistics_length(channel->encoder);
    for (size_t cell = 0; cell < channel->pooling.cell_count; cell++) {
        const efv_rows rows = efv_cell_rows(features, cell);
        EFV_TRY(blame_rows(
            context, r, first, count,
            efv_encoder_accumulate(context, channel->encoder, &rows, cells + cell * length)));
    }
    return EFV_OK;
}

efv_status efv_channel_add_layer(efv_context *context, efv_channel *channel,
                                 const efv_network *network, efv_field_shape *field) {
    const efv_channel_recipe *recipe = channel->recipe;
    efv_field_layer layer = {1, 1, efv_feed_shape(channel->feed).dimension, .share = channel->share,
                             .hand_crafted = !recipe->layer[0]};
    if (recipe->mixture.components != EFV_AUTO)
        layer.prototypes = recipe->mixture.components;
    if (!recipe->layer[0]) {
        layer.rows = layer.columns = efv_divide_up(recipe->sampling.square, recipe->sampling.step);
    } else if (!recipe->tap.average) {
        layer.rows = network->layers[recipe->tap.layer].rows;
        layer.columns = network->layers[recipe->tap.layer].columns;
    }
    if (EFV_MAX(layer.rows, layer.columns) > EFV_MOST_PLACES)
        return EFV_FAIL(context, EFV_ERROR_USAGE, "a layer has over %d places along a side",
                        EFV_MOST_PLACES);
    efv_field_add_layer(field, layer);
    channel->layer = &field->layers[field->layer_count - 1];
    return EFV_OK;
}

static efv_status lay_out(efv_context *context, const efv_source *source,
                          const efv_channel *channel, double *statistics) {
    efv_features features;
    EFV_TRY(efv_channel_describe(context, source, channel,
                                 (efv_describe_request){.positions = true}, &features));
    const bool smooth = channel->recipe->layer[0] && efv_layer_cells(channel->layer) > FINE_PLACES;
    return efv_lay_out_rows(context, channel->layer, smooth, source->image, &features, statistics);
}

efv_status efv_channel_accumulate(efv_context *context, const efv_source *source,
                                  const efv_channel *channel, double *cells,
                                  efv_features *features) {
    if (channel->layer)
        return lay_out(context, source, channel, cells);
    if (source->image)
        return add_rows(context, 0, 0, cells, &(reading){source, channel, features});
    efv_contents contents;
    efv_rows in_place;
    EFV_TRY(efv_source_count(context, source, channel->feed, &contents));
    const size_t count = contents.rows.count,
                 length = efv_encoder_statistics_length(channel->encoder);
    if (features && count)
        EFV_TRY(efv_channel_describe(context, source, channel,
                                     (efv_describe_request){.count = count}, features));
    EFV_TRY(efv_channel_rows_in_place(context, source, channel, true, &in_place));
    if (in_place.device) {
        const efv_status status =
            efv_encoder_accumulate(context, channel->encoder, &in_place, cells);
        if (status != EFV_ERROR_INPUT)
            return status;
        memset(cells, 0, length * sizeof *cells); /* the host finds the row at fault */
    }
    return efv_sum_batches(context, count, channel->feed->dimension, add_rows,
                           &(reading){source, channel, NULL}, cells, length);
}

efv_status efv_channel_finish(efv_context *context, const efv_channel *channel, const double *cells,
                              float *vector) {
    if (channel->layer) {
        efv_finish_layer(channel->layer, cells, vector);
        return EFV_OK;
    }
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
                                   channel->theta * r->area, efv_region_gain(channel, r), vector));
        vector += efv_encoder_length(channel->encoder);
    }
    return EFV_OK;
}
