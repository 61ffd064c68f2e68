#include "job/learn/sample.h"

#include "base/device.h"
#include "base/random.h"
#include "base/sum.h"
#include "base/team.h"
#include "extractor/file/convert.h"
#include "job/run.h"

/* The last index whose start is not above `value`. */
static size_t locate(const size_t *starts, size_t count, size_t value) {
    size_t low = 0;
    for (size_t high = count; high - low > 1;) {
        const size_t middle = low + (high - low) / 2;
        *(starts[middle] <= value ? &low : &high) = middle;
    }
    return low;
}

void efv_samples_free(efv_samples *samples) {
    for (size_t i = 0; samples && i < EFV_MAX_CHANNELS; i++) {
        efv_channel_sample *sample = &samples->channels[i];
        free(sample->starts);
        free(sample->local_starts);
        efv_spill_close(&sample->kept);
    }
    free(samples);
}

/* As many of the rows as lie in the first one's input. */
static efv_status reread(efv_context *context, const efv_channel_sample *sample, size_t first,
                         size_t count, efv_rows *rows) {
    const size_t place = locate(sample->local_starts, sample->share, first);
    const size_t *start = &sample->local_starts[place];
    const efv_describe_request request = {.first = first - start[0],
                                          .count = EFV_MIN(count, start[1] - first)};
    efv_input room;
    efv_features features;
    EFV_SOURCE(source);
    EFV_TRY(efv_corpus_open(context, sample->corpus, sample->model, efv_team_item(context, place),
                            &room, &source));
    EFV_TRY(efv_channel_describe(context, &source, &sample->model->channels[sample->channel],
                                 request, &features));
    *rows = features.rows;
    return EFV_OK;
}

efv_status efv_sample_read(efv_context *context, const efv_channel_sample *sample, size_t first,
                           size_t count, efv_rows *rows) {
    const size_t stride = sample->shape.stride;
    *rows = sample->shape;
    rows->count = count;
    if (sample->kept.size)
        return efv_spill_read(context, &sample->kept, first * stride, count * stride, NULL,
                              &rows->data);
    efv_rows part;
    EFV_TRY(reread(context, sample, first, count, &part));
    if (part.count == count && part.type == rows->type) {
        *rows = part;
        return EFV_OK;
    }
    char *room;
    EFV_SCRATCH(context, room, count * stride);
    rows->data = room;
    efv_rows_copy(&part, rows->type, room);
    for (size_t done = part.count; done < count; done += part.count) {
        EFV_SCOPE(context);
        EFV_TRY(reread(context, sample, first + done, count - done, &part));
        efv_rows_copy(&part, rows->type, room + done * stride);
    }
    return EFV_OK;
}

static size_t subset_row(const efv_channel_sample *sample, size_t index, size_t count) {
    return efv_stratified(~sample->key, index, count, sample->total);
}

static efv_status fetch_subset(efv_context *context, const efv_channel_sample *sample,
                               const efv_rows *resident, size_t count, void *to) {
    EFV_SCOPE(context);
    size_t *indices;
    EFV_SCRATCH(context, indices, count);
    for (size_t i = 0; i < count; i++)
        indices[i] = subset_row(sample, i, count);
    const efv_array bytes = {resident->data,
                             EFV_UINT8,
                             2,
                             {count, sample->shape.stride},
                             {(ptrdiff_t)resident->stride, 1},
                             resident->device};
    return context->module->get(context, &bytes, indices, to);
}

/* Copies rows `first` up to `end` of a subset of `count` to zeroed `room`, on every rank. */
static efv_status gather_subset(efv_context *context, const efv_channel_sample *sample,
                                size_t first, size_t end, size_t count, char *room) {
    const size_t stride = sample->shape.stride;
    for (size_t i = first; i < end;) {
        EFV_SCOPE(context);
        EFV_TRY(efv_check_cancelled(context));
        efv_rows batch = {0};
        for (size_t batch_first = 0; i < end; i++) {
            const size_t row = subset_row(sample, i, count);
            const size_t member = locate(sample->starts, sample->corpus->count, row);
            if (!efv_team_holds(context, member))
                continue;
            const size_t local = sample->local_starts[efv_team_place(context, member)] + row -
                                 sample->starts[member];
            if (!batch.count) {
                const size_t most = efv_batch_rows(sample->shape.dimension);
                batch_first = local;
                EFV_TRY(efv_sample_read(context, sample, local,
                                        EFV_MIN(most, sample->shape.count - local), &batch));
            }
            if (local - batch_first >= batch.count)
                break;
            const efv_rows one = efv_rows_slice(&batch, local - batch_first, 1);
            efv_rows_copy(&one, one.type, room + (i - first) * stride);
        }
    }
    return efv_team_gather(context, room, (end - first) * stride);
}

efv_status efv_sample_subset(efv_context *context, const efv_channel_sample *sample,
                             const efv_rows *resident, size_t count, efv_rows *subset) {
    count = EFV_MIN(count, sample->total);
    char *room;
    EFV_SCRATCH_ZEROED(context, room, count * sample->shape.stride);
    *subset = sample->shape;
    subset->data = room;
    subset->count = count;
    if (resident && resident->device && context->team.size == 1)
        return fetch_subset(context, sample, resident, count, room);
    return gather_subset(context, sample, 0, count, count, room);
}

efv_status efv_sample_pool(efv_context *context, efv_channel_sample *sample) {
    const size_t total = sample->total, stride = sample->shape.stride, bytes = total * stride;
    const size_t batch = efv_batch_rows(sample->shape.dimension);
    EFV_CLEANUP(efv_spill_close) efv_spill all = {0};
    EFV_TRY(efv_spill_open(context, "the temporary file of sampled descriptors", bytes,
                           bytes <= efv_memory_share(context, sample->model) ? bytes : 0, &all));
    for (size_t first = 0; first < total; first += batch) {
        EFV_SCOPE(context);
        const size_t count = EFV_MIN(batch, total - first);
        char *room;
        EFV_SCRATCH_ZEROED(context, room, count * stride);
        EFV_TRY(gather_subset(context, sample, first, first + count, total, room));
        EFV_TRY(efv_spill_write(context, &all, first * stride, count * stride, room));
    }
    const efv_spill own = sample->kept;
    sample->kept = all;
    all = own;
    sample->shape.count = total;
    sample->pooled = true;
    return EFV_OK;
}
