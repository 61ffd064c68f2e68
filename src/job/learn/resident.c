#include "job/learn/resident.h"

#include "base/sum.h"
#include "base/team.h"

typedef struct upload {
    const efv_channel_sample *sample;
    char *to;
    size_t first;
} upload;

static efv_status upload_batch(efv_context *worker, size_t first, size_t count, double *no_sums,
                               const void *argument) {
    (void)no_sums;
    const upload *job = argument;
    efv_rows rows;
    first += job->first;
    EFV_TRY(efv_sample_read(worker, job->sample, first, count, &rows));
    return worker->module->put(worker, &rows, job->to + first * job->sample->shape.stride);
}

static efv_status upload_rows(efv_context *context, upload job, size_t count) {
    return efv_sum_batches(context, count, job.sample->shape.dimension, upload_batch, &job, NULL,
                           0);
}

/* A member's rows, if they are all in the sample and can be used where they lie on the GPU. */
static efv_status find_in_place(efv_context *context, const efv_channel_sample *sample,
                                size_t local, efv_rows *rows) {
    const efv_corpus *corpus = sample->corpus;
    *rows = (efv_rows){0};
    if (corpus->read)
        return EFV_OK;
    const size_t member = efv_team_item(context, local), *start = &sample->local_starts[local];
    if (!corpus->inputs[corpus->members[member]].array.device ||
        efv_corpus_rows(corpus, member, sample->channel) != start[1] - start[0])
        return EFV_OK;
    efv_input room;
    EFV_SOURCE(source);
    EFV_TRY(efv_corpus_open(context, corpus, sample->model, member, &room, &source));
    EFV_TRY(efv_channel_rows_in_place(context, &source, &sample->model->channels[sample->channel],
                                      false, rows));
    if (rows->type != sample->shape.type)
        rows->device = 0;
    return EFV_OK;
}

efv_status efv_sample_to_device(efv_context *context, const efv_channel_sample *sample,
                                efv_device_memory *memory, efv_rows *rows) {
    const efv_rows *shape = &sample->shape;
    *rows = (efv_rows){0};
    if (!context->device || !shape->count || efv_rows_are_codes(shape))
        return EFV_OK;
    if (sample->share == 1)
        EFV_TRY(find_in_place(context, sample, 0, rows));
    if (rows->device)
        return EFV_OK;
    EFV_TRY(context->module->reserve(context, shape->count * shape->stride, &memory->data));
    if (!memory->data)
        return EFV_OK;

    upload job = {sample, memory->data, 0};
    for (size_t local = 0; local < sample->share; local++) {
        efv_rows own;
        EFV_TRY(find_in_place(context, sample, local, &own));
        if (!own.device)
            continue;
        const size_t start = sample->local_starts[local];
        EFV_TRY(upload_rows(context, job, start - job.first));
        EFV_TRY(context->module->put(context, &own, job.to + start * shape->stride));
        job.first = start + own.count;
    }
    EFV_TRY(upload_rows(context, job, shape->count - job.first));
    *rows = *shape;
    rows->data = memory->data;
    rows->device = context->device;
    return EFV_OK;
}
