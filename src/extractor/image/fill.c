/* The pull-push method: halve the image until no cell is empty, then enlarge it again, and let
 * each level take from the coarser one only what it lacks. */
#include "extractor/image/fill.h"

efv_status efv_fill_new(efv_context *context, size_t width, size_t height, size_t planes,
                        efv_fill *fill) {
    *fill = (efv_fill){width, height, planes, NULL};
    EFV_SCRATCH_ZEROED(context, fill->values, width * height * (planes + 1));
    return EFV_OK;
}

/* Bilinear, between the coarse cell that holds the place and its nearest neighbours. */
static float enlarge(const efv_fill *coarse, size_t y, size_t x, size_t plane) {
    const size_t other_y = efv_clamp_index((ptrdiff_t)(y / 2) + (y % 2 ? 1 : -1), coarse->height);
    const size_t other_x = efv_clamp_index((ptrdiff_t)(x / 2) + (x % 2 ? 1 : -1), coarse->width);
    return (9 * efv_fill_cell(coarse, y / 2, x / 2)[plane] +
            3 * efv_fill_cell(coarse, y / 2, other_x)[plane] +
            3 * efv_fill_cell(coarse, other_y, x / 2)[plane] +
            efv_fill_cell(coarse, other_y, other_x)[plane]) /
           16;
}

efv_status efv_fill_spread(efv_context *context, const efv_fill *fill) {
    EFV_SCOPE(context);
    const size_t planes = fill->planes;
    efv_fill coarse;
    EFV_TRY(efv_fill_new(context, efv_divide_up(fill->width, 2), efv_divide_up(fill->height, 2),
                         planes, &coarse));
    for (size_t y = 0; y < fill->height; y++)
        for (size_t x = 0; x < fill->width; x++)
            for (size_t p = 0; p <= planes; p++)
                efv_fill_cell(&coarse, y / 2, x / 2)[p] += efv_fill_cell(fill, y, x)[p];
    if (fill->width * fill->height > 1)
        EFV_TRY(efv_fill_spread(context, &coarse));
    for (size_t y = 0; y < fill->height; y++)
        for (size_t x = 0; x < fill->width; x++) {
            float *cell = efv_fill_cell(fill, y, x);
            for (size_t p = 0; p < planes; p++)
                cell[p] = cell[planes] > 0 ? cell[p] / cell[planes] : enlarge(&coarse, y, x, p);
        }
    return EFV_OK;
}
