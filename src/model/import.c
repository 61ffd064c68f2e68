/* Vocabularies from given parameters. */
#include <math.h>

#include "base/array.h"
#include "model/file.h"
#include "recipe/settings.h"

static efv_status read_theta(efv_context *context, const efv_array *array, double *theta) {
    if (efv_array_count(array) == 1)
        efv_array_to_doubles(array, theta);
    if (!(*theta > 0 && isfinite(*theta)))
        return EFV_FAIL(context, EFV_ERROR_INPUT, "'theta' must be one positive number");
    return EFV_OK;
}

efv_status efv_import(efv_context *context, const efv_settings *settings,
                      const efv_named_array *arrays, size_t count, efv_model **model) {
    const efv_array *theta = efv_find_array(arrays, count, "theta");
    const efv_array *axes = efv_find_array(arrays, count, "pca_axes");
    if (!efv_find_array(arrays, count, "weights"))
        return EFV_FAIL(context, EFV_ERROR_INPUT, "there is no array named 'weights'");
    for (size_t i = 0; i < count; i++)
        if (arrays[i].array.device)
            return EFV_FAIL(context, EFV_ERROR_USAGE, "'%s' must be in host memory, not on a GPU",
                            arrays[i].name);

    for (size_t i = 0; i < count; i++)
        EFV_TRY_IN(context, efv_array_check(context, &arrays[i].array), "'%s'", arrays[i].name);
    if (axes && (axes->rank != 2 || axes->shape[0] > EFV_MAX_PCA_DIMENSION))
        return EFV_FAIL(context, EFV_ERROR_INPUT, "'pca_axes' must have 1 to %d rows of D numbers",
                        EFV_MAX_PCA_DIMENSION);

    efv_recipe recipe;
    const bool images = efv_settings_has(settings, "descriptor");
    EFV_TRY(efv_settings_resolve(context, settings, images ? EFV_IMAGES : EFV_VECTORS, 0, NULL,
                                 &recipe));
    EFV_TRY(efv_refuse_reduce(context, &recipe));
    if (recipe.network)
        return EFV_FAIL(context, EFV_ERROR_USAGE, "an imported model cannot have a network");
    if (recipe.channel_count != 1)
        return EFV_FAIL(context, EFV_ERROR_USAGE, "an imported model has one channel");
    if (!efv_settings_changes(settings, "pca"))
        recipe.channels[0].pca = axes ? axes->shape[0] : 0;
    if (!theta && !efv_settings_changes(settings, "cardinality"))
        recipe.channels[0].encoding.cardinality = false;
    EFV_TRY(efv_recipe_complete(context, images ? EFV_IMAGES : EFV_VECTORS, &recipe));

    EFV_OWNED(efv_model) made = NULL;
    EFV_TRY(efv_model_new(context, &recipe, &made));
    efv_channel *channel = made->channels;
    if (!images && axes)
        channel->feed->dimension = axes->shape[1];
    EFV_TRY(efv_channel_read_arrays(context, arrays, count, channel));
    if (!channel->feed->dimension) {
        channel->feed->dimension = channel->mixture->hyper.dimension;
        channel->feed->side = channel->mixture->hyper.side;
    }
    if (theta)
        EFV_TRY(read_theta(context, theta, &channel->theta));

    const size_t components = channel->mixture->components;
    if (channel->recipe->chosen_components && channel->recipe->mixture.components != components)
        return EFV_FAIL(context, EFV_ERROR_USAGE, "K is set to %zu, but there are %zu weights",
                        channel->recipe->mixture.components, components);
    made->recipe.channels[0].mixture.components = components;
    channel->em.finished = true;
    EFV_TRY(efv_model_complete(context, made));
    *model = EFV_TAKE(made);
    return EFV_OK;
}

efv_status efv_import_file(efv_context *context, const efv_settings *settings, const char *path,
                           efv_model **model) {
    EFV_OWNED(efv_archive) archive = NULL;
    EFV_TRY(efv_archive_read(context, path, false, &archive));
    EFV_TRY_IN(context, efv_import(context, settings, archive->arrays, archive->count, model), "%s",
               path);
    return EFV_OK;
}
