/* Choosing a sample's rows, and filling it in one pass over the corpus. */
#include "base/file.h"
#include "base/parallel.h"
#include "base/random.h"
#include "base/team.h"
#include "extractor/file/convert.h"
#include "job/batches.h"
#include "job/learn/sample.h"
#include "job/stream.h"

/* An image gives at most about one in this many of its patches, which overlap. */
enum { THINNING = 3 };

typedef struct drawing {
    const efv_corpus *corpus;
    const efv_model *model;
    efv_samples *samples;
    size_t rank, ranks, share;
} drawing;

static bool is_kept(const efv_channel_sample *sample) {
    return sample->memory || sample->file >= 0;
}

/* Which members are drawn from. Channels that need the same number of them get the same ones. */
static void choose_members(efv_channel_sample *sample, size_t wanted, size_t inputs, uint64_t key) {
    const efv_corpus *corpus = sample->corpus;
    const size_t total = efv_corpus_total_rows(corpus, &sample->model->recipe, sample->channel);
    size_t *starts = sample->starts;
    for (size_t chosen = sample->model->recipe.images ? inputs : corpus->count;; chosen *= 2) {
        chosen = EFV_MIN(chosen, corpus->count);
        size_t next = 0;
        for (size_t i = 0; i < corpus->count; i++) {
            const bool drawn =
                next < chosen && efv_stratified(key, next, chosen, corpus->count) == i;
            next += drawn;
            starts[i + 1] = starts[i] + (drawn ? efv_sample_member_rows(sample, i) : 0);
        }
        if (starts[corpus->count] == total || starts[corpus->count] / THINNING >= wanted)
            return;
    }
}

static efv_status plan(efv_context *context, efv_channel_sample *sample, size_t wanted,
                       size_t inputs, uint64_t key) {
    const efv_corpus *corpus = sample->corpus;
    const efv_channel *channel = &sample->model->channels[sample->channel];
    const size_t share = sample->share = efv_team_share(context, corpus->count);
    sample->rank = context->team.rank;
    sample->ranks = context->team.size;
    EFV_NEW(context, sample->starts, corpus->count + 1);
    EFV_NEW(context, sample->local_starts, share + 1);
    if (!wanted)
        return EFV_OK;
    choose_members(sample, wanted, inputs, key);
    const size_t available = sample->starts[corpus->count];
    sample->total = EFV_MIN(wanted, available);
    for (size_t i = 1; i <= corpus->count; i++)
        sample->starts[i] =
            (size_t)((unsigned __int128)sample->starts[i] * sample->total / available);
    for (size_t i = 0; i < share; i++) {
        const size_t *start = &sample->starts[efv_team_item(context, i)];
        sample->local_starts[i + 1] = sample->local_starts[i] + start[1] - start[0];
    }

    efv_rows shape = corpus->shapes[sample->channel];
    if (channel->projection || (sample->model->recipe.images && !channel->recipe->pca))
        shape = efv_channel_shape(sample->model, channel);
    if (channel->projection || !channel->recipe->pca) {
        const efv_rows none = efv_rows_slice(&shape, 0, 0);
        EFV_TRY(efv_validate_rows(context, channel->recipe->mixture.family, &none, 0, &shape));
    }
    sample->shape = efv_rows_packed(NULL, shape.type, sample->local_starts[share], shape.dimension);
    sample->shape.side = shape.side;
    return EFV_OK;
}

static bool all_in_memory(const efv_corpus *corpus) {
    for (size_t i = 0; i < corpus->count; i++)
        if (corpus->inputs[corpus->members[i]].kind == EFV_INPUT_FILE)
            return false;
    return true;
}

static efv_status find_room(efv_context *context, efv_channel_sample *sample, size_t *budget) {
    const efv_corpus *corpus = sample->corpus;
    const size_t bytes = efv_product(sample->shape.count, sample->shape.stride);
    const bool can_reread =
        corpus->seekable &&
        sample->total == efv_corpus_total_rows(corpus, &sample->model->recipe, sample->channel);
    if (!bytes || (can_reread && bytes > *budget))
        return EFV_OK;
    if (can_reread && all_in_memory(corpus) &&
        !sample->model->channels[sample->channel].projection && !sample->shape.side &&
        sample->shape.type == corpus->shapes[sample->channel].type)
        return EFV_OK; /* the caller's arrays serve as they are */
    if (bytes > *budget)
        return efv_open_spill_file(context, &sample->file);
    *budget -= bytes;
    EFV_NEW_RAW(context, sample->memory, bytes);
    return EFV_OK;
}

