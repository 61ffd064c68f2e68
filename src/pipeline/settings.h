/* From what a user asked for to the recipe that a job follows. */
#pragma once

#include "pipeline/recipe.h"

/* What is known of a job's inputs before they are read. */
typedef enum efv_material { EFV_IMAGES, EFV_VECTORS, EFV_MATRICES } efv_material;

/* Decides every "auto" that does not depend on the amount of data. With a `learned` recipe, starts
 * from that one, whose vocabulary must still serve. */
efv_status efv_settings_resolve(efv_context *context, const efv_settings *settings,
                                efv_material material, const efv_recipe *learned,
                                efv_recipe *recipe);

/* The same for the recipe in a model file. */
efv_status efv_recipe_from_json(efv_context *context, const json_t *json, efv_recipe *recipe);

/* Whether the user set it, apart from any recipe. */
bool efv_settings_has(const efv_settings *settings, const char *name);

/* The index of a family's name. */
size_t efv_family_index(const char *name);
