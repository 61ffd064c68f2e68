#include "recipe/json.h"

#include <string.h>

#include "recipe/fields.h"

efv_status efv_recipe_init(efv_context *context, size_t channel_count, efv_recipe *recipe) {
    if (channel_count < 1 || channel_count > EFV_MAX_CHANNELS)
        return EFV_FAIL(context, EFV_ERROR_USAGE, "\"channels\" must list 1 to %d channels",
                        EFV_MAX_CHANNELS);
    memset(recipe, 0, sizeof *recipe);
    const efv_field *field;
    for (size_t index = 0; (field = efv_field_at(index)); index++) {
        EFV_JSON value = NULL;
        EFV_TRY(efv_field_parse(context, field->option.name, field->option.default_value, &value));
        EFV_TRY(efv_field_set(context, field, value, recipe, 0));
    }
    for (recipe->channel_count = 1; recipe->channel_count < channel_count; recipe->channel_count++)
        recipe->channels[recipe->channel_count] = recipe->channels[0];
    return EFV_OK;
}

/* The bound that was set last moves the other one out of its way. */
static efv_status order_pixel_bounds(efv_context *context, const json_t *settings,
                                     efv_sampling *sampling) {
    if (sampling->min_pixels <= sampling->max_pixels)
        return EFV_OK;
    if (!json_object_get(settings, "min-pixels"))
        sampling->min_pixels = sampling->max_pixels;
    else if (!json_object_get(settings, "max-pixels"))
        sampling->max_pixels = sampling->min_pixels;
    else
        return EFV_FAIL(context, EFV_ERROR_USAGE, "min-pixels is above max-pixels");
    return EFV_OK;
}

static efv_status apply_to_channel(efv_context *context, const json_t *settings, bool top_level,
                                   efv_recipe *recipe, size_t channel) {
    if (!json_is_object(settings))
        return EFV_FAIL(context, EFV_ERROR_USAGE, "expected an object of settings");
    const char *name;
    const json_t *value;
    json_object_foreach((json_t *)settings, name, value) {
        if (strcmp(name, "about") == 0 || (top_level && strcmp(name, "channels") == 0))
            continue;
        const efv_field *field;
        EFV_TRY(efv_field_find(context, name, &field));
        if (!top_level && field->traits & EFV_WHOLE_RECIPE)
            return EFV_FAIL(context, EFV_ERROR_USAGE, "'%s' belongs outside the channels", name);
        EFV_TRY(efv_field_set(context, field, value, recipe, channel));
        if (strcmp(name, "components") == 0)
            recipe->channels[channel].chosen_components = json_is_number(value);
    }
    return order_pixel_bounds(context, settings, &recipe->channels[channel].sampling);
}

efv_status efv_recipe_apply(efv_context *context, const json_t *settings, efv_recipe *recipe) {
    const json_t *channels = json_object_get(settings, "channels");
    if (channels && json_array_size(channels) != recipe->channel_count)
        return EFV_FAIL(context, EFV_ERROR_USAGE, "the recipe has %zu channels, not %zu",
                        json_array_size(channels), recipe->channel_count);
    for (size_t i = 0; i < recipe->channel_count; i++) {
        EFV_TRY(apply_to_channel(context, settings, true, recipe, i));
        if (channels)
            EFV_TRY_IN(context,
                       apply_to_channel(context, json_array_get(channels, i), false, recipe, i),
                       "channel %zu", i);
    }
    return EFV_OK;
}

static json_t *settings_to_json(const efv_recipe *recipe, unsigned whole, size_t channel) {
    EFV_JSON object = json_object();
    const efv_field *field;
    for (size_t index = 0; (field = efv_field_at(index)); index++)
        if ((field->traits & EFV_WHOLE_RECIPE) == whole &&
            (recipe->images || !(field->traits & EFV_FOR_IMAGES)) &&
            json_object_set_new(object, field->option.name,
                                efv_field_get(field, recipe, channel)) != 0)
            return NULL;
    return EFV_TAKE(object);
}

json_t *efv_recipe_to_json(const efv_recipe *recipe) {
    EFV_JSON object = settings_to_json(recipe, EFV_WHOLE_RECIPE, 0);
    EFV_JSON channels = json_array();
    for (size_t i = 0; i < recipe->channel_count; i++)
        if (json_array_append_new(channels, settings_to_json(recipe, 0, i)) != 0)
            return NULL;
    return json_object_set(object, "channels", channels) == 0 ? EFV_TAKE(object) : NULL;
}
