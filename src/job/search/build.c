/* Making an index, or bringing one up to date. */
#include "base/parallel.h"
#include "base/team.h"
#include "job/search/asked.h"
#include "job/search/changes.h"
#include "job/search/learn.h"
#include "job/search/paths.h"
#include "job/search/reduce.h"
#include "job/search/resume.h"
#include "job/vectors.h"
#include "vectors/search/whitening_fit.h"

enum {
    LOW_BITS = 2,
    /* A whitening serves inputs that it has not seen far worse while its sample is small. So an
     * update learns anew once the collection is more than this many times that sample. */
    OUTGROWN = 3,
    COPIES_WHILE_SAVING = 3
};

typedef struct building {
    const efv_input *inputs;
    const efv_index_options *options;
    efv_index *index; /* with an item for every input, until the end */
    bool *encoded;
    efv_index_checkpoint checkpoint;
    const efv_short_model *learned;
} building;

static efv_status make_room(efv_context *context, efv_index *index) {
    efv_codes *codes = &index->codes;
    index->summary.dimension = efv_model_dimension(index->model);
    *codes = efv_codes_shape(index->summary.count, index->summary.dimension, LOW_BITS);
    const size_t size =
        codes->count * (codes->depth + efv_codes_low_size(codes) + sizeof(efv_item_keys)) +
        index->path_starts[codes->count];
    if (COPIES_WHILE_SAVING * size > efv_memory_budget(context))
        return EFV_FAIL(context, EFV_ERROR_MEMORY,
                        "an index of %zu items needs a memory of %zuM or more", codes->count,
                        (COPIES_WHILE_SAVING * size >> 20) + 1);
    return efv_codes_allocate(context, codes);
}

static efv_status copy_model(efv_context *context, const efv_model *from, const efv_recipe *recipe,
                             efv_index *index) {
    EFV_TRY(efv_model_copy_vocabulary(context, from, recipe, &index->model));
    EFV_TRY(efv_whitening_copy(context, from->whitening, &index->model->whitening));
    EFV_TRY(efv_model_complete(context, index->model));
    return make_room(context, index);
}

/* Takes the model of another index, and for each input the item of that which `items` names. */
static efv_status take_over(efv_context *context, building *b, const efv_index *from,
                            const size_t *items) {
    EFV_TRY(copy_model(context, from->model, &from->model->recipe, b->index));
    b->index->summary.learned_from = from->summary.learned_from;
    for (size_t i = 0; i < b->index->summary.count; i++) {
        b->encoded[i] = items[i] != SIZE_MAX;
        b->index->summary.encoded -= b->encoded[i];
        if (b->encoded[i])
            efv_codes_copy(&b->index->codes, i, &from->codes, items[i]);
    }
    return EFV_OK;
}

static efv_status put_sampled(efv_context *worker, size_t row, void *argument) {
    const building *b = argument;
    const efv_store *store = b->learned->vectors;
    const void *record;
    float vector[EFV_MAX_REDUCED];
    EFV_TRY(efv_store_read(worker, store, row, 0, store->layout.size, NULL, &record));
    EFV_TRY(efv_whiten_record(worker, b->index->model->whitening, record, vector));
    efv_codes_put(&b->index->codes, worker->isa, b->learned->members[row], vector);
    b->encoded[b->learned->members[row]] = true;
    return EFV_OK;
}

static efv_status learn(efv_context *context, building *b, const efv_training *training) {
    EFV_CLEANUP(efv_short_model_clear) efv_short_model learned = {0};
    EFV_TRY(efv_learn_short_model(context, *training, &learned));
    b->index->model = EFV_TAKE(learned.model);
    b->index->summary.learned_from = learned.drawn;
    EFV_TRY(make_room(context, b->index));
    building with_sample = *b;
    with_sample.learned = &learned;
    return efv_parallel_for(context, learned.count, put_sampled, &with_sample);
}

