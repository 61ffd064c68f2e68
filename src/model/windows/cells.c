/* From a frame to the statistics of its cells. */
#include <string.h>

#include "model/encode.h"
#include "model/windows/channel.h"

static inline size_t cell_of(const efv_windows *windows, const efv_source *frame, efv_patch patch) {
    const size_t row = (size_t)(patch.y * (float)windows->rows / (float)frame->height),
                 column = (size_t)(patch.x * (float)windows->columns / (float)frame->width);
    return EFV_MIN(row, windows->rows - 1) * windows->columns +
           EFV_MIN(column, windows->columns - 1);
}

/* The feature map that a global feature sums up: its own layer, or the last that is as wide. */
static bool find_local_layer(const efv_network *network, size_t *layer) {
    if (efv_layer_places(&network->layers[*layer]) > 1)
        return true;
    for (size_t i = network->layer_count; i-- > 0;)
        if (efv_layer_places(&network->layers[i]) > 1 &&
            network->layers[i].dimension == network->layers[*layer].dimension) {
            *layer = i;
            return true;
        }
    return false;
}

/* Turns the one row of a global feature into one for each cell, whose mean over the frame is still
 * that row. Each departs from it as the cell's part of the feature map does from the whole. */
static efv_status add_global_feature(efv_context *context, const efv_windows *windows,
                                     const efv_window_channel *own, const efv_source *frame,
                                     const efv_rows *global, double *sums, float *const *cells) {
    const size_t count = windows->rows * windows->columns, dimension = global->dimension;
    efv_tap tap = *own->feed.tap;
    efv_feed feed = own->feed;
    efv_features map = {0};
    feed.tap = &tap;
    tap.average = false;
    if (find_local_layer(windows->model->recipe.network, &tap.layer))
        EFV_TRY(efv_source_describe(context, frame, &feed,
                                    &(efv_describe_request){.positions = true}, &map));
    float *rows, *shift, *shares;
    EFV_SCRATCH_ZEROED(context, rows, count * dimension);
    EFV_SCRATCH_ZEROED(context, shift, dimension);
    EFV_SCRATCH_ZEROED(context, shares, count);
    for (size_t i = 0; i < global->count; i++) /* one for each turn */
        for (size_t d = 0; d < dimension; d++)
            shift[d] += ((const float *)efv_row(global, i))[d] / (float)global->count;
    for (size_t i = 0; i < map.rows.count; i++) {
        const size_t cell = cell_of(windows, frame, map.patches[i]);
        const float share = 1 / (float)map.rows.count, *row = efv_row(&map.rows, i);
        shares[cell] += share;
        for (size_t d = 0; d < dimension; d++) {
            rows[cell * dimension + d] += share * row[d];
            shift[d] -= share * row[d];
        }
    }
    for (size_t cell = 0; cell < count; cell++) {
        if (!cells[cell])
            continue;
        const float share = map.rows.count ? shares[cell] : 1 / (float)count;
        float *row = rows + cell * dimension;
        for (size_t d = 0; share > 0 && d < dimension; d++)
            row[d] = row[d] / share + shift[d];
        const efv_rows one = efv_rows_packed(row, EFV_ROWS_FLOAT, global->count > 0, dimension);
        EFV_TRY(efv_encoder_accumulate(context, own->channel.encoder, &one, sums));
        for (size_t i = 0; i < own->record; i++) {
            cells[cell][own->offset + i] = (float)sums[i] * share;
            sums[i] = 0;
        }
    }
    return EFV_OK;
}

/* The rows of one cell and group are from order[starts[list]] to before the next list's. */
typedef struct sorting {
    uint32_t *order;
    size_t *starts, longest;
    uint8_t *poses; /* of each row */
} sorting;

