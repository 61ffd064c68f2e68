/* An image's local descriptors, handed to the caller. */
#include <string.h>

#include "base/map.h"
#include "base/team.h"
#include "extractor/file/convert.h"
#include "io/array/archive.h"
#include "job/learn/sizing.h"
#include "job/learn/vocabulary.h"
#include "job/result.h"
#include "recipe/settings.h"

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

/* The extraction names the images that cannot be read, so the PCA passes over them in silence. */
static efv_status pass_over(efv_context *context, size_t item, efv_status status, void *job) {
    (void)context, (void)item, (void)status, (void)job;
    return EFV_OK;
}

/* A model that describes images as the settings ask. It has a PCA, fitted on these very inputs,
 * only if the user asks for one or the descriptor needs it. */
static efv_status model_for(efv_context *context, const efv_settings *settings, size_t channel,
                            const efv_input *inputs, size_t count, efv_model **model) {
    efv_recipe recipe;
    efv_probe probe = {0};
    EFV_TRY(efv_probe_images(context, inputs, count, &probe));
    EFV_TRY(efv_settings_resolve(context, settings, EFV_IMAGES, probe.bands, NULL, &recipe));
    for (size_t i = 0; i < recipe.channel_count; i++) {
        efv_channel_recipe *own = &recipe.channels[i];
        own->mixture.components = 1; /* none is fitted, so K must not matter */
        if (i != channel || !(efv_descriptor(own->sampling.descriptor)->binarised ||
                              efv_settings_changes(settings, "pca")))
            own->pca = 0;
    }
    EFV_TRY(efv_model_new(context, &recipe, model));
    const bool projects = channel < recipe.channel_count && recipe.channels[channel].pca;
    efv_radiometry *radiometry = &(*model)->radiometry;
    /* One image is no training set: each would get a scale of its own. */
    if ((count == 1 || !probe.deep) && radiometry->origin == EFV_RANGE_PENDING)
        radiometry->origin = EFV_RANGE_FULL_SCALE;
    if (!projects && radiometry->origin != EFV_RANGE_PENDING)
        return EFV_OK;
    if (projects)
        efv_notice(context, "fitting a PCA on these inputs; to apply one PCA to several sets of "
                            "images, fit a vocabulary and extract with that");
    EFV_CORPUS corpus = {inputs, count, .recover = count > 1 ? pass_over : NULL};
    EFV_TRY(efv_survey(context, *model, &corpus));
    if (!projects)
        return efv_corpus_learn_ranges(context, &corpus, radiometry);
    EFV_TRY(efv_size_vocabulary(context, &corpus, *model));
    return efv_learn_projections(context, &corpus, *model);
}

static efv_status extract(efv_context *context, const efv_model *model, size_t channel,
                          const efv_input *input, size_t index, efv_result **result) {
    EFV_SCOPE(context);
    if (!model->recipe.images)
        return EFV_FAIL(context, EFV_ERROR_USAGE, "the model does not describe images");
    if (channel >= model->recipe.channel_count)
        return EFV_FAIL(context, EFV_ERROR_USAGE, "there is no channel %zu: they run from 0 to %zu",
                        channel, model->recipe.channel_count - 1);
    efv_describe_request request = efv_feed_request(&model->feeds[channel]);
    request.positions = true;
    EFV_SOURCE(source);
    efv_features features;
    EFV_TRY(efv_model_open_input(context, model, input, index, &source));
    EFV_TRY(efv_source_remark(context, &source, &model->feeds[channel]));
    EFV_TRY(efv_source_describe(context, &source, &model->feeds[channel], &request, &features));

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

efv_status efv_extract(efv_context *context, const efv_settings *settings, const efv_model *model,
                       size_t channel, const efv_input *input, efv_result **result) {
    EFV_OWNED(efv_model) own = NULL;
    if (!model)
        EFV_TRY(model_for(context, settings, channel, input, 1, &own));
    return extract(context, model ? model : own, channel, input, 0, result);
}

typedef struct extraction {
    const efv_model *model;
    size_t channel;
    const efv_input *inputs;
    const char *const *paths;
    efv_row_writer *fail;
    void *user;
} extraction;

static efv_status write_one(efv_context *worker, size_t item, void *no_result, void *argument) {
    (void)no_result;
    const extraction *job = argument;
    EFV_OWNED(efv_result) result = NULL;
    EFV_TRY(extract(worker, job->model, job->channel, &job->inputs[item], item, &result));
    const efv_named_array arrays[] = {{"descriptors", *efv_result_array(result, "descriptors")},
                                      {"positions", *efv_result_array(result, "positions")}};
    return efv_archive_write(worker, job->paths[item], NULL, arrays, EFV_COUNT(arrays));
}

static efv_status report(efv_context *context, size_t item, efv_status status, void *argument) {
    const extraction *job = argument;
    return job->fail(job->user, item, NULL, context->message) ? EFV_OK : status;
}

efv_status efv_extract_files(efv_context *context, const efv_settings *settings,
                             const efv_model *model, size_t channel, const efv_input *inputs,
                             const char *const *paths, size_t count, efv_row_writer *fail,
                             void *user) {
    EFV_OWNED(efv_model) own = NULL;
    if (!model)
        EFV_TRY(model_for(context, settings, channel, inputs, count, &own));
    extraction job = {model ? model : own, channel, inputs, paths, fail, user};
    if (job.model->recipe.channel_count > 1 && channel == 0)
        efv_notice(context, "writing channel 0; there are %zu", job.model->recipe.channel_count);
    /* The descriptors are held three times: as made, as the result, and as its file. */
    const efv_map map = {"extracting",
                         count,
                         3 * (size_t)EFV_WORKER_BYTES,
                         .produce = write_one,
                         .recover = fail ? report : NULL,
                         .job = &job};
    return efv_team_finish(context, efv_map_run(context, &map));
}
