/* An image's local descriptors, handed to the caller. */
#include <string.h>

#include "extractor/file/convert.h"
#include "extractor/source.h"
#include "job/result.h"

static efv_status add_descriptors(efv_context *context, const efv_rows *rows, efv_result *result) {
    const size_t side = rows->side;
    const efv_array shape = {.type = rows->type == EFV_ROWS_BITS ? EFV_BOOL : EFV_FLOAT32,
                             .rank = side ? 3 : 2,
                             .shape = {rows->count, side ? side : rows->dimension, side}};
    void *data;
    EFV_ASSIGN(data, efv_result_add(context, result, "descriptors", shape));
    if (rows->type == EFV_ROWS_BITS) {
        bool *bits = data;
        for (size_t i = 0; i < rows->count; i++)
            for (size_t j = 0; j < rows->dimension; j++)
                *bits++ = efv_row_value(rows, i, j) != 0;
    } else if (side) {
        for (size_t n = 0; n < rows->count; n++) {
            const float *triangle = efv_row(rows, n);
            float *matrix = (float *)data + n * side * side;
            for (size_t i = 0; i < side; i++)
                for (size_t j = i; j < side; j++)
                    matrix[i * side + j] = matrix[j * side + i] = *triangle++;
        }
    } else {
        efv_rows_copy(rows, EFV_ROWS_FLOAT, data);
    }
    return EFV_OK;
}

efv_status efv_extract(efv_context *context, const efv_settings *settings, const efv_model *model,
                       size_t channel, const efv_input *input, efv_result **result) {
    EFV_SCOPE(context);
    efv_recipe recipe;
    if (model)
        recipe = model->recipe;
    else
        EFV_TRY(efv_settings_resolve(context, settings, EFV_IMAGES, NULL, &recipe));
    if (!recipe.images)
        return EFV_FAIL(context, EFV_ERROR_USAGE, "the model does not describe images");
    if (channel >= recipe.channel_count)
        return EFV_FAIL(context, EFV_ERROR_USAGE, "there is no channel %zu: they run from 0 to %zu",
                        channel, recipe.channel_count - 1);
    const efv_sampling *sampling = &recipe.channels[channel].sampling;
    if (!model && efv_descriptor(sampling->descriptor)->binarised)
        return EFV_FAIL(context, EFV_ERROR_USAGE, "%s needs the PCA of a fitted model",
                        efv_descriptor(sampling->descriptor)->name);

    if (!model && recipe.channels[channel].pca && efv_settings_changes(settings, "pca"))
        return EFV_FAIL(context, EFV_ERROR_USAGE,
                        "a PCA has to be fitted first; extract with the model that has it");

    efv_describe_request request = {
        .projection = model ? model->channels[channel].projection : NULL, .positions = true};
    request.unprojected = !request.projection;
    EFV_SOURCE(source);
    efv_features features;
    EFV_TRY(efv_source_open(context, &recipe, input, 0, &source));
    EFV_TRY(efv_source_blame(context, &source,
                             efv_describe(context, source.scene, sampling, &request, &features)));

    EFV_OWNED(efv_result) made = NULL;
    const size_t count = features.rows.count;
    efv_patch *positions;
    EFV_TRY(efv_result_new(context, &made));
    EFV_TRY(add_descriptors(context, &features.rows, made));
    EFV_ASSIGN(positions, efv_result_add(context, made, "positions",
                                         (efv_array){NULL, EFV_FLOAT32, 2, {count, 3}, {0}, 0}));
    if (count)
        memcpy(positions, features.patches, count * sizeof *positions);
    *result = EFV_TAKE(made);
    return EFV_OK;
}
