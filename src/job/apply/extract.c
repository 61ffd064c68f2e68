/* An image's local descriptors, handed to the caller. */
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "base/map.h"
#include "base/team.h"
#include "extractor/file/convert.h"
#include "io/array/archive.h"
#include "job/learn/sizing.h"
#include "job/learn/vocabulary.h"
#include "job/result.h"
#include "job/run.h"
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

/* Checks the channel, and turns EFV_DEFAULT_CHANNEL into its number. */
static efv_status choose_channel(efv_context *context, const efv_recipe *recipe, size_t *channel) {
    if (!recipe->images)
        return EFV_FAIL(context, EFV_ERROR_USAGE, "the model does not describe images");
    if (*channel == EFV_DEFAULT_CHANNEL) {
        if (recipe->channel_count > 1)
            efv_notice(context, "taking the first of %zu channels; --channel picks another",
                       recipe->channel_count);
        *channel = 0;
    }
    if (*channel >= recipe->channel_count)
        return EFV_FAIL(context, EFV_ERROR_USAGE, "there is no channel %zu: they run from 0 to %zu",
                        *channel, recipe->channel_count - 1);
    return EFV_OK;
}

/* A model that describes images as the settings ask. It has a PCA, still to be fitted, only if the
 * user asks for one or the descriptor needs it. */
static efv_status model_for(efv_context *context, const efv_settings *settings, size_t *channel,
                            const efv_input *inputs, size_t count, efv_model **model) {
    efv_probe probe;
    EFV_TRY(efv_probe_images(context, inputs, count, &probe));
    efv_recipe recipe;
    EFV_TRY(efv_settings_resolve(context, settings, EFV_IMAGES, probe.bands, NULL, &recipe));
    EFV_TRY(choose_channel(context, &recipe, channel));
    for (size_t i = 0; i < recipe.channel_count; i++) {
        efv_channel_recipe *own = &recipe.channels[i];
        own->mixture.components = 1; /* none is fitted, so K must not matter */
        if (efv_is_posed(&own->sampling) && !efv_settings_changes(settings, "poses")) {
            own->sampling.poses = false;
            own->sampling.mirror &= efv_settings_changes(settings, "mirror");
            own->sampling.level &= efv_settings_changes(settings, "level");
        }
        const bool binarised =
            !own->layer[0] && efv_descriptor(own->sampling.descriptor)->binarised;
        if (i != *channel || !(binarised || efv_settings_changes(settings, "pca")))
            own->pca = 0;
    }
    EFV_TRY(efv_model_new(context, &recipe, model));
    /* One image is no training set: each would get a scale of its own. */
    if ((count == 1 || !probe.deep) && (*model)->radiometry.origin == EFV_RANGE_PENDING)
        (*model)->radiometry.origin = EFV_RANGE_FULL_SCALE;
    return EFV_OK;
}

static bool has_to_learn(const efv_model *model, size_t channel) {
    return model->recipe.channels[channel].pca || model->radiometry.origin == EFV_RANGE_PENDING;
}

/* Learns the intensity ranges, and the channel's PCA if it has one. */
static efv_status learn(efv_context *context, const efv_input *inputs, size_t count, size_t channel,
                        efv_model *model) {
    EFV_CORPUS corpus = {inputs, count, .recover = count > 1 ? efv_pass_over : NULL};
    EFV_TRY(efv_survey(context, model, &corpus));
    if (!model->recipe.channels[channel].pca)
        return efv_corpus_learn_ranges(context, &corpus, &model->radiometry);
    efv_notice(context, "fitting a PCA on these inputs; to apply one PCA to several sets of "
                        "images, fit a vocabulary and extract with that");
    EFV_TRY(efv_size_vocabulary(context, &corpus, model));
    return efv_learn_projections(context, &corpus, model);
}

