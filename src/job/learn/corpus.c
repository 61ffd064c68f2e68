#include "job/learn/corpus.h"

#include <string.h>

#include "extractor/file/convert.h"
#include "job/batches.h"
#include "job/stream.h"

typedef struct finding {
    size_t rows, dimension, side;
    efv_row_type type;
    efv_columns columns;
    bool seekable;
} finding;

typedef struct survey {
    const efv_model *model;
    efv_corpus *corpus;
    size_t *members, member_capacity;
    size_t *rows, row_capacity;
} survey;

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

efv_status efv_corpus_open(efv_context *context, const efv_corpus *corpus, const efv_recipe *recipe,
                           size_t input, efv_input *room, efv_source *source) {
    EFV_TRY(efv_corpus_input(context, corpus, input, room));
    if (corpus->read &&
        (!room->array.rank || room->array.shape[0] != corpus->rows[input * recipe->channel_count]))
        return EFV_FAIL(context, EFV_ERROR_INPUT, "batch %zu changed between two readings", input);
    return efv_source_open(context, recipe, room, input, source);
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
        const efv_recipe for_descriptors = {.images = false};
        const efv_status status = efv_source_open(context, &for_descriptors, &input, i, &source);
        if (status == EFV_ERROR_MEMORY)
            return status;
        if (status == EFV_OK && source.array.shape[0]) {
            *material = source.array.rank == 3          ? EFV_MATRICES
                        : source.array.type == EFV_BOOL ? EFV_BOOLEANS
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
    if (vocabulary)
        return efv_settings_resolve(context, settings,
                                    vocabulary->recipe.images ? EFV_IMAGES : EFV_VECTORS,
                                    &vocabulary->recipe, recipe);
    efv_material material;
    EFV_TRY(find_material(context, corpus, &material));
    return efv_settings_resolve(context, settings, material, NULL, recipe);
}

typedef struct set_check {
    const efv_source *source;
    const efv_channel *channel;
} set_check;

static efv_status check_rows(efv_context *worker, size_t first, size_t count, double *unused,
                             void *argument) {
    (void)unused;
    const set_check *check = argument;
    return efv_source_check_rows(worker, check->source, check->channel, first, count);
}

static efv_status examine_channel(efv_context *context, const efv_source *source,
                                  const efv_channel *channel, finding *found) {
    efv_rows shape;
    if (source->scene) {
        shape = efv_raw_shape(&channel->recipe->sampling);
        EFV_TRY(efv_source_blame(
            context, source,
            efv_count_patches(context, source->scene, &channel->recipe->sampling, &shape.count)));
    } else {
        const bool packed = source->array.shape[0] && efv_source_is_packed(source, channel);
        EFV_TRY(efv_source_blame(context, source,
                                 efv_array_row_shape(context, &source->array, packed, &shape)));
        double none;
        efv_rows in_place;
        EFV_TRY(efv_source_in_place(context, source, channel, false, &in_place));
        if (!in_place.device)
            EFV_TRY(efv_sum_batches(context, shape.count, shape.dimension, check_rows,
                                    &(set_check){source, channel}, 0, &none));
    }
    *found =
        (finding){shape.count,
                  shape.dimension,
                  shape.side,
                  shape.type,
                  efv_descriptor_file_columns(source->file),
                  !source->scene && (!source->file || efv_descriptor_file_streams(source->file))};
    return EFV_OK;
}

static efv_status examine(efv_context *context, const efv_model *model, const efv_input *input,
                          size_t index, finding *findings) {
    EFV_SCOPE(context);
    EFV_SOURCE(source);
    EFV_TRY(efv_source_open(context, &model->recipe, input, index, &source));
    for (size_t i = 0; i < model->recipe.channel_count; i++)
        EFV_TRY(examine_channel(context, &source, &model->channels[i], &findings[i]));
    return EFV_OK;
}

static efv_status examine_listed(efv_context *worker, size_t index, void *findings,
                                 void *argument) {
    const survey *s = argument;
    return examine(worker, s->model, &s->corpus->inputs[index], index, findings);
}

static efv_status merge_shape(efv_context *context, const finding *found, efv_rows *shape) {
    if (!shape->dimension)
        *shape =
            (efv_rows){.type = found->type, .dimension = found->dimension, .side = found->side};
    if (found->dimension != shape->dimension || found->side != shape->side)
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "the descriptors have %zu dimensions%s, but those before them have %zu",
                        found->dimension, found->side ? " as matrices" : "", shape->dimension);
    if (found->type == EFV_ROWS_DOUBLE || shape->type == EFV_ROWS_BITS)
        shape->type = found->type;
    return EFV_OK;
}

