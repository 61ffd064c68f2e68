#include "descriptor/layout.h"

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

static efv_span cell_span(const efv_axis *axis, const double *cuts, size_t cut_count, size_t cell,
                          bool mirrored) {
    return (efv_span){cell_edge(axis, cuts, cut_count, cell + mirrored, mirrored),
                      cell_edge(axis, cuts, cut_count, cell + !mirrored, mirrored)};
}

static efv_block place_block(const efv_layout *layout, size_t cell, size_t strip, bool mirrored) {
    const efv_cuts *cuts = &layout->cuts;
    const efv_strip_place *place = &layout->strips[strip];
    const efv_grid *grid = &layout->grids.level[place->level];
    const size_t across = cuts->x_count + 1;
    const efv_span rows = cell_span(&grid->y, cuts->y, cuts->y_count, cell / across, false);
    return (efv_block){
        .rows = {EFV_MAX(rows.first, place->rows.first), EFV_MIN(rows.end, place->rows.end)},
        .columns = cell_span(&grid->x, cuts->x, cuts->x_count, cell % across, mirrored)};
}

/* How many rows of the result come before a block. */
static size_t results_before(const efv_layout *layout, size_t block) {
    if (!layout->picks)
        return layout->starts[block];
    size_t low = 0, high = layout->count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (layout->picks[middle] < layout->starts[block])
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

efv_block efv_layout_block(const efv_layout *layout, size_t cell, size_t strip, bool mirrored) {
    const size_t index = (cell * layout->strip_count + strip) * layout->views + mirrored;
    efv_block block = place_block(layout, cell, strip, mirrored);
    block.number = layout->starts[index];
    block.results = (efv_span){results_before(layout, index), results_before(layout, index + 1)};
    return block;
}

size_t efv_layout_strip_rows(const efv_layout *layout, size_t strip) {
    size_t count = 0;
    for (size_t cell = 0; cell < layout->cells; cell++) {
        const size_t block = (cell * layout->strip_count + strip) * layout->views;
        count += results_before(layout, block + layout->views) - results_before(layout, block);
    }
    return count;
}

size_t efv_layout_cell_start(const efv_layout *layout, size_t cell) {
    return results_before(layout, cell * layout->strip_count * layout->views);
}

static efv_status cut_strips(efv_context *context, const efv_sampling *sampling,
                             efv_layout *layout) {
    /* Neighbouring strips both work on the pixels that their patches share; four patches' height
     * keeps that small, and a multiple of 16 rows fills vectors. */
    const size_t height = efv_round_up(efv_divide_up(4 * sampling->patch, sampling->step), 16);
    size_t count = 0;
    for (size_t level = 0; level < layout->grids.count; level++)
        count += efv_divide_up(layout->grids.level[level].y.count, height);
    EFV_SCRATCH(context, layout->strips, count);
    layout->strip_count = 0;
    for (size_t level = 0; level < layout->grids.count; level++) {
        const size_t rows = layout->grids.level[level].y.count;
        for (size_t first = 0; first < rows; first += height)
            layout->strips[layout->strip_count++] =
                (efv_strip_place){level, {first, EFV_MIN(first + height, rows)}};
    }
    return EFV_OK;
}

efv_status efv_layout_fill(efv_context *context, const efv_sampling *sampling,
                           const efv_describe_request *request, efv_layout *layout) {
    layout->cuts = request->cuts ? *request->cuts : (efv_cuts){0};
    layout->cells = (layout->cuts.y_count + 1) * (layout->cuts.x_count + 1);
    layout->views = sampling->mirror ? 2 : 1;
    EFV_TRY(cut_strips(context, sampling, layout));

    EFV_SCRATCH(context, layout->starts, layout->cells * layout->strip_count * layout->views + 1);
    size_t total = 0, *start = layout->starts;
    for (size_t cell = 0; cell < layout->cells; cell++)
        for (size_t strip = 0; strip < layout->strip_count; strip++)
            for (size_t view = 0; view < layout->views; view++) {
                const efv_block block = place_block(layout, cell, strip, view);
                *start++ = total;
                total += efv_grid_count(&layout->grids.level[layout->strips[strip].level],
                                        block.rows, block.columns);
            }
    *start = layout->count = total;

    layout->picks = NULL;
    if (request->sample && request->sample < total) {
        layout->count = request->sample;
        EFV_SCRATCH(context, layout->picks, layout->count);
        for (size_t i = 0; i < layout->count; i++)
            layout->picks[i] = efv_stratified(request->sample_key, i, layout->count, total);
    }
    return EFV_OK;
}
