#include "job/learn/corpus.h"

#include <string.h>

#include "base/map.h"
#include "extractor/image/intensity.h"
#include "job/run.h"
#include "job/team/same.h"
#include "recipe/settings.h"

efv_status efv_corpus_input(efv_context *context, const efv_corpus *corpus, size_t index,
                            efv_input *input) {
    if (!corpus->read) {
        *input = corpus->inputs[index];
        return EFV_OK;
    }
    *input = (efv_input){.kind = EFV_INPUT_DESCRIPTORS};
    if (!corpus->read(corpus->user, index, &input->array))
        return EFV_FAIL(context, EFV_ERROR_CANCELLED, "cancelled");
    return EFV_OK;
}

efv_status efv_corpus_open(efv_context *context, const efv_corpus *corpus, const efv_model *model,
                           size_t member, efv_input *room, efv_source *source) {
    const size_t index = corpus->members[member], rows = efv_corpus_rows(corpus, member, 0);
    EFV_TRY(efv_corpus_input(context, corpus, index, room));
    if (corpus->read && (!room->array.rank || room->array.shape[0] != rows))
        return EFV_FAIL(context, EFV_ERROR_INPUT, "batch %zu changed between two readings", index);
    EFV_TRY(efv_model_open_input(context, model, room, index, source));
    efv_contents contents;
    EFV_TRY(efv_source_count(context, source, model->feeds, &contents));
    return contents.rows.count == rows ? EFV_OK : efv_corpus_changed(context, source);
}

efv_status efv_corpus_changed(efv_context *context, const efv_source *source) {
    return efv_source_blame(context, source,
                            EFV_FAIL(context, EFV_ERROR_INPUT, "it changed while it was in use"));
}

/* By the first input that can tell. The survey reports those that cannot be opened. */
static efv_status find_material(efv_context *context, const efv_corpus *corpus,
                                efv_material *material) {
    *material = EFV_VECTORS;
    for (size_t i = 0; corpus->read || i < corpus->input_count; i++) {
        efv_input input;
        EFV_TRY(efv_check_cancelled(context));
        EFV_TRY(efv_corpus_input(context, corpus, i, &input));
        if (corpus->read && !input.array.rank)
            break;
        if (efv_input_is_image(&input)) {
            *material = EFV_IMAGES;
            return EFV_OK;
        }
        EFV_SCOPE(context);
        EFV_SOURCE(source);
        const efv_feed feed = {.extractor = &efv_file_extractor};
        efv_contents found = {0};
        const efv_status status = efv_source_open(context, &feed, 1, &input, i, &source);
        if (status == EFV_ERROR_MEMORY)
            return status;
        if (status == EFV_OK)
            EFV_TRY(efv_source_count(context, &source, &feed, &found));
        if (found.rows.count) {
            *material = found.rows.side  ? EFV_MATRICES
                        : found.booleans ? EFV_BOOLEANS
                                         : EFV_VECTORS;
            return EFV_OK;
        }
    }
    return EFV_OK;
}

efv_status efv_corpus_recipe(efv_context *context, const efv_corpus *corpus,
                             const efv_settings *settings, const efv_model *vocabulary,
                             efv_recipe *recipe) {
    if (!corpus->read && !corpus->input_count)
        return EFV_FAIL(context, EFV_ERROR_INPUT, "there are no inputs");
    EFV_TRY(efv_check_same_inputs(context, corpus->inputs, corpus->input_count));
    if (vocabulary)
        return efv_settings_resolve(context, settings,
                                    vocabulary->recipe.images ? EFV_IMAGES : EFV_VECTORS,
                                    vocabulary->recipe.bands, &vocabulary->recipe, recipe);
    efv_material material;
    EFV_TRY(find_material(context, corpus, &material));
    efv_probe probe = {0};
    if (material == EFV_IMAGES)
        EFV_TRY(efv_probe_images(context, corpus->inputs, corpus->input_count, &probe));
    return efv_settings_resolve(context, settings, material, probe.bands, NULL, recipe);
}

