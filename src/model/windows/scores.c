/* From the statistics of cells to the scores of windows. */
#include "model/windows/channel.h"

/* The state of one channel, as a window slides along a row of cells. */
typedef struct sliding {
    const efv_windows *windows;
    const efv_window_channel *own;
    const efv_window_sums *kernels;
    const float *const *cells; /* the windows' rows, `stride` apart */
    size_t stride;
    size_t bands;   /* of the pooling, from top to bottom */
    float *columns; /* a ring of the window's columns, each summed over every band */
} sliding;

static float *column_sum(const sliding *s, size_t column, size_t band) {
    return s->columns +
           (column % s->windows->columns * s->bands + band) * s->own->groups * s->own->record;
}

static void add_up_column(const sliding *s, size_t column) {
    const efv_cuts *cuts = &s->own->channel.pooling.cuts;
    for (size_t band = 0; band < s->bands; band++) {
        efv_term terms[EFV_MOST_WINDOW_CELLS];
        size_t count = 0;
        for (size_t row = 0; row < s->windows->rows; row++) {
            const float *cell = s->cells[row * s->stride + column];
            const float share =
                efv_share_in_band(cuts->y, cuts->y_count, band, row, s->windows->rows);
            if (cell && share > 0)
                terms[count++] = (efv_term){cell + s->own->offset, share};
        }
        s->kernels->to_floats(terms, count, s->own->groups * s->own->record,
                              column_sum(s, column, band));
    }
}

/* Writes the statistics of the pooling's cells, as efv_channel_accumulate would leave them. */
static efv_status add_up_window(efv_context *context, const sliding *s, size_t first_column,
                                double *statistics) {
    const efv_window_channel *own = s->own;
    const efv_cuts *cuts = &own->channel.pooling.cuts;
    const size_t across = cuts->x_count + 1, columns = s->windows->columns;
    for (size_t cell = 0; cell < s->bands * across; cell++)
        for (size_t group = 0; group < own->groups; group++) {
            efv_term terms[EFV_MOST_WINDOW_CELLS];
            size_t count = 0;
            for (size_t i = 0; i < columns; i++) {
                const float share =
                    efv_share_in_band(cuts->x, cuts->x_count, cell % across, i, columns);
                if (share > 0)
                    terms[count++] = (efv_term){column_sum(s, first_column + i, cell / across) +
                                                    group * own->record,
                                                share};
            }
            double *sums = statistics + (cell * own->poses + own->first_pose[group]) * own->length;
            s->kernels->to_doubles(terms, count, own->length, sums);
            if (own->placeless)
                EFV_TRY(efv_restore_positions(context, s->windows, own, s->cells + first_column,
                                              s->stride, cell, group, sums));
        }
    return EFV_OK;
}

/* Writes the channel's part of each vector that is not NULL and, if the model has a look-up table,
 * the scores without their biases. A window whose scores are NULL is passed over. */
static efv_status encode_channel(efv_context *context, const efv_windows *windows,
                                 const efv_window_channel *own, const float *const *cells,
                                 size_t count, float *const *vectors, float *const *scores) {
    EFV_SCOPE(context);
    const efv_model *model = windows->model;

    sliding s = {windows,
                 own,
                 EFV_ISA_SELECT(context->isa, efv_window_summing),
                 cells,
                 count + windows->columns - 1,
                 .bands = own->channel.pooling.cuts.y_count + 1};
    double *statistics;
    EFV_SCRATCH(context, s.columns, windows->columns * s.bands * own->groups * own->record);
    EFV_SCRATCH(context, statistics, own->channel.pooling.cell_count * own->length);
    for (size_t column = 0; column + 1 < windows->columns; column++)
        add_up_column(&s, column);
    for (size_t i = 0; i < count; i++) {
        EFV_TRY(efv_check_cancelled(context));
        add_up_column(&s, i + windows->columns - 1);
        if (!scores[i])
            continue;
        EFV_TRY(add_up_window(context, &s, i, statistics));
        if (model->lookup)
            efv_lookup_scores(model->lookup, statistics, scores[i]);
        if (vectors[i])
            EFV_TRY(efv_channel_finish(context, &own->grouped, statistics, vectors[i]));
    }
    return EFV_OK;
}

efv_status efv_windows_apply_head(efv_context *context, const efv_windows *windows, size_t count,
                                  float *const *vectors, float *const *scores) {
    const efv_model *model = windows->model;
    const efv_head *head = model->head;
    if (!model->lookup)
        head->kind->apply(head, model->isa, count, (const float *const *)vectors, scores);
    for (size_t i = 0; i < count; i++) {
        for (size_t k = 0; model->lookup && k < head->class_count; k++)
            scores[i][k] += head->biases[k];
        if (windows->depth > head->class_count)
            EFV_TRY(efv_head_familiarity(context, head, model->isa, vectors[i], scores[i], false,
                                         scores[i] + head->class_count));
    }
    return EFV_OK;
}

efv_status efv_windows_score(efv_context *context, const efv_windows *windows,
                             const float *const *cells, size_t count, float *const *scores) {
    EFV_SCOPE(context);
    const efv_model *model = windows->model;
    float **vectors, **wanted_vectors, **wanted_scores;
    size_t wanted = 0;
    EFV_SCRATCH_ZEROED(context, vectors, count);
    EFV_SCRATCH(context, wanted_vectors, count);
    EFV_SCRATCH(context, wanted_scores, count);
    for (size_t i = 0; i < count; i++) {
        if (!scores[i])
            continue;
        if (efv_windows_need_vectors(windows))
            EFV_SCRATCH(context, vectors[i], model->dimension);
        wanted_vectors[wanted] = vectors[i];
        wanted_scores[wanted++] = scores[i];
    }
    if (!wanted)
        return EFV_OK;
    for (size_t i = 0; i < model->recipe.channel_count; i++)
        EFV_TRY(
            encode_channel(context, windows, &windows->channels[i], cells, count, vectors, scores));
    return efv_windows_apply_head(context, windows, wanted, wanted_vectors, wanted_scores);
}
