/* Colour histograms (section 6.4): in each of 4 x 4 cells, four bins of red, then of green, then of
 * blue. The 192 entries sum to one. */
#include "extractor/grid/descriptor/pooling.h"

enum { BINS = 4, CHANNELS = 3 * BINS };

SIMD_INLINE void votes(const efv_plane *planes, size_t x, ptrdiff_t y, vfloat *channels) {
    const vfloat vote = vsplat(1.0f / (3 * EFV_CELLS * EFV_CELLS));
    UNROLLED for (size_t c = 0; c < 3; c++) {
        const vfloat value = vload(efv_plane_row(&planes[c], y) + x);
        vfloat here = vote;
        UNROLLED for (size_t bin = 0; bin < BINS; bin++) {
            const vfloat above =
                bin + 1 < BINS ? keep_lanes(value >= (float)(bin + 1) / BINS, vote) : vsplat(0);
            channels[c * BINS + bin] = here - above;
            here = above;
        }
    }
}

static efv_status prepare(efv_context *context, const efv_strip *strip, const void **shared) {
    efv_cells *cells;
    EFV_TRY(pool_cells(context, strip, CHANNELS, false, votes, &cells));
    *shared = cells;
    return EFV_OK;
}

static void write_rows(const efv_strip *strip, const void *shared, size_t row, size_t column,
                       size_t count, void *to) {
    (void)strip;
    copy_cells(shared, CHANNELS, row, column, count, to);
}

static void mirror(size_t patch, const void *from, size_t count, void *to) {
    (void)patch;
    mirror_cells(from, CHANNELS, count, to);
}

const efv_method EFV_ISA_SYMBOL(efv_colour_histogram) = {
    .info = {.name = "colour-histogram", .family = &efv_dirichlet, .patch = 24, .step = 6},
    .type = EFV_ROWS_FLOAT,
    .dimension = EFV_CELLS * EFV_CELLS * CHANNELS,
    .colour = true,
    .proportions = true,
    EFV_CELL_PATCHES,
    .prepare = prepare,
    .write = write_rows,
    .mirror = mirror};