/* Gives the index its model, and the vectors that need no more encoding. */
static efv_status start(efv_context *context, building *b, const efv_training *training) {
    EFV_SCOPE(context);
    efv_index *index = b->index;
    const efv_index *previous = b->options->previous;
    const size_t count = index->summary.count;
    size_t *items;
    EFV_SCRATCH(context, items, count);
    EFV_TRY(efv_recognise_inputs(context, previous, b->inputs, count, index->keys, items));
    if (previous)
        EFV_TRY(efv_count_forgotten(context, previous, index, &index->summary.forgotten));

    EFV_OWNED(efv_index) saved = NULL;
    EFV_TRY(efv_index_checkpoint_begin(context, index, training->recipe.network, previous,
                                       &b->checkpoint, &saved));
    for (size_t i = 0; saved && i < count; i++)
        items[i] = saved->keys[i].content ? i : SIZE_MAX;
    if (saved)
        return take_over(context, b, saved, items);
    if (!previous)
        return efv_keeps_whitening(&training->recipe, training->vocabulary)
                   ? copy_model(context, training->vocabulary, &training->recipe, index)
                   : learn(context, b, training);
    const size_t seen = previous->summary.learned_from;
    if (!seen || seen >= EFV_WHITENING_SAMPLE || count <= OUTGROWN * seen)
        return take_over(context, b, previous, items);
    efv_notice(
        context,
        "learning anew, since the index has learned from only %zu input%s and there are now %zu",
        seen, seen == 1 ? "" : "s", count);
    return learn(context, b, training);
}

static efv_status put_encoded(efv_context *context, size_t item, const void *vector,
                              void *argument) {
    const efv_encoding_job *job = argument;
    building *b = job->user;
    efv_codes_put(&b->index->codes, context->isa, job->members[item], vector);
    b->encoded[job->members[item]] = true;
    return efv_index_checkpoint_if_due(context, &b->checkpoint, b->index, b->encoded);
}

static efv_status leave_out(efv_context *context, size_t item, efv_status status, void *argument) {
    const efv_encoding_job *job = argument;
    const building *b = job->user;
    b->index->summary.encoded--;
    if (!b->options->fail)
        return efv_skip_or_fail(context, item, status, NULL);
    return b->options->fail(b->options->user, job->members[item], context->message) ? EFV_OK
                                                                                    : status;
}

static efv_status encode_the_rest(efv_context *context, building *b) {
    EFV_SCOPE(context);
    size_t *members, count = 0;
    EFV_SCRATCH(context, members, b->index->summary.count);
    for (size_t i = 0; i < b->index->summary.count; i++)
        if (!b->encoded[i])
            members[count++] = i;
    efv_encoding_job job = {b->index->model, b->inputs, members, .user = b};
    return efv_map_vectors(context, &job,
                           (efv_map){.count = count, .consume = put_encoded, .recover = leave_out});
}

static efv_status build(efv_context *context, const efv_settings *settings, size_t count,
                        building *b) {
    EFV_SCOPE(context);
    efv_index *index = b->index;
    /* The sample passes over bad inputs in silence, and they are named once with all the others. */
    const bool goes_on = b->options->fail || efv_job_options_of(context)->skip_unreadable;
    efv_training training = {.corpus = {.inputs = b->inputs,
                                        .input_count = count,
                                        .recover = goes_on ? efv_pass_over : NULL}};
    index->summary.count = index->summary.encoded = count;
    EFV_SCRATCH_ZEROED(context, b->encoded, count);
    EFV_NEW(context, index->keys, count);
    EFV_TRY(efv_index_name_items(context, b->inputs, count, index));
    EFV_TRY(efv_index_ask(context, settings, b->options, &training, index));
    EFV_TRY(start(context, b, &training));
    efv_scratch_trim(context);
    EFV_TRY(encode_the_rest(context, b));
    efv_index_keep(index, b->encoded);
    if (!index->summary.count)
        return EFV_FAIL(context, EFV_ERROR_INPUT, "there are no readable inputs");
    EFV_TRY(efv_codes_complete(context, &index->codes));
    return efv_index_checkpoint_end(context, &b->checkpoint, index);
}

efv_status efv_index_build(efv_context *context, const efv_settings *settings,
                           const efv_input *inputs, size_t count, const efv_index_options *options,
                           efv_index **index) {
    EFV_TRY(efv_refuse_team(context));
    if (!count)
        return EFV_FAIL(context, EFV_ERROR_INPUT, "there are no inputs");
    EFV_OWNED(efv_index) made = NULL;
    EFV_NEW(context, made, 1);
    building b = {inputs, options ?: &(efv_index_options){0}, .index = made};
    EFV_TRY(efv_team_finish(context, build(context, settings, count, &b)));
    *index = EFV_TAKE(made);
    return EFV_OK;
}
