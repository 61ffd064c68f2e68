/* Changing how a finished model reads images. */
#include <stdio.h>
#include <string.h>

#include "model/model.h"
#include "recipe/fields.h"

static efv_status adjust_radiometry(efv_context *context, const efv_recipe *recipe,
                                    efv_radiometry *radiometry) {
    EFV_TRY(efv_radiometry_choose_bands(context, recipe->band_list, radiometry));
    const size_t chosen = radiometry->chosen_count;
    if (chosen && chosen != recipe->bands && efv_bands_described(chosen, true) != recipe->bands)
        return recipe->bands
                   ? EFV_FAIL(context, EFV_ERROR_USAGE, "bands: the model takes %zu", recipe->bands)
                   : EFV_FAIL(context, EFV_ERROR_USAGE, "bands: the model takes one or three");
    return efv_radiometry_give_range(context, recipe->range, radiometry);
}

efv_status efv_model_set(efv_context *context, efv_model *model, const char *name,
                         const char *value) {
    if (strcmp(name, "label-type") == 0) {
        if (strlen(value) >= sizeof model->label_type)
            return EFV_FAIL(context, EFV_ERROR_USAGE, "label-type: the text is too long");
        snprintf(model->label_type, sizeof model->label_type, "%s", value);
        return EFV_OK;
    }
    const efv_field *field;
    EFV_TRY(efv_field_find(context, name, &field));
    if (!(field->traits & EFV_ADJUSTABLE) || !model->recipe.images)
        return EFV_FAIL(
            context, EFV_ERROR_USAGE,
            "the model holds its '%s'; only range, bands and scale can change, and only for images",
            name);
    if (strcmp(value, "auto") == 0)
        return EFV_OK;
    size_t grid = 0; /* the first channel of efv's own descriptors */
    while (grid < model->recipe.channel_count && model->recipe.channels[grid].layer[0])
        grid++;
    if (field->traits & EFV_FOR_GRID &&
        (grid == model->recipe.channel_count || model->field.length))
        return EFV_FAIL(
            context, EFV_ERROR_USAGE,
            "the model sees each image at one size of its own, so '%s' would have no effect", name);
    EFV_JSON json = NULL;
    efv_recipe recipe = model->recipe;
    efv_radiometry radiometry = model->radiometry;
    EFV_TRY(efv_field_parse(context, name, value, &json));
    EFV_TRY(efv_field_set(context, field, json, &recipe, 0));
    EFV_TRY(adjust_radiometry(context, &recipe, &radiometry));
    model->recipe = recipe;
    model->radiometry = radiometry;
    if (field->traits & EFV_WHOLE_RECIPE)
        return EFV_OK;
    /* Channels that were trained at different scales keep their proportions to the first. */
    const double scale = recipe.channels[0].sampling.scale,
                 first = model->feeds[grid].magnification.typical;
    for (size_t i = 0; i < recipe.channel_count; i++) {
        efv_feed *feed = &model->feeds[i];
        const double own = first > 0 && feed->magnification.typical > 0
                               ? scale * feed->magnification.typical / first
                               : scale;
        model->recipe.channels[i].sampling.scale = fmin(fmax(own, field->least), field->most);
        feed->magnification.least = feed->magnification.most = 0;
    }
    return EFV_OK;
}
