/* A recipe as the JSON of recipe files and model files. */
#pragma once

#include "recipe/recipe.h"

/* Every setting at its default, in each of `channel_count` channels. */
efv_status efv_recipe_init(efv_context *context, size_t channel_count, efv_recipe *recipe);

/* Applies an object of settings to every channel, and then those in its "channels" to each. */
efv_status efv_recipe_apply(efv_context *context, const json_t *settings, efv_recipe *recipe);

/* NULL if memory runs out. Settings that concern images are left out unless the recipe is for them.
 */
json_t *efv_recipe_to_json(const efv_recipe *recipe);
