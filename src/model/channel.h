/* One channel of a model: from an input to its rows, their statistics, and its part of a vector. */
#pragma once

#include <math.h>

#include "extractor/source.h"
#include "mixture/arrays.h"
#include "mixture/em.h"
#include "recipe/pooling.h"
#include "recipe/recipe.h"

typedef struct efv_channel {
    const efv_channel_recipe *recipe;
    efv_feed *feed;
    efv_mixture *mixture; /* NULL for a histogram */
    double theta;         /* the mean size of a training set, as in eq. 6; 0 if unknown */
    size_t rows_seen;
    efv_em_state em;

    /* Worked out by efv_model_complete. */
    efv_encoder *encoder; /* or else: */
    const efv_field_layer *layer;
    efv_pooling pooling;
    size_t offset, statistics_offset; /* in the model's vector and statistics */
    double share;                     /* of the vector's squared length */
} efv_channel;

/* The entries of the vector for each region, and of the statistics for each pooling cell. */
static inline size_t efv_region_length(const efv_channel *channel) {
    return channel->layer ? efv_layer_length(channel->layer) : efv_encoder_length(channel->encoder);
}

static inline size_t efv_cell_length(const efv_channel *channel) {
    return channel->layer ? 1 + efv_layer_length(channel->layer)
                          : efv_encoder_statistics_length(channel->encoder);
}

/* The length of a region's part of the vector. */
static inline double efv_region_gain(const efv_channel *channel, const efv_region *region) {
    return sqrt(channel->share / region->sharers);
}

/* Describes the input for the channel's mixture or, until its PCA is fitted, for that. It fills in
 * the request's projection. A NaN among Gaussian rows is left for the pass to find, which saves
 * reading them twice. */
efv_status efv_channel_describe(efv_context *context, const efv_source *source,
                                const efv_channel *channel, efv_describe_request request,
                                efv_features *features);

/* All of a set that lies on the GPU, if the mixture can take it there; if not, `rows` is all zero.
 * `lazily` leaves a NaN for the pass to find. */
efv_status efv_channel_rows_in_place(efv_context *context, const efv_source *source,
                                     const efv_channel *channel, bool lazily, efv_rows *rows);

/* Fails, naming the input, row and value, unless the channel can take all rows of a stored set. */
efv_status efv_channel_check_set(efv_context *context, const efv_source *source,
                                 const efv_channel *channel);

/* Makes a channel that is otherwise complete the next layer of a field. */
efv_status efv_channel_add_layer(efv_context *context, efv_channel *channel,
                                 const efv_network *network, efv_field_shape *field);

/* Adds the input's rows to the zeroed statistics of the channel's pooling cells. Unless `features`
 * is NULL, it also receives the rows with their positions, in the source's scope. */
efv_status efv_channel_accumulate(efv_context *context, const efv_source *source,
                                  const efv_channel *channel, double *cells,
                                  efv_features *features);

/* Writes the channel's part of a whole vector. */
efv_status efv_channel_finish(efv_context *context, const efv_channel *channel, const double *cells,
                              float *vector);