static efv_status record(efv_context *context, size_t index, const void *result, efv_status status,
                         void *argument) {
    survey *s = argument;
    efv_corpus *corpus = s->corpus;
    const finding *findings = result;
    const size_t channels = s->model->recipe.channel_count;
    EFV_RESERVE(context, s->rows, s->row_capacity, (index + 1) * channels);
    if (status != EFV_OK)
        return corpus->input_count > 1 ? efv_skip_or_fail(context, status) : status;
    const efv_source named = {.input = corpus->read ? &(efv_input){0} : &corpus->inputs[index],
                              .index = index};
    for (size_t i = 0; i < channels; i++) {
        s->rows[index * channels + i] = findings[i].rows;
        corpus->seekable &= findings[i].seekable;
        if (findings[i].rows)
            EFV_TRY(efv_source_blame(context, &named,
                                     merge_shape(context, &findings[i], &corpus->shapes[i])));
    }
    if (!corpus->columns.names)
        corpus->columns = findings->columns;
    EFV_TRY(efv_source_blame(
        context, &named,
        efv_check_columns(context, findings->columns, corpus->columns, "the files before it")));
    EFV_RESERVE(context, s->members, s->member_capacity, corpus->count + 1);
    s->members[corpus->count++] = index;
    return EFV_OK;
}

static efv_status survey_batches(efv_context *context, survey *s) {
    for (efv_corpus *corpus = s->corpus;; corpus->input_count++) {
        efv_input input;
        finding findings[EFV_MAX_CHANNELS] = {0};
        EFV_TRY(efv_corpus_input(context, corpus, corpus->input_count, &input));
        if (!input.array.rank)
            return EFV_OK;
        EFV_TRY(examine(context, s->model, &input, corpus->input_count, findings));
        EFV_TRY(record(context, corpus->input_count, findings, EFV_OK, s));
    }
}

static efv_status keep_in_scratch(efv_context *context, const size_t *values, size_t count,
                                  const size_t **kept) {
    size_t *copy;
    EFV_SCRATCH(context, copy, count);
    *kept = values ? memcpy(copy, values, count * sizeof *copy) : copy;
    return EFV_OK;
}

static void release_survey(survey *s) {
    free(s->members);
    free(s->rows);
}

efv_status efv_survey(efv_context *context, const efv_model *model, efv_corpus *corpus) {
    EFV_CLEANUP(release_survey) survey s = {.model = model, .corpus = corpus};
    const size_t channels = model->recipe.channel_count;
    const efv_stream stream = {"checking inputs",
                               corpus->input_count,
                               channels * sizeof(finding),
                               examine_listed,
                               record,
                               &s};
    corpus->seekable = !corpus->read;
    EFV_TRY(corpus->read ? survey_batches(context, &s) : efv_stream_run(context, &stream));
    if (!corpus->count)
        return EFV_FAIL(context, EFV_ERROR_INPUT, "there are no readable inputs");
    EFV_TRY(keep_in_scratch(context, s.members, corpus->count, &corpus->members));
    return keep_in_scratch(context, s.rows, corpus->input_count * channels, &corpus->rows);
}

size_t efv_corpus_total_rows(const efv_corpus *corpus, const efv_recipe *recipe, size_t channel) {
    size_t total = 0;
    for (size_t i = 0; i < corpus->count; i++)
        total += efv_corpus_rows(corpus, recipe, i, channel);
    return total;
}