static efv_status sort_rows(efv_context *context, const efv_windows *windows,
                            const efv_window_channel *own, const efv_source *frame,
                            const efv_features *features, sorting *s) {
    const size_t count = features->rows.count,
                 lists = windows->rows * windows->columns * own->groups;
    uint32_t *list_of;
    EFV_SCRATCH(context, list_of, count);
    EFV_SCRATCH(context, s->order, count);
    EFV_SCRATCH(context, s->poses, count);
    EFV_SCRATCH_ZEROED(context, s->starts, lists + 2);
    for (size_t run = 0; run < own->channel.pooling.cell_count; run++)
        for (size_t i = features->cell_starts[run], pose = run % own->poses;
             i < features->cell_starts[run + 1]; i++) {
            s->poses[i] = (uint8_t)pose;
            list_of[i] = (uint32_t)(cell_of(windows, frame, features->patches[i]) * own->groups +
                                    own->group_of[pose]);
            s->starts[list_of[i] + 2]++;
        }
    s->longest = 0;
    for (size_t list = 2; list < lists + 2; list++) {
        s->longest = EFV_MAX(s->longest, s->starts[list]);
        s->starts[list] += s->starts[list - 1];
    }
    for (size_t i = 0; i < count; i++)
        s->order[s->starts[list_of[i] + 1]++] = (uint32_t)i;
    return EFV_OK;
}

static efv_rows gather_rows(const efv_window_channel *own, const efv_source *frame,
                            const efv_features *features, const sorting *s, size_t list, char *to) {
    efv_rows rows = features->rows;
    rows.data = to;
    rows.count = s->starts[list + 1] - s->starts[list];
    for (const uint32_t *i = s->order + s->starts[list]; i < s->order + s->starts[list + 1];
         i++, to += rows.stride) {
        memcpy(to, efv_row(&features->rows, *i), rows.stride);
        if (own->placeless)
            efv_mark_signs((float *)to + rows.dimension - 2, s->poses[*i],
                           features->patches[*i].x - 0.5f * (float)frame->width,
                           features->patches[*i].y - 0.5f * (float)frame->height);
    }
    return rows;
}

static efv_status fill_cells(efv_context *context, const efv_windows *windows,
                             const efv_window_channel *own, const efv_source *frame,
                             const efv_features *features, float *const *cells) {
    EFV_SCOPE(context);
    double *sums;
    EFV_SCRATCH_ZEROED(context, sums, own->record);
    if (own->feed.tap->average)
        return add_global_feature(context, windows, own, frame, &features->rows, sums, cells);
    sorting sorted;
    char *gathered;
    EFV_TRY(sort_rows(context, windows, own, frame, features, &sorted));
    EFV_SCRATCH(context, gathered, sorted.longest * features->rows.stride);
    for (size_t list = 0; list < windows->rows * windows->columns * own->groups; list++) {
        if (!cells[list / own->groups])
            continue;
        float *record = cells[list / own->groups] + own->offset + list % own->groups * own->record;
        const efv_rows rows = gather_rows(own, frame, features, &sorted, list, gathered);
        EFV_TRY(efv_encoder_accumulate(context, own->placeless_encoder ?: own->channel.encoder,
                                       &rows, sums));
        if (own->placeless)
            efv_read_signs(own, sums, record);
        EFV_ISA_SELECT(context->isa, efv_window_summing)
            ->move(sums, efv_round_up(own->length, EFV_SUM_MULTIPLE), record);
    }
    return EFV_OK;
}

efv_status efv_windows_describe(efv_context *context, const efv_windows *windows,
                                const efv_source *frame, float *scores, float *const *cells) {
    const efv_model *model = windows->model;
    double *statistics;
    float *vector = NULL;
    EFV_SCRATCH_ZEROED(context, statistics, model->statistics_length);
    if (efv_windows_need_vectors(windows))
        EFV_SCRATCH(context, vector, model->dimension);
    /* The channels share a pyramid and a network's outputs, so none has a scope of its own. */
    for (size_t i = 0; i < model->recipe.channel_count; i++) {
        const efv_channel *channel = &windows->channels[i].channel;
        double *own = statistics + channel->statistics_offset;
        efv_features features;
        EFV_TRY(efv_channel_accumulate(context, frame, channel, own, cells ? &features : NULL));
        if (vector)
            EFV_TRY(efv_channel_finish(context, channel, own, vector));
        if (cells)
            EFV_TRY(fill_cells(context, windows, &windows->channels[i], frame, &features, cells));
    }
    if (model->lookup)
        efv_lookup_scores(model->lookup, statistics, scores);
    EFV_TRY(efv_windows_apply_head(context, windows, 1, &vector, &scores));
    if (windows->depth == model->head->class_count)
        return EFV_OK;
    efv_profile profile;
    EFV_TRY(efv_measure_profile(context, model, frame, statistics, &profile, &(bool){0}));
    if (efv_bounds_judge(&model->head->bounds, &profile))
        scores[windows->depth - 1] = 0;
    return EFV_OK;
}
