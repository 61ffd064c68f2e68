#include "extractor/grid/descriptor/cells.h"

/* Merges the four rising sequences of origins, one for each place in the patch. */
static efv_status find_cells(efv_context *context, size_t offset, size_t patches, size_t step,
                             size_t size, efv_cell_axis *axis) {
    EFV_SCRATCH(context, axis->origins, 2 * patches * EFV_CELLS);
    axis->of = axis->origins + patches * EFV_CELLS;
    size_t next[EFV_CELLS] = {0};
    for (axis->count = 0; next[EFV_CELLS - 1] < patches; axis->count++) {
        size_t origin = SIZE_MAX;
        for (size_t j = 0; j < EFV_CELLS; j++)
            if (next[j] < patches)
                origin = EFV_MIN(origin, next[j] * step + j * size);
        for (size_t j = 0; j < EFV_CELLS; j++)
            if (next[j] < patches && next[j] * step + j * size == origin)
                axis->of[next[j]++ * EFV_CELLS + j] = axis->count;
        axis->origins[axis->count] = offset + origin;
    }
    return EFV_OK;
}

efv_status efv_cells_new(efv_context *context, const efv_strip *strip, efv_cells **cells) {
    const size_t size = strip->patch / EFV_CELLS, step = strip->step;
    EFV_SCRATCH_ZEROED(context, *cells, 1);
    (*cells)->size = size;
    EFV_TRY(find_cells(context, strip->left, strip->columns, step, size, &(*cells)->x));
    return find_cells(context, strip->top, strip->rows, step, size, &(*cells)->y);
}
