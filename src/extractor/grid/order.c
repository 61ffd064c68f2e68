#include "extractor/grid/order.h"

#include "base/random.h"

/* The first patch past the cut before cell `cell`; mirrored patches run the other way. */
static size_t cell_edge(const efv_axis *axis, const double *cuts, size_t cut_count, size_t cell,
                        bool mirrored) {
    if (cell == 0 || cell > cut_count)
        return (cell == 0) == mirrored ? axis->count : 0;
    size_t low = 0, high = axis->count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        const double centre = efv_axis_centre(axis, middle);
        if (mirrored ? 1 - centre >= cuts[cell - 1] : centre < cuts[cell - 1])
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static efv_index_range cell_span(const efv_axis *axis, const double *cuts, size_t cut_count,
                                 size_t cell, bool mirrored) {
    return (efv_index_range){cell_edge(axis, cuts, cut_count, cell + mirrored, mirrored),
                             cell_edge(axis, cuts, cut_count, cell + !mirrored, mirrored)};
}

static efv_patch_block place_block(const efv_patch_order *order, size_t cell, size_t strip,
                                   bool mirrored) {
    const efv_cuts *cuts = &order->cuts;
    const efv_strip_place *place = &order->strips[strip];
    const efv_grid *grid = &order->grids.level[place->level];
    const size_t across = cuts->x_count + 1;
    const efv_index_range rows = cell_span(&grid->y, cuts->y, cuts->y_count, cell / across, false);
    return (efv_patch_block){
        .rows = {EFV_MAX(rows.first, place->rows.first), EFV_MIN(rows.end, place->rows.end)},
        .columns = cell_span(&grid->x, cuts->x, cuts->x_count, cell % across, mirrored)};
}

/* How many rows of the result come before a block. */
static size_t results_before(const efv_patch_order *order, size_t block) {
    if (!order->picks)
        return order->starts[block];
    size_t low = 0, high = order->count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (order->picks[middle] < order->starts[block])
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

efv_patch_block efv_order_block(const efv_patch_order *order, size_t cell, size_t strip,
                                bool mirrored) {
    const size_t index = (cell * order->strip_count + strip) * order->views + mirrored;
    efv_patch_block block = place_block(order, cell, strip, mirrored);
    block.number = order->starts[index];
    block.results =
        (efv_index_range){results_before(order, index), results_before(order, index + 1)};
    return block;
}

size_t efv_order_strip_rows(const efv_patch_order *order, size_t strip) {
    size_t count = 0;
    for (size_t cell = 0; cell < order->cells; cell++) {
        const size_t block = (cell * order->strip_count + strip) * order->views;
        count += results_before(order, block + order->views) - results_before(order, block);
    }
    return count;
}

size_t efv_order_cell_start(const efv_patch_order *order, size_t cell) {
    return results_before(order, cell * order->strip_count * order->views);
}

static efv_status cut_strips(efv_context *context, const efv_sampling *sampling,
                             efv_patch_order *order) {
    /* Neighbouring strips both work on the pixels that their patches share; four patches' height
     * keeps that small, and a multiple of 16 rows fills vectors. */
    const size_t height = efv_round_up(efv_divide_up(4 * sampling->patch, sampling->step), 16);
    size_t count = 0;
    for (size_t level = 0; level < order->grids.count; level++)
        count += efv_divide_up(order->grids.level[level].y.count, height);
    EFV_SCRATCH(context, order->strips, count);
    order->strip_count = 0;
    for (size_t level = 0; level < order->grids.count; level++) {
        const size_t rows = order->grids.level[level].y.count;
        for (size_t first = 0; first < rows; first += height)
            order->strips[order->strip_count++] =
                (efv_strip_place){level, {first, EFV_MIN(first + height, rows)}};
    }
    return EFV_OK;
}

efv_status efv_order_patches(efv_context *context, const efv_sampling *sampling,
                             const efv_describe_request *request, efv_patch_order *order) {
    order->cuts = request->cuts ? *request->cuts : (efv_cuts){0};
    order->cells = (order->cuts.y_count + 1) * (order->cuts.x_count + 1);
    order->views = efv_rows_per_patch(sampling);
    EFV_TRY(cut_strips(context, sampling, order));

    EFV_SCRATCH(context, order->starts, order->cells * order->strip_count * order->views + 1);
    size_t total = 0, *start = order->starts;
    for (size_t cell = 0; cell < order->cells; cell++)
        for (size_t strip = 0; strip < order->strip_count; strip++)
            for (size_t view = 0; view < order->views; view++) {
                const efv_patch_block block = place_block(order, cell, strip, view);
                *start++ = total;
                total += efv_grid_count(&order->grids.level[order->strips[strip].level], block.rows,
                                        block.columns);
            }
    *start = order->count = total;

    order->picks = NULL;
    if (request->sample && request->sample < total) {
        order->count = request->sample;
        EFV_SCRATCH(context, order->picks, order->count);
        for (size_t i = 0; i < order->count; i++)
            order->picks[i] = efv_stratified(request->sample_key, i, order->count, total);
    }
    return EFV_OK;
}
