/* Dense SIFT (Lowe 2004): histograms of gradient orientation in 4 x 4 cells, interpolated in angle
 * and in space. As in VLFeat's flat window, the Gaussian window is constant within a cell, which is
 * what lets patches share cells. Entry (4 j + i) 8 + o is orientation o of the cell in row j and
 * column i; orientation 0 points right and 2 down. */
#include <math.h>

#include "extractor/grid/descriptor/pooling.h"

enum { ORIENTATIONS = 8, DIMENSION = EFV_CELLS * EFV_CELLS * ORIENTATIONS };
enum { VECTORS = DIMENSION / LANES };

static const float CLAMP = 0.2f;
/* Below this mean gradient, half a grey level of 255 per pixel, a descriptor fades to zero instead
 * of magnifying noise. */
static const float FULL_CONTRAST = 0.002f;

/* atan(r) / (pi / 4) for r from 0 to 1, within 2e-5 and exact at both ends. */
SIMD_INLINE vfloat octant_fraction(vfloat r) {
    const vfloat z = r * r;
    return r *
           (1 + (1 - z) * (0.2730556f + z * (-0.1472731f + z * (0.0811320f + z * -0.0257782f))));
}

/* Every gradient lies between an axis and a diagonal, and gives its length, doubled, to the two. */
SIMD_INLINE void orientations(const efv_plane *grey, size_t x, ptrdiff_t y, vfloat *bins) {
    const float *row = efv_plane_row(grey, y) + x;
    const vfloat dx = vload(row + 1) - vload(row - 1);
    const vfloat dy = vload(efv_plane_row(grey, y + 1) + x) - vload(efv_plane_row(grey, y - 1) + x);
    const vfloat across = vabs(dx), down = vabs(dy), zero = {0};
    const vfloat length = vsqrt(dx * dx + dy * dy);
    const vfloat ratio = vmin(across, down) / (vmax(across, down) + 1e-20f);
    const vfloat diagonal = length * octant_fraction(ratio), axis = vmax(length - diagonal, zero);

    const vfloat horizontal = keep_lanes(across > down, axis), vertical = axis - horizontal;
    const vint right = dx > zero, below = dy > zero;
    const vfloat lower = keep_lanes(below, diagonal), upper = diagonal - lower;
    bins[0] = keep_lanes(right, horizontal);
    bins[1] = keep_lanes(right, lower);
    bins[2] = keep_lanes(below, vertical);
    bins[3] = lower - bins[1];
    bins[4] = horizontal - bins[0];
    bins[7] = keep_lanes(right, upper);
    bins[5] = upper - bins[7];
    bins[6] = vertical - bins[2];
}

static efv_status prepare(efv_context *context, const efv_strip *strip, const void **shared) {
    efv_cells *cells;
    EFV_TRY(pool_cells(context, strip, ORIENTATIONS, true, orientations, &cells));
    /* Patches share cells, so RootSIFT takes its roots here, and squares them where it must. */
    for (size_t i = 0; strip->root && i < cells->x.count * cells->stride; i += LANES)
        vstore(cells->values + i, vsqrt(vload(cells->values + i)));
    *shared = cells;
    return EFV_OK;
}

/* A Gaussian with a deviation of two cells, at the cells' centres, over its sum. */
#define OUTER 0.218912f
#define INNER 0.281088f
#define CELL(w) w, w, w, w, w, w, w, w
#define CELL_ROW(w) CELL((w)*OUTER), CELL((w)*INNER), CELL((w)*INNER), CELL((w)*OUTER)
static const float WINDOW[DIMENSION] = {CELL_ROW(OUTER), CELL_ROW(INNER), CELL_ROW(INNER),
                                        CELL_ROW(OUTER)};

/* Vector v of a patch whose cell (i, j) is at columns[i] + rows[j]. */
SIMD_INLINE vfloat load_cells(const float *const *columns, const size_t *rows, size_t v) {
    const size_t cell = v * LANES / ORIENTATIONS, i = cell % EFV_CELLS, j = cell / EFV_CELLS;
#if LANES == 16
    typedef float histogram __attribute__((vector_size(4 * ORIENTATIONS)));
    histogram left, right;
    memcpy(&left, columns[i] + rows[j], sizeof left);
    memcpy(&right, columns[i + 1] + rows[j], sizeof right);
    return _mm512_insertf32x8(_mm512_castps256_ps512(left), right, 1);
#else
    return vload(columns[i] + rows[j] + v * LANES % ORIENTATIONS);
#endif
}