typedef struct survey {
    const efv_model *model;
    efv_corpus *corpus;
    bool ended; /* the caller's batches have run out */
} survey;

/* The result is the contents for each channel, and then any summary of intensities. */
static efv_status examine(efv_context *worker, size_t index, void *result, void *argument) {
    survey *s = argument;
    efv_contents *found = result;
    efv_input input;
    EFV_TRY(efv_corpus_input(worker, s->corpus, index, &input));
    if (s->corpus->read && !input.array.rank) {
        s->ended = true;
        return EFV_ERROR_CANCELLED;
    }
    EFV_SOURCE(source);
    EFV_TRY(efv_model_open_input(worker, s->model, &input, index, &source));
    for (size_t i = 0; i < s->corpus->channel_count; i++) {
        EFV_TRY(efv_source_count(worker, &source, &s->model->feeds[i], &found[i]));
        if (!source.image)
            EFV_TRY(efv_channel_check_set(worker, &source, &s->model->channels[i]));
    }
    if (source.image) {
        efv_masked_image seen = *source.image;
        if (seen.by_box)
            efv_masked_image_crop(source.image, seen.boxes[seen.box_count - 1], &seen);
        found->width = seen.width;
        found->height = seen.height;
    }
    if (!s->corpus->summary_size)
        return EFV_OK;
    void *summary = memset(found + s->corpus->channel_count, 0, s->corpus->summary_size);
    return efv_summarise_intensities(worker, &source.image->pyramid.pixels, summary);
}

static efv_status merge_shape(efv_context *context, const efv_rows *found, efv_rows *shape) {
    if (!shape->dimension)
        *shape = efv_rows_slice(found, 0, 0);
    if (found->dimension != shape->dimension || found->side != shape->side)
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "the descriptors have %zu dimensions%s, but those before them have %zu",
                        found->dimension, found->side ? " as matrices" : "", shape->dimension);
    if (found->type == EFV_ROWS_DOUBLE || shape->type == EFV_ROWS_BITS)
        shape->type = found->type;
    return EFV_OK;
}

static efv_status record(efv_context *context, size_t index, const void *result, void *argument) {
    efv_corpus *corpus = ((survey *)argument)->corpus;
    const efv_contents *found = result;
    const size_t channels = corpus->channel_count;
    const efv_source named = {.input = corpus->read ? &(efv_input){0} : &corpus->inputs[index],
                              .index = index};
    EFV_RESERVE(context, corpus->rows, corpus->row_capacity, (index + 1) * channels);
    EFV_RESERVE(context, corpus->magnifications, corpus->magnification_capacity,
                (index + 1) * channels);
    EFV_RESERVE(context, corpus->sides, corpus->side_capacity, 2 * (index + 1));
    corpus->sides[2 * index] = (float)found->width;
    corpus->sides[2 * index + 1] = (float)found->height;
    EFV_RESERVE(context, corpus->summaries, corpus->summary_capacity,
                (index + 1) * corpus->summary_size);
    memcpy(corpus->summaries + index * corpus->summary_size, found + channels,
           corpus->summary_size);
    for (size_t i = 0; i < channels; i++) {
        corpus->magnifications[index * channels + i] = (float)found[i].magnification;
        corpus->rows[index * channels + i] = found[i].rows.count;
        corpus->seekable &= found[i].seekable;
        if (found[i].rows.count)
            EFV_TRY(efv_source_blame(context, &named,
                                     merge_shape(context, &found[i].rows, &corpus->shapes[i])));
    }
    if (!corpus->columns.names)
        corpus->columns = found->columns;
    EFV_TRY(efv_source_blame(
        context, &named,
        efv_check_columns(context, found->columns, corpus->columns, "the files before it")));
    EFV_RESERVE(context, corpus->members, corpus->member_capacity, corpus->count + 1);
    corpus->members[corpus->count++] = index;
    return EFV_OK;
}

