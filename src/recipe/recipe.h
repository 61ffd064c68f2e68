/* A recipe: everything that decides what is learned. fields.c lists its settings. */
#pragma once

#include "base/limits.h"
#include "encoder/encoder.h"
#include "extractor/grid/describe.h"
#include "io/file/json.h"

/* What "auto" is stored as until it is decided; for a real it is NaN. */
#define EFV_AUTO SIZE_MAX

enum { EFV_POOLING_TEXT = 64 };

typedef struct efv_channel_recipe {
    efv_sampling sampling;
    bool packed_bits;
    size_t pca;
    efv_mixture_settings mixture;
    size_t samples, iterations;
    double tolerance;
    efv_encoding encoding;
    char pooling[EFV_POOLING_TEXT];
    double weight;
    bool chosen_components; /* by the user, so that K is never lowered */
} efv_channel_recipe;

typedef struct efv_recipe {
    bool images; /* rather than the user's own descriptors */
    size_t channel_count;
    efv_channel_recipe channels[EFV_MAX_CHANNELS];
    double c;
    size_t loss, seed;
} efv_recipe;

/* Every setting at its default, in each of `channel_count` channels. */
efv_status efv_recipe_init(efv_context *context, size_t channel_count, efv_recipe *recipe);

/* Applies an object of settings to every channel, and then those in its "channels" to each. */
efv_status efv_recipe_apply(efv_context *context, const json_t *settings, efv_recipe *recipe);

/* NULL if memory runs out. Settings that concern images are left out unless the recipe is for them.
 */
json_t *efv_recipe_to_json(const efv_recipe *recipe);

/* Refuses a difference in any setting that a vocabulary was learned with. */
efv_status efv_recipe_check_vocabulary(efv_context *context, const efv_recipe *recipe,
                                       const efv_recipe *learned);

/* The first setting that concerns images alone and is not at its default, or NULL. */
const char *efv_recipe_image_setting(const efv_recipe *recipe, const efv_recipe *defaults);
