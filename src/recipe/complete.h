/* Deciding what a recipe leaves to us, and refusing what it cannot mean. */
#pragma once

#include "recipe/recipe.h"

/* What is known of a job's inputs before they are read. */
typedef enum efv_material { EFV_IMAGES, EFV_VECTORS, EFV_BOOLEANS, EFV_MATRICES } efv_material;

/* Decides every "auto" that does not depend on the amount of data, and refuses settings that
 * contradict each other. The recipe's `bands` comes in as what the images have. */
efv_status efv_recipe_complete(efv_context *context, efv_material material, efv_recipe *recipe);

/* Refuses a setting of a completed recipe that none of its channels has a use for. */
efv_status efv_recipe_check_all_used(efv_context *context, const efv_recipe *recipe);
