#include "model/windows.h"

#include <string.h>

#include "model/windows_sums.h"

/* A copy of one of the model's channels, changed to read frames. Poses that no pooling region tells
 * apart form a group, which has one array of statistics in each cell. */
typedef struct efv_window_channel {
    efv_channel channel; /* its regions take only the first pose of each group */
    efv_feed feed;
    efv_sampling sampling;
    size_t poses, groups;
    size_t group_of[EFV_POSES], first_pose[EFV_POSES];
    size_t length, padded; /* of a group's statistics */
    size_t offset;         /* of the first group's in a cell */
} window_channel;

static bool pooled_alike(const efv_pooling *pooling, size_t pose, size_t other) {
    for (size_t r = 0; r < pooling->region_count; r++)
        for (size_t cell = 0; cell < pooling->cell_count; cell += EFV_POSES)
            if (efv_region_has_cell(pooling, &pooling->regions[r], cell + pose) !=
                efv_region_has_cell(pooling, &pooling->regions[r], cell + other))
                return false;
    return true;
}

static void group_poses(window_channel *own) {
    efv_pooling *pooling = &own->channel.pooling;
    unsigned firsts = 0;
    own->poses = pooling->cuts.posed ? EFV_POSES : 1;
    for (size_t pose = 0; pose < own->poses; pose++) {
        size_t group = 0;
        while (group < own->groups && !pooled_alike(pooling, pose, own->first_pose[group]))
            group++;
        if (group == own->groups) {
            own->first_pose[own->groups++] = pose;
            firsts |= 1U << pose;
        }
        own->group_of[pose] = group;
    }
    for (size_t r = 0; r < pooling->region_count; r++)
        pooling->regions[r].poses &= firsts;
}

efv_status efv_windows_prepare(efv_context *context, const efv_model *model, size_t rows,
                               size_t columns, const double *scales, efv_windows *windows) {
    *windows =
        (efv_windows){model, rows, columns,
                      .depth = model->head->class_count + (efv_model_reject_rate(model) > 0)};
    EFV_SCRATCH_ZEROED(context, windows->channels, model->recipe.channel_count);
    for (size_t i = 0; i < model->recipe.channel_count; i++) {
        window_channel *own = &windows->channels[i];
        own->channel = model->channels[i];
        own->channel.feed = &own->feed;
        own->feed = model->feeds[i];
        own->feed.sampling = &own->sampling;
        own->sampling = *model->feeds[i].sampling;
        own->sampling.scale = scales[i];
        group_poses(own);
        own->length = efv_encoder_statistics_length(own->channel.encoder);
        own->padded = efv_round_up(own->length, EFV_SUM_MULTIPLE);
        own->offset = windows->cell_length;
        windows->cell_length += own->groups * own->padded;
    }
    return EFV_OK;
}

/* From a frame to its cells ---------------------------------------------------------------------*/

static size_t cell_of(const efv_windows *windows, const efv_source *frame, efv_patch patch) {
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
                                     const window_channel *own, const efv_source *frame,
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
        for (size_t i = 0; i < own->padded; i++) {
            cells[cell][own->offset + i] = (float)sums[i] * share;
            sums[i] = 0;
        }
    }
    return EFV_OK;
}

/* Lists the rows by cell and then by group. List `i` is from order[starts[i]] to before the next.
 */
static efv_status sort_rows(efv_context *context, const efv_windows *windows,
                            const window_channel *own, const efv_source *frame,
                            const efv_features *features, uint32_t **order, size_t **starts) {
    const size_t count = features->rows.count,
                 lists = windows->rows * windows->columns * own->groups;
    uint32_t *list_of;
    EFV_SCRATCH(context, list_of, count);
    EFV_SCRATCH(context, *order, count);
    EFV_SCRATCH_ZEROED(context, *starts, lists + 2);
    for (size_t pose = 0; pose < own->poses; pose++)
        for (size_t i = features->cell_starts[pose]; i < features->cell_starts[pose + 1]; i++) {
            list_of[i] = (uint32_t)(cell_of(windows, frame, features->patches[i]) * own->groups +
                                    own->group_of[pose]);
            (*starts)[list_of[i] + 2]++;
        }
    for (size_t list = 2; list < lists + 2; list++)
        (*starts)[list] += (*starts)[list - 1];
    for (size_t i = 0; i < count; i++)
        (*order)[(*starts)[list_of[i] + 1]++] = (uint32_t)i;
    return EFV_OK;
}

