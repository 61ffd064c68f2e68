/* Choosing a sample's rows, and filling it in one pass over the corpus. */
#include "base/map.h"
#include "base/random.h"
#include "base/sum.h"
#include "base/team.h"
#include "extractor/file/convert.h"
#include "job/learn/sample.h"
#include "job/run.h"

/* An image gives at most about one in this many of its patches, which overlap. */
enum { THINNING = 3 };

/* Which members are drawn from. Channels that need the same number of them get the same ones. */
static void choose_members(efv_channel_sample *sample, size_t wanted, size_t inputs, uint64_t key) {
    const efv_corpus *corpus = sample->corpus;
    const size_t total = efv_corpus_total_rows(corpus, sample->channel);
    size_t *starts = sample->starts;
    for (size_t chosen = sample->model->recipe.images ? inputs : corpus->count;; chosen *= 2) {
        chosen = EFV_MIN(chosen, corpus->count);
        size_t next = 0;
        for (size_t i = 0; i < corpus->count; i++) {
            const bool drawn =
                next < chosen && efv_stratified(key, next, chosen, corpus->count) == i;
            next += drawn;
            starts[i + 1] = starts[i] + (drawn ? efv_corpus_rows(corpus, i, sample->channel) : 0);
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
    if (channel->feed->pca.projection || efv_feed_takes_images(channel->feed))
        shape = efv_feed_shape(channel->feed);
    if (channel->feed->pca.projection || !channel->recipe->pca) {
        const efv_rows none = efv_rows_slice(&shape, 0, 0);
        EFV_TRY(efv_validate_rows(context, efv_family_of(channel->recipe), &none, 0, &shape));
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
        corpus->seekable && sample->total == efv_corpus_total_rows(corpus, sample->channel);
    if (!bytes || (can_reread && bytes > *budget))
        return EFV_OK;
    if (can_reread && all_in_memory(corpus) &&
        !sample->model->channels[sample->channel].feed->pca.projection && !sample->shape.side &&
        sample->shape.type == corpus->shapes[sample->channel].type)
        return EFV_OK; /* the caller's arrays serve as they are */
    const size_t resident = bytes <= *budget ? bytes : 0;
    *budget -= resident;
    return efv_spill_open(context, "the temporary file of sampled descriptors", bytes, resident,
                          &sample->kept);
}

static efv_status keep_rows(efv_context *context, const efv_channel_sample *sample, size_t first,
                            const efv_rows *rows) {
    const size_t stride = sample->shape.stride;
    const bool spilled = !sample->kept.resident;
    char *packed = sample->kept.memory + (spilled ? 0 : first * stride);
    if (spilled)
        EFV_SCRATCH(context, packed, rows->count * stride);
    efv_rows_copy(rows, sample->shape.type, packed);
    return spilled ? efv_spill_write(context, &sample->kept, first * stride, rows->count * stride,
                                     packed)
                   : EFV_OK;
}

static efv_status draw_rows(efv_context *context, const efv_channel_sample *sample,
                            const efv_source *source, efv_describe_request request, size_t first) {
    efv_features features;
    EFV_TRY(efv_channel_describe(context, source, &sample->model->channels[sample->channel],
                                 request, &features));
    if (features.rows.count == request.count)
        return keep_rows(context, sample, first + request.first, &features.rows);
    return efv_corpus_changed(context, source);
}

static efv_status draw_from_member(efv_context *worker, size_t member, void *no_result,
                                   void *argument) {
    (void)no_result;
    const efv_channel_sample *samples = ((efv_samples *)argument)->channels;
    const efv_corpus *corpus = samples->corpus;
    const size_t place = efv_team_place(worker, member);
    efv_input room;
    EFV_SOURCE(source);
    if (corpus->read) /* it cannot skip a batch */
        EFV_TRY(efv_corpus_open(worker, corpus, samples->model, member, &room, &source));
    for (const efv_channel_sample *s = samples; s < samples + corpus->channel_count; s++) {
        const size_t first = s->local_starts[place], count = s->local_starts[place + 1] - first;
        if (!count || !s->kept.size)
            continue;
        if (!source.input)
            EFV_TRY(efv_corpus_open(worker, corpus, s->model, member, &room, &source));
        efv_describe_request request = {
            .sample = count, .sample_key = efv_hash(s->key, member), .count = count};
        if (source.image) {
            EFV_TRY(draw_rows(worker, s, &source, request, first));
            continue;
        }
        const size_t batch = efv_batch_rows(s->model->feeds[s->channel].dimension);
        for (; request.first < count; request.first += batch) {
            EFV_SCOPE(worker);
            EFV_TRY(efv_check_cancelled(worker));
            request.count = EFV_MIN(batch, count - request.first);
            EFV_TRY(draw_rows(worker, s, &source, request, first));
        }
    }
    return EFV_OK;
}

efv_status efv_samples_draw(efv_context *context, const efv_corpus *corpus, const efv_model *model,
                            const size_t *wanted, size_t inputs, uint64_t key,
                            efv_samples **samples) {
    EFV_OWNED(efv_samples) made = NULL;
    EFV_NEW(context, made, 1);
    efv_map map = {.stage = "sampling descriptors",
                   .worker_bytes = corpus->read ? SIZE_MAX : EFV_WORKER_BYTES,
                   .produce = draw_from_member,
                   .job = made};
    size_t budget = efv_memory_share(context, model);
    for (size_t i = 0; i < corpus->channel_count; i++) {
        efv_channel_sample *sample = &made->channels[i];
        *sample = (efv_channel_sample){corpus, model, i, .key = efv_hash(key, i)};
        EFV_TRY(plan(context, sample, wanted[i], inputs, key));
        EFV_TRY(find_room(context, sample, &budget));
        map.count = sample->kept.size ? corpus->count : map.count;
    }
    EFV_TRY(efv_map_run(context, &map));
    efv_scratch_trim(context);
    *samples = EFV_TAKE(made);
    return EFV_OK;
}