static efv_status extract(efv_context *context, const efv_model *model, size_t channel,
                          const efv_input *input, size_t index, efv_result **result) {
    EFV_SCOPE(context);
    efv_describe_request request = efv_feed_request(&model->feeds[channel]);
    request.positions = true;
    EFV_SOURCE(source);
    efv_features features;
    EFV_TRY(efv_model_open_input(context, model, input, index, &source));
    EFV_TRY(efv_source_remark(context, &source, &model->feeds[channel]));
    EFV_TRY(efv_source_describe(context, &source, &model->feeds[channel], &request, &features));

    EFV_OWNED(efv_result) made = NULL;
    const efv_array positions = {features.patches, EFV_FLOAT32, 2,
                                 .shape = {features.rows.count, 3}};
    EFV_TRY(efv_result_new(context, &made));
    EFV_TRY(add_descriptors(context, &features.rows, made));
    if (!efv_result_add(context, made, "positions", positions))
        return EFV_ERROR_MEMORY;
    *result = EFV_TAKE(made);
    return EFV_OK;
}

efv_status efv_extract(efv_context *context, const efv_settings *settings, const efv_model *model,
                       size_t channel, const efv_input *input, efv_result **result) {
    EFV_OWNED(efv_model) own = NULL;
    EFV_TRY(model ? choose_channel(context, &model->recipe, &channel)
                  : model_for(context, settings, &channel, input, 1, &own));
    if (!model && has_to_learn(own, channel))
        EFV_TRY(learn(context, input, 1, channel, own));
    return extract(context, model ? model : own, channel, input, 0, result);
}

typedef struct extraction {
    const efv_model *model;
    size_t channel;
    const efv_input *inputs;
    const char *const *paths;
    efv_failure_handler *fail;
    void *user;
    bool *was_read; /* for each input; if it then fails, the fault is its output's */
} extraction;

static efv_status make_folders_above(efv_context *context, const char *path) {
    EFV_FREED char *folder = NULL;
    EFV_ASSIGN(folder, efv_copy_text(context, path));
    for (char *slash = folder; *slash && (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        if (mkdir(folder, 0777) != 0 && errno != EEXIST)
            return EFV_FAIL_SYSTEM(context, "create the folder", folder);
    }
    return EFV_OK;
}

static efv_status write_one(efv_context *worker, size_t item, void *no_result, void *argument) {
    (void)no_result;
    const extraction *job = argument;
    EFV_OWNED(efv_result) result = NULL;
    EFV_TRY(extract(worker, job->model, job->channel, &job->inputs[item], item, &result));
    job->was_read[item] = true;
    const efv_named_array arrays[] = {{"descriptors", *efv_result_array(result, "descriptors")},
                                      {"positions", *efv_result_array(result, "positions")}};
    EFV_TRY(make_folders_above(worker, job->paths[item]));
    return efv_archive_write(worker, job->paths[item], NULL, arrays, EFV_COUNT(arrays));
}

/* A full disk would fail every later output too, so only a bad image is passed over. */
static efv_status report(efv_context *context, size_t item, efv_status status, void *argument) {
    const extraction *job = argument;
    return job->fail && !job->was_read[item] && job->fail(job->user, item, context->message)
               ? EFV_OK
               : status;
}

static efv_status extract_all(efv_context *context, const efv_settings *settings, size_t count,
                              extraction job) {
    EFV_SCOPE(context);
    EFV_OWNED(efv_model) own = NULL;
    EFV_TRY(job.model ? choose_channel(context, &job.model->recipe, &job.channel)
                      : model_for(context, settings, &job.channel, job.inputs, count, &own));
    if (!job.model && count && has_to_learn(own, job.channel)) {
        /* That is long work, so first see that a file can be written at all. */
        EFV_TRY(make_folders_above(context, job.paths[0]));
        EFV_TRY(efv_check_output(context, job.paths[0], NULL, NULL));
        EFV_TRY(learn(context, job.inputs, count, job.channel, own));
    }
    job.model = job.model ? job.model : own;
    EFV_SCRATCH_ZEROED(context, job.was_read, count);
    /* The descriptors are held three times: as made, as the result, and as its file. */
    const size_t worker_bytes = 3 * (size_t)EFV_WORKER_BYTES;
    return efv_map_run(context, &(efv_map){"extracting", count, worker_bytes, .produce = write_one,
                                           .recover = report, .job = &job});
}

efv_status efv_extract_files(efv_context *context, const efv_settings *settings,
                             const efv_model *model, size_t channel, const efv_input *inputs,
                             const char *const *paths, size_t count, efv_failure_handler *fail,
                             void *user) {
    const extraction job = {model, channel, inputs, paths, fail, .user = user};
    return efv_team_finish(context, extract_all(context, settings, count, job));
}