static efv_status describe_channel(efv_context *context, const efv_windows *windows,
                                   const window_channel *own, const efv_source *frame,
                                   float *const *cells) {
    const efv_describe_request request = {.cuts = &(efv_cuts){.posed = own->poses > 1},
                                          .positions = true};
    efv_features features;
    double *sums;
    EFV_TRY(efv_channel_describe(context, frame, &own->channel, request, &features));
    EFV_SCOPE(context);
    EFV_SCRATCH_ZEROED(context, sums, own->padded);
    if (own->feed.tap->average)
        return add_global_feature(context, windows, own, frame, &features.rows, sums, cells);

    const size_t lists = windows->rows * windows->columns * own->groups,
                 size = features.rows.stride;
    uint32_t *order;
    size_t *starts, longest = 0;
    char *gathered;
    EFV_TRY(sort_rows(context, windows, own, frame, &features, &order, &starts));
    for (size_t list = 0; list < lists; list++)
        longest = EFV_MAX(longest, starts[list + 1] - starts[list]);
    EFV_SCRATCH(context, gathered, longest * size);
    for (size_t list = 0; list < lists; list++) {
        float *cell = cells[list / own->groups];
        if (!cell)
            continue;
        efv_rows rows = features.rows;
        rows.data = gathered;
        rows.count = starts[list + 1] - starts[list];
        for (size_t i = 0; i < rows.count; i++)
            memcpy(gathered + i * size, efv_row(&features.rows, order[starts[list] + i]), size);
        EFV_TRY(efv_encoder_accumulate(context, own->channel.encoder, &rows, sums));
        EFV_ISA_SELECT(context->isa, efv_window_summing)
            ->move(sums, own->padded, cell + own->offset + list % own->groups * own->padded);
    }
    return EFV_OK;
}

efv_status efv_windows_describe(efv_context *context, const efv_windows *windows,
                                const efv_source *frame, float *const *cells) {
    /* The channels share a pyramid and a network's outputs, so none has a scope of its own. */
    for (size_t i = 0; i < windows->model->recipe.channel_count; i++)
        EFV_TRY(describe_channel(context, windows, &windows->channels[i], frame, cells));
    return EFV_OK;
}

/* From cells to scores --------------------------------------------------------------------------*/

/* The share of cell `i` of `count` that lies in a band between two of the pooling's cuts. */
static float share_in_band(const double *cuts, size_t cut_count, size_t band, size_t i,
                           size_t count) {
    const double start = band ? cuts[band - 1] : 0, end = band < cut_count ? cuts[band] : 1;
    return (float)fmax(
        fmin(end * (double)count, (double)i + 1) - fmax(start * (double)count, (double)i), 0);
}

/* The state of one channel, as a window slides along a row of cells. */
typedef struct sliding {
    const efv_windows *windows;
    const window_channel *own;
    const efv_window_sums *kernels;
    size_t bands;   /* of the pooling, from top to bottom */
    float *columns; /* a ring of the window's columns, each summed over every band */
} sliding;

static float *column_sum(const sliding *s, size_t column, size_t band) {
    return s->columns +
           (column % s->windows->columns * s->bands + band) * s->own->groups * s->own->padded;
}

/* `cells` has the window's rows, `stride` apart. */
static void add_up_column(const sliding *s, const float *const *cells, size_t stride,
                          size_t column) {
    const efv_cuts *cuts = &s->own->channel.pooling.cuts;
    for (size_t band = 0; band < s->bands; band++) {
        efv_term terms[EFV_MOST_WINDOW_CELLS];
        size_t count = 0;
        for (size_t row = 0; row < s->windows->rows; row++) {
            const float *cell = cells[row * stride + column];
            const float share = share_in_band(cuts->y, cuts->y_count, band, row, s->windows->rows);
            if (cell && share > 0)
                terms[count++] = (efv_term){cell + s->own->offset, share};
        }
        s->kernels->to_floats(terms, count, s->own->groups * s->own->padded,
                              column_sum(s, column, band));
    }
}

