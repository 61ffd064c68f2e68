/* Colour statistics (Clinchant et al. 2007): in each of 4 x 4 cells, the means of red, green and
 * blue, then their standard deviations. */
#include <float.h>
#include <math.h>

#include "extractor/grid/descriptor/pooling.h"

enum { CHANNELS = 6 };

/* About mid-grey, which makes the cancellation in a variance four times smaller. */
SIMD_INLINE void moments(const efv_plane *planes, size_t x, ptrdiff_t y, vfloat *channels) {
    UNROLLED for (size_t c = 0; c < 3; c++) {
        const vfloat value = vload(efv_plane_row(&planes[c], y) + x) - 0.5f;
        channels[c] = value;
        channels[3 + c] = value * value;
    }
}

static efv_status prepare(efv_context *context, const efv_strip *strip, const void **shared) {
    efv_cells *cells;
    EFV_TRY(pool_cells(context, strip, CHANNELS, false, moments, &cells));
    /* More than rounding can leave of a flat cell's variance, as a share of its second moment. */
    const float noise = FLT_EPSILON * (float)(2 * cells->size + 4);
    for (size_t i = 0; i < cells->x.count; i++)
        for (size_t j = 0; j < cells->y.count; j++) {
            float *means = cells->values + i * cells->stride + j * CHANNELS, *squares = means + 3;
            for (size_t c = 0; c < 3; c++) {
                const float variance = squares[c] - means[c] * means[c];
                squares[c] = sqrtf(variance > noise * squares[c] ? variance : 0);
                means[c] += 0.5f;
            }
        }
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

const efv_method EFV_ISA_SYMBOL(efv_colour) = {.info = {.name = "colour",
                                                        .family = &efv_gaussian,
                                                        .patch = 24,
                                                        .step = 6,
                                                        .pca = 64,
                                                        .posable = true},
                                               .type = EFV_ROWS_FLOAT,
                                               .dimension = EFV_CELLS * EFV_CELLS * CHANNELS,
                                               .colour = true,
                                               EFV_CELL_PATCHES,
                                               .prepare = prepare,
                                               .write = write_rows,
                                               .mirror = mirror};