static const efv_intensity_summary *summary_of(const efv_corpus *corpus, size_t member) {
    return (const void *)(corpus->summaries + corpus->members[member] * corpus->summary_size);
}

efv_status efv_corpus_learn_ranges(efv_context *context, const efv_corpus *corpus,
                                   efv_radiometry *radiometry) {
    if (radiometry->origin != EFV_RANGE_PENDING || !corpus->summary_size)
        return EFV_OK;
    EFV_SCOPE(context);
    const efv_intensity_summary **summaries;
    EFV_SCRATCH(context, summaries, corpus->count);
    for (size_t i = 0; i < corpus->count; i++)
        summaries[i] = summary_of(corpus, i);
    return efv_learn_ranges(context, summaries, corpus->count, radiometry);
}

/* An image whose samples cannot be brought to the scale of the others is a bad input. */
static efv_status check_samples(efv_context *context, efv_radiometry radiometry, const efv_map *map,
                                efv_corpus *corpus) {
    EFV_TRY(efv_corpus_learn_ranges(context, corpus, &radiometry));
    size_t kept = 0;
    for (size_t i = 0; i < corpus->count; i++) {
        const size_t index = corpus->members[i];
        const efv_intensity_summary *summary = summary_of(corpus, i);
        bool stored;
        const efv_status status =
            efv_source_blame(context, &(efv_source){&corpus->inputs[index], .index = index},
                             efv_radiometry_decide(context, &radiometry, summary->type,
                                                   summary->fills_type, &stored));
        if (status == EFV_OK)
            corpus->members[kept++] = index;
        else
            EFV_TRY(map->recover ? map->recover(context, index, status, NULL) : status);
    }
    corpus->count = kept;
    return EFV_OK;
}

efv_status efv_survey(efv_context *context, const efv_model *model, efv_corpus *corpus) {
    EFV_TRY(efv_check_same_model(context, model));
    survey s = {model, corpus, false};
    corpus->channel_count = model->recipe.channel_count;
    corpus->seekable = !corpus->read;
    if (model->recipe.images && model->radiometry.origin == EFV_RANGE_PENDING)
        corpus->summary_size = sizeof(efv_intensity_summary) +
                               efv_range_count(&model->radiometry) * sizeof(efv_intensity_range);
    /* The number of batches is found by reading until there are no more. */
    const efv_map map = {.stage = corpus->read ? NULL : "checking inputs",
                         .count = corpus->read ? INT32_MAX : corpus->input_count,
                         .worker_bytes = corpus->read ? SIZE_MAX : EFV_WORKER_BYTES,
                         .result_size =
                             corpus->channel_count * sizeof(efv_contents) + corpus->summary_size,
                         .produce = examine,
                         .consume = record,
                         .recover = corpus->recover           ? corpus->recover
                                    : corpus->input_count > 1 ? efv_skip_or_fail
                                                              : NULL,
                         .job = &s};
    const efv_status status = efv_map_run(context, &map);
    EFV_TRY(s.ended ? EFV_OK : status);
    if (corpus->summary_size)
        EFV_TRY(check_samples(context, model->radiometry, &map, corpus));
    if (model->recipe.network)
        EFV_TRY(efv_output_cache_new(context, corpus->inputs, corpus->input_count,
                                     model->recipe.turns == true ? EFV_TURNS : 1,
                                     model->recipe.network->length,
                                     efv_memory_share(context, model), &corpus->cache));
    return corpus->count ? EFV_OK
                         : EFV_FAIL(context, EFV_ERROR_INPUT, "there are no readable inputs");
}

void efv_corpus_clear(efv_corpus *corpus) {
    free(corpus->members);
    free(corpus->rows);
    free(corpus->magnifications);
    free(corpus->sides);
    free(corpus->summaries);
    efv_output_cache_free(corpus->cache);
}

size_t efv_corpus_total_rows(const efv_corpus *corpus, size_t channel) {
    size_t total = 0;
    for (size_t i = 0; i < corpus->count; i++)
        total += efv_corpus_rows(corpus, i, channel);
    return total;
}
