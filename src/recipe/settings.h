/* From what a user asked for to the recipe that a job follows. */
#pragma once

#include "recipe/complete.h"

EFV_DEFINE_OWNED(efv_settings)

/* A copy in which the preset `usual` takes the place of "default". `from` may be NULL. The caller
 * frees the copy even after a failure. */
efv_status efv_settings_copy(efv_context *context, const efv_settings *from, const char *usual,
                             efv_settings **copy);

/* The completed recipe. With a `learned` one, starts from that, and its vocabulary must still
 * serve. `bands` is what efv_probe_images finds in the images. */
efv_status efv_settings_resolve(efv_context *context, const efv_settings *settings,
                                efv_material material, size_t bands, const efv_recipe *learned,
                                efv_recipe *recipe);

/* Reads and completes the recipe in a model file. */
efv_status efv_recipe_from_json(efv_context *context, const json_t *json, size_t bands,
                                efv_network *network, efv_recipe *recipe);

/* Whether the user gave it a value other than "auto": apart from any recipe, or at all. */
bool efv_settings_changes(const efv_settings *settings, const char *name);
bool efv_settings_has(const efv_settings *settings, const char *name);

/* Whether they leave the channels wholly to us. */
bool efv_settings_leave_channels(const efv_settings *settings);
