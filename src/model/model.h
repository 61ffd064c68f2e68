/* A model in memory. A job makes one from a recipe, fills in what it learns, and completes it. */
#pragma once

#include "head/heads.h"
#include "model/channel.h"
#include "vectors/search/whitening.h"

enum { EFV_ARRAY_NAME_SIZE = 48 };

/* Of the images that a head learned from, in pixels; zero if that is not known. */
typedef struct efv_image_size {
    size_t width, height; /* the medians */
    size_t widest, tallest;
} efv_image_size;

struct efv_model {
    efv_recipe recipe;
    efv_radiometry radiometry; /* pending until it is learned; by default, that of 8-bit images */
    efv_feed feeds[EFV_MAX_CHANNELS];
    efv_channel channels[EFV_MAX_CHANNELS];
    efv_head *head;           /* NULL for a vocabulary */
    efv_whitening *whitening; /* or NULL; it shortens the vectors that users get, not the head's */
    efv_image_size image_size;
    efv_isa isa;
    char label_type[EFV_SETTING_TEXT]; /* a note for the caller; see efv_model_set */

    /* Worked out by efv_model_complete. */
    size_t dimension, statistics_length; /* the first is that of a whole vector */
    efv_parts parts;
    efv_field_shape field; /* all zero unless the vectors are fields */
    efv_lookup *lookup;    /* scores straight from the counts of codes, where that is exact */
    efv_named_array *arrays;
    char (*array_names)[EFV_ARRAY_NAME_SIZE];
    size_t array_count;
};

EFV_DEFINE_OWNED(efv_model)

efv_status efv_model_new(efv_context *context, const efv_recipe *recipe, efv_model **model);

/* A new model with `recipe` and a copy of the other's vocabulary, not yet completed. */
efv_status efv_model_copy_vocabulary(efv_context *context, const efv_model *from,
                                     const efv_recipe *recipe, efv_model **model);

/* Lends the model a cache of its network's outputs, or with NULL takes it back. */
void efv_model_use_cache(efv_model *model, struct efv_output_cache *cache);

/* Lists the arrays learned so far, for efv_model_array. */
efv_status efv_model_list_arrays(efv_context *context, efv_model *model);

/* Checks that the parts agree and makes the model ready for use. Call it again once a head has
 * been added. */
efv_status efv_model_complete(efv_context *context, efv_model *model);

efv_status efv_check_vector_length(efv_context *context, size_t length);

/* For a job that has no inputs to learn a whitening from. */
efv_status efv_refuse_reduce(efv_context *context, const efv_recipe *recipe);

/* Refuses a model without a head. */
efv_status efv_need_head(efv_context *context, const efv_model *model);

static inline efv_status efv_model_open_input(efv_context *context, const efv_model *model,
                                              const efv_input *input, size_t index,
                                              efv_source *source) {
    return efv_source_open(context, model->feeds, model->recipe.channel_count, input, index,
                           source);
}
