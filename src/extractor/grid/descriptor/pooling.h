/* Sums of pixel features over cells, for the descriptors whose cells are such sums.
 *
 * The strip is swept in columns one vector wide, so that features never leave the first cache. Each
 * column is summed down, then transposed: with cell rows and channels in the lanes, the sums across
 * need no gathers, whatever the step. */
#pragma once

#include "extractor/grid/descriptor/cells.h"
#include "extractor/image/squares.h"

enum { MAX_CHANNELS = 12 };

/* Gives each channel of the LANES pixels from (x, y) on. */
typedef void pixel_features(const efv_plane *planes, size_t x, ptrdiff_t y, vfloat *channels);

/* A cell's weights along either axis, starting `reach` pixels before it. */
typedef struct window {
    size_t count;
    ptrdiff_t reach;
    float weights[2 * EFV_MAX_PATCH / EFV_CELLS];
} window;

/* A box, or the triangle that shares each pixel between the two nearest cells. Both sum to one. */
SIMD_INLINE void make_window(size_t size, bool bilinear, window *made) {
    made->reach = bilinear ? (ptrdiff_t)size / 2 : 0;
    made->count = size + 2 * (size_t)made->reach;
    for (size_t t = 0; t < made->count; t++) {
        const float distance = __builtin_fabsf((float)t - 0.5f * (float)(made->count - 1));
        made->weights[t] = (bilinear ? 1 - distance / (float)size : 1) / (float)size;
    }
}

SIMD_INLINE void sum_down(const efv_strip *strip, const efv_cells *cells, const window *shape,
                          size_t channels, pixel_features *features, size_t x, vfloat *ring,
                          size_t mask, vfloat *sums) {
    const efv_plane planes[3] = {strip->planes[0], strip->planes[1], strip->planes[2]};
    const size_t taps = shape->count;
    ptrdiff_t next = PTRDIFF_MIN;
    for (size_t j = 0; j < cells->y.count; j++) {
        const ptrdiff_t first = (ptrdiff_t)cells->y.origins[j] - shape->reach;
        for (next = EFV_MAX(next, first); next < first + (ptrdiff_t)taps; next++) {
            const size_t y = efv_clamp_index(next, planes[0].height);
            features(planes, x, (ptrdiff_t)y, ring + ((size_t)next & mask) * channels);
            /* The processor does not foresee a sweep down the next column. */
            UNROLLED for (size_t p = 0; p < 3; p++)
                __builtin_prefetch(planes[p].pixels + y * planes[0].stride + x + EFV_MARGIN, 0, 2);
        }
        vfloat sum[MAX_CHANNELS];
        UNROLLED for (size_t c = 0; c < channels; c++) sum[c] = vsplat(0);
        for (size_t t = 0; t < taps; t++) {
            const vfloat *row = ring + (((size_t)first + t) & mask) * channels;
            UNROLLED for (size_t c = 0; c < channels; c++) sum[c] += shape->weights[t] * row[c];
        }
        UNROLLED for (size_t c = 0; c < channels; c++) sums[j * channels + c] = sum[c];
    }
}

/* `vectors` is even. */
SIMD_INLINE void sum_across(const vfloat *ring, size_t mask, size_t vectors, const window *shape,
                            ptrdiff_t first, size_t width, vfloat *to) {
    const vfloat *columns[EFV_COUNT(shape->weights)];
    const size_t taps = shape->count;
    for (size_t t = 0; t < taps; t++)
        columns[t] = ring + (efv_clamp_index(first + (ptrdiff_t)t, width) & mask) * vectors;
    for (size_t v = 0; v < vectors; v += 2) {
        vfloat even = {0}, odd = {0};
        for (size_t t = 0; t < taps; t++) {
            even += shape->weights[t] * columns[t][v];
            odd += shape->weights[t] * columns[t][v + 1];
        }
        to[v] = even;
        to[v + 1] = odd;
    }
}

/* Each cell's weighted mean of each channel. Features repeat beyond the level's edges. */
SIMD_INLINE efv_status pool_cells(efv_context *context, const efv_strip *strip, size_t channels,
                                  bool bilinear, pixel_features *features, efv_cells **pooled) {
    EFV_TRY(efv_cells_new(context, strip, pooled));
    efv_cells *cells = *pooled;
    cells->stride = efv_round_up(cells->y.count * channels, 2 * LANES);
    EFV_SCRATCH(context, cells->values, cells->x.count * cells->stride);

    EFV_SCOPE(context);
    window shape;
    make_window(cells->size, bilinear, &shape);
    const size_t width = strip->planes[0].width, vectors = cells->stride / LANES;
    const size_t row_slots = efv_ring_size(shape.count);
    const size_t column_slots = efv_ring_size(shape.count + LANES);
    vfloat *rows, *sums, *columns;
    EFV_SCRATCH(context, rows, row_slots * channels);
    EFV_SCRATCH_ZEROED(context, sums, cells->stride);
    EFV_SCRATCH(context, columns, column_slots * vectors);

    size_t x = 0;
    for (size_t i = 0; i < cells->x.count; i++) {
        const ptrdiff_t first = (ptrdiff_t)cells->x.origins[i] - shape.reach;
        const size_t last = efv_clamp_index(first + (ptrdiff_t)shape.count - 1, width);
        for (x = EFV_MAX(x, efv_clamp_index(first, width) / LANES * LANES); x <= last; x += LANES) {
            EFV_TRY(efv_check_cancelled(context));
            sum_down(strip, cells, &shape, channels, features, x, rows, row_slots - 1, sums);
            vfloat *slot = columns + (x & (column_slots - 1)) * vectors;
            store_lanes_as_rows(sums, vectors * LANES, LANES, (float *)slot, cells->stride);
        }
        sum_across(columns, column_slots - 1, vectors, &shape, first, width,
                   (vfloat *)cells->values + i * vectors);
    }
    *pooled = cells;
    return EFV_OK;
}

/* Descriptors that are their cells, row by row. */
SIMD_INLINE void copy_cells(const efv_cells *cells, size_t channels, size_t row, size_t column,
                            size_t count, float *to) {
    const size_t *down = cells->y.of + row * EFV_CELLS;
    for (size_t patch = column; patch < column + count; patch++)
        UNROLLED for (size_t j = 0; j < EFV_CELLS; j++) {
            UNROLLED for (size_t i = 0; i < EFV_CELLS; i++, to += channels)
                memcpy(to,
                       cells->values + cells->x.of[patch * EFV_CELLS + i] * cells->stride +
                           down[j] * channels,
                       channels * sizeof(float));
        }
}

/* Reverses each row of cells. */
SIMD_INLINE void mirror_cells(const float *from, size_t channels, size_t count, float *to) {
    for (size_t cell = 0; cell < count * EFV_CELLS * EFV_CELLS; cell++)
        memcpy(to + cell * channels, from + (cell ^ (EFV_CELLS - 1)) * channels,
               channels * sizeof(float));
}
