#include "job/apply/groups.h"

#include "base/parallel.h"
#include "job/apply/encode.h"
#include "job/batches.h"
#include "job/stream.h"

/* Groups are kept small, so that threads finish some vectors while the GPU works on others. */
enum { MOST_SETS = 16, GROUP_ENTRIES = 150000 };

typedef struct grouping {
    const efv_model *model;
    const efv_input *inputs;
    size_t count, size;
    bool scoring;
    float *table;
} grouping;

bool efv_groups_pay(const efv_context *context, const efv_model *model, const efv_input *inputs,
                    size_t count) {
    bool pays = context->device && context->team.size == 1 && !model->lookup;
    for (size_t i = 0; pays && i < count; i++)
        pays = inputs[i].kind == EFV_INPUT_DESCRIPTORS;
    return pays;
}

/* Also fails with EFV_ERROR_INPUT for a set that has to be read in several batches. */
static efv_status encode_together(efv_context *context, const grouping *g, size_t first,
                                  size_t count, const efv_channel *channel, float *vectors) {
    EFV_SCOPE(context);
    efv_rows sets[MOST_SETS];
    for (size_t i = 0; i < count; i++) {
        EFV_SOURCE(source);
        EFV_TRY(
            efv_source_open(context, &g->model->recipe, &g->inputs[first + i], first + i, &source));
        EFV_TRY(efv_source_in_place(context, &source, channel, true, &sets[i]));
        if (sets[i].device)
            continue;
        const size_t rows = source.array.shape[0];
        if (rows > efv_batch_rows(channel->input_dimension))
            return EFV_ERROR_INPUT;
        if (rows)
            EFV_TRY(efv_source_rows(context, &source, channel, 0, rows, &sets[i]));
    }
    const size_t length = efv_encoder_statistics_length(channel->encoder);
    const double *statistics;
    EFV_TRY(efv_encoder_sum_sets(context, channel->encoder, sets, count, &statistics));
    for (size_t i = 0; i < count; i++)
        EFV_TRY(efv_channel_finish(context, channel, statistics + i * length,
                                   vectors + i * g->model->dimension));
    return EFV_OK;
}

static efv_status apply_to_group(efv_context *worker, size_t group, void *argument) {
    const grouping *g = argument;
    const efv_model *model = g->model;
    const size_t first = group * g->size, count = EFV_MIN(g->size, g->count - first);
    float *vectors;
    if (g->scoring)
        EFV_SCRATCH(worker, vectors, count * model->dimension);
    else
        vectors = g->table + first * model->dimension;
    efv_status status = EFV_OK;
    for (size_t i = 0; i < model->recipe.channel_count && status == EFV_OK; i++)
        status = encode_together(worker, g, first, count, &model->channels[i], vectors);
    if (status != EFV_ERROR_INPUT)
        EFV_TRY(status);

    for (size_t i = 0; i < count; i++) {
        float *vector = vectors + i * model->dimension;
        if (status != EFV_OK) /* one by one, which also finds the input at fault */
            EFV_TRY(efv_encode_input(worker, model, &g->inputs[first + i], first + i, vector));
        if (g->scoring)
            efv_score_vector(model, vector, g->table + (first + i) * model->class_count);
    }
    return EFV_OK;
}

static efv_status report_progress(efv_context *context, size_t group, void *argument) {
    const grouping *g = argument;
    efv_progress(context, g->scoring ? "classifying" : "encoding",
                 EFV_MIN((group + 1) * g->size, g->count), g->count);
    return EFV_OK;
}

efv_status efv_apply_in_groups(efv_context *context, const efv_model *model,
                               const efv_input *inputs, size_t count, bool scoring, float *table) {
    size_t size = EFV_MAX(1, EFV_MIN((size_t)MOST_SETS, GROUP_ENTRIES / model->dimension));
    const size_t groups = efv_divide_up(count, size);
    EFV_LIMIT_THREADS(context, EFV_WORKER_BYTES + size * model->dimension * sizeof(double));
    return efv_parallel_ordered(context, groups, EFV_MAX(groups, 1), apply_to_group,
                                report_progress,
                                &(grouping){model, inputs, count, size, scoring, table});
}