static efv_status draw_from_set(efv_context *context, const efv_channel_sample *sample,
                                const efv_source *source, uint64_t key, size_t first,
                                size_t count) {
    const efv_channel *channel = &sample->model->channels[sample->channel];
    const size_t total = source->array.shape[0], batch = efv_batch_rows(channel->input_dimension);
    for (size_t taken = 0; taken < count;) {
        EFV_SCOPE(context);
        EFV_TRY(efv_check_cancelled(context));
        const size_t start = efv_stratified(key, taken, count, total), before = taken;
        efv_rows rows;
        char *picked;
        EFV_TRY(
            efv_source_rows(context, source, channel, start, EFV_MIN(batch, total - start), &rows));
        EFV_SCRATCH(context, picked, rows.count * sample->shape.stride);
        for (size_t row;
             taken < count && (row = efv_stratified(key, taken, count, total) - start) < rows.count;
             taken++) {
            const efv_rows one = efv_rows_slice(&rows, row, 1);
            efv_rows_copy(&one, sample->shape.type,
                          picked + (taken - before) * sample->shape.stride);
        }
        rows = efv_rows_packed(picked, sample->shape.type, taken - before, rows.dimension);
        EFV_TRY(efv_sample_write(context, sample, first + before, &rows));
    }
    return EFV_OK;
}

static efv_status draw_from_member(efv_context *worker, size_t local, void *argument) {
    EFV_SCOPE(worker);
    const drawing *d = argument;
    const size_t member = local * d->ranks + d->rank, input = d->corpus->members[member];
    efv_input room;
    EFV_SOURCE(source);
    if (d->corpus->read) /* it cannot skip one */
        EFV_TRY(efv_corpus_open(worker, d->corpus, &d->model->recipe, input, &room, &source));
    for (size_t i = 0; i < d->model->recipe.channel_count; i++) {
        const efv_channel_sample *sample = &d->samples->channels[i];
        const size_t first = sample->local_starts[local];
        const size_t count = sample->local_starts[local + 1] - first;
        if (!count || !is_kept(sample))
            continue;
        if (!source.input)
            EFV_TRY(efv_corpus_open(worker, d->corpus, &d->model->recipe, input, &room, &source));
        const uint64_t key = efv_hash(sample->key, member);
        if (!source.scene) {
            if (source.array.shape[0] != efv_sample_member_rows(sample, member))
                return efv_source_changed(worker, &source);
            EFV_TRY(draw_from_set(worker, sample, &source, key, first, count));
            continue;
        }
        efv_describe_request request = efv_channel_request(&d->model->channels[i]);
        request.sample = count;
        request.sample_key = key;
        efv_features features;
        EFV_TRY(efv_source_features(worker, &source, &d->model->channels[i], &request, &features));
        if (features.rows.count != count)
            return efv_source_changed(worker, &source);
        EFV_TRY(efv_sample_write(worker, sample, first, &features.rows));
    }
    return EFV_OK;
}

static efv_status report_progress(efv_context *context, size_t local, void *argument) {
    efv_progress(context, "sampling descriptors", local + 1, ((const drawing *)argument)->share);
    return EFV_OK;
}

efv_status efv_samples_draw(efv_context *context, const efv_corpus *corpus, const efv_model *model,
                            const size_t *wanted, size_t inputs, uint64_t key,
                            efv_samples **samples) {
    EFV_OWNED(efv_samples) made = NULL;
    EFV_NEW(context, made, 1);
    for (size_t i = 0; i < EFV_MAX_CHANNELS; i++)
        made->channels[i] = (efv_channel_sample){
            .corpus = corpus, .model = model, .channel = i, .key = efv_hash(key, i), .file = -1};
    size_t budget = efv_memory_share(context);
    bool any_kept = false;
    for (size_t i = 0; i < model->recipe.channel_count; i++) {
        EFV_TRY(plan(context, &made->channels[i], wanted[i], inputs, key));
        EFV_TRY(find_room(context, &made->channels[i], &budget));
        any_kept |= is_kept(&made->channels[i]);
    }

    drawing d = {corpus,
                 model,
                 made,
                 context->team.rank,
                 context->team.size,
                 efv_team_share(context, corpus->count)};
    EFV_LIMIT_THREADS(context, corpus->read ? SIZE_MAX : EFV_WORKER_BYTES);
    if (any_kept)
        EFV_TRY(efv_parallel_ordered(context, d.share, EFV_MAX(d.share, 1), draw_from_member,
                                     report_progress, &d));
    efv_scratch_trim(context);
    *samples = EFV_TAKE(made);
    return EFV_OK;
}