/* Up to LANES patches go through each step together, so that their norms share one vector. */
SIMD_INLINE void write_group(const efv_cells *cells, const size_t *rows, size_t column,
                             size_t count, bool root, float *to) {
    const float tiny = 1e-30f;
    vfloat weights[VECTORS], sums[LANES], squares[LANES];
    for (size_t v = 0; v < VECTORS; v++)
        weights[v] = root ? vsqrt(vload(WINDOW + v * LANES)) : vload(WINDOW + v * LANES);
    for (size_t p = count; p < LANES; p++)
        sums[p] = squares[p] = vsplat(0);
    for (size_t p = 0; p < count; p++) {
        const float *columns[EFV_CELLS];
        for (size_t i = 0; i < EFV_CELLS; i++)
            columns[i] = cells->values + cells->x.of[(column + p) * EFV_CELLS + i] * cells->stride;
        vfloat sum = {0}, square = {0};
        LONG_UNROLLED for (size_t v = 0; v < VECTORS; v++) {
            const vfloat stored = load_cells(columns, rows, v) * weights[v];
            const vfloat entries = root ? stored * stored : stored;
            sum += entries;
            square += entries * entries;
            vstore(to + p * DIMENSION + v * LANES, stored);
        }
        sums[p] = sum;
        squares[p] = square;
    }
    const vfloat fade = vmin(sum_each(sums) * (0.5f / FULL_CONTRAST), vsplat(1));
    const vfloat clamp = CLAMP * vsqrt(sum_each(squares)), limit = root ? vsqrt(clamp) : clamp;

    for (size_t p = 0; p < count; p++) {
        vfloat norm = {0};
        LONG_UNROLLED for (size_t v = 0; v < VECTORS; v++) {
            const vfloat entries = vmin(vload(to + p * DIMENSION + v * LANES), vsplat(limit[p]));
            norm += entries * entries;
        }
        sums[p] = norm;
    }
    const vfloat scale = fade / vsqrt(sum_each(sums) + tiny);

    for (size_t p = 0; p < count; p++)
        LONG_UNROLLED for (size_t v = 0; v < VECTORS; v++) {
            float *at = to + p * DIMENSION + v * LANES;
            const vfloat entries = vmin(vload(at), vsplat(limit[p]));
            vstore(at, scale[p] * entries);
        }
}

static void write_rows(const efv_strip *strip, const void *shared, size_t row, size_t column,
                       size_t count, void *to) {
    const efv_cells cells = *(const efv_cells *)shared;
    size_t rows[EFV_CELLS];
    for (size_t j = 0; j < EFV_CELLS; j++)
        rows[j] = cells.y.of[row * EFV_CELLS + j] * ORIENTATIONS;
    for (size_t done = 0; done < count; done += LANES) {
        const size_t group = EFV_MIN(LANES, count - done);
        float *at = (float *)to + done * DIMENSION;
        if (strip->root)
            write_group(&cells, rows, column + done, group, true, at);
        else
            write_group(&cells, rows, column + done, group, false, at);
    }
}

/* Cells swap sides, and orientation o becomes 4 - o. */
static void mirror(size_t patch, const void *from, size_t count, void *to) {
    typedef float four __attribute__((vector_size(16), aligned(4), may_alias));
    (void)patch;
    for (size_t cell = 0; cell < count * EFV_CELLS * EFV_CELLS; cell++) {
        const four *bins = (const four *)from + 2 * (cell ^ (EFV_CELLS - 1));
        const four low = bins[0], high = bins[1];
        ((four *)to)[2 * cell] = __builtin_shufflevector(low, high, 4, 3, 2, 1);
        ((four *)to)[2 * cell + 1] = __builtin_shufflevector(low, high, 0, 7, 6, 5);
    }
}

#define SIFT                                                                                       \
    .type = EFV_ROWS_FLOAT, .dimension = DIMENSION, .oriented = true, EFV_CELL_PATCHES,            \
    .prepare = prepare, .write = write_rows, .mirror = mirror

const efv_method EFV_ISA_SYMBOL(efv_sift) = {.info = {.name = "sift",
                                                      .family = &efv_gaussian,
                                                      .patch = 24,
                                                      .step = 6,
                                                      .pca = 64,
                                                      .rooted = true,
                                                      .posable = true},
                                             SIFT};

/* The signs of SIFT-PCA (section 6.2). */
const efv_method EFV_ISA_SYMBOL(efv_sift_bin) = {.info = {.name = "sift-bin",
                                                          .family = &efv_bernoulli,
                                                          .patch = 24,
                                                          .step = 6,
                                                          .pca = 64,
                                                          .rooted = true,
                                                          .binarised = true},
                                                 SIFT};