/* Writes the statistics of the pooling's cells, as efv_channel_accumulate would leave them. */
static void add_up_window(const sliding *s, size_t first_column, double *statistics) {
    const window_channel *own = s->own;
    const efv_cuts *cuts = &own->channel.pooling.cuts;
    const size_t across = cuts->x_count + 1, columns = s->windows->columns;
    for (size_t cell = 0; cell < s->bands * across; cell++)
        for (size_t group = 0; group < own->groups; group++) {
            efv_term terms[EFV_MOST_WINDOW_CELLS];
            size_t count = 0;
            for (size_t i = 0; i < columns; i++) {
                const float share =
                    share_in_band(cuts->x, cuts->x_count, cell % across, i, columns);
                if (share > 0)
                    terms[count++] = (efv_term){column_sum(s, first_column + i, cell / across) +
                                                    group * own->padded,
                                                share};
            }
            s->kernels->to_doubles(terms, count, own->length,
                                   statistics +
                                       (cell * own->poses + own->first_pose[group]) * own->length);
        }
}

/* Writes the channel's part of each vector that is not NULL and, if the model has a look-up table,
 * the scores without their biases. A window whose scores are NULL is passed over. */
static efv_status encode_channel(efv_context *context, const efv_windows *windows,
                                 const window_channel *own, const float *const *cells, size_t count,
                                 float *const *vectors, float *const *scores) {
    EFV_SCOPE(context);
    const efv_model *model = windows->model;
    const size_t stride = count + windows->columns - 1;
    sliding s = {windows, own, EFV_ISA_SELECT(context->isa, efv_window_summing),
                 .bands = own->channel.pooling.cuts.y_count + 1};
    double *statistics;
    EFV_SCRATCH(context, s.columns, windows->columns * s.bands * own->groups * own->padded);
    EFV_SCRATCH(context, statistics, own->channel.pooling.cell_count * own->length);
    for (size_t column = 0; column + 1 < windows->columns; column++)
        add_up_column(&s, cells, stride, column);
    for (size_t i = 0; i < count; i++) {
        EFV_TRY(efv_check_cancelled(context));
        add_up_column(&s, cells, stride, i + windows->columns - 1);
        if (!scores[i])
            continue;
        add_up_window(&s, i, statistics);
        if (model->lookup)
            efv_lookup_scores(model->lookup, statistics, scores[i]);
        if (vectors[i])
            EFV_TRY(efv_channel_finish(context, &own->channel, statistics, vectors[i]));
    }
    return EFV_OK;
}

static bool is_empty(const efv_windows *windows, const float *const *cells, size_t stride) {
    for (size_t row = 0; row < windows->rows; row++)
        for (size_t column = 0; column < windows->columns; column++)
            if (cells[row * stride + column])
                return false;
    return true;
}

efv_status efv_windows_score(efv_context *context, const efv_windows *windows,
                             const float *const *cells, size_t count, float *scores) {
    EFV_SCOPE(context);
    const efv_model *model = windows->model;
    const efv_head *head = model->head;
    const bool rejects = windows->depth > head->class_count;
    float **vectors, **rows;
    size_t filled = 0;
    EFV_SCRATCH_ZEROED(context, vectors, count);
    EFV_SCRATCH_ZEROED(context, rows, count);
    for (size_t i = 0; i < count * windows->depth; i++)
        scores[i] = NAN;
    for (size_t i = 0; i < count; i++) {
        if (is_empty(windows, cells + i, count + windows->columns - 1))
            continue;
        filled++;
        rows[i] = scores + i * windows->depth;
        if (rejects || !model->lookup)
            EFV_SCRATCH(context, vectors[i], model->dimension);
    }
    for (size_t i = 0; filled && i < model->recipe.channel_count; i++)
        EFV_TRY(
            encode_channel(context, windows, &windows->channels[i], cells, count, vectors, rows));

    for (size_t i = 0, kept = 0; i < count; i++)
        if (rows[i]) {
            vectors[kept] = vectors[i];
            rows[kept++] = rows[i];
        }
    if (filled && !model->lookup)
        head->kind->apply(head, model->isa, filled, (const float *const *)vectors, rows);
    for (size_t i = 0; i < filled; i++) {
        for (size_t k = 0; model->lookup && k < head->class_count; k++)
            rows[i][k] += head->biases[k];
        if (rejects)
            EFV_TRY(efv_head_familiarity(context, head, model->isa, vectors[i], rows[i], false,
                                         rows[i] + head->class_count));
    }
    return EFV_OK;
}
