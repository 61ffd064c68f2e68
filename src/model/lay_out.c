#include "model/lay_out.h"

#include <math.h>

typedef struct laying {
    const efv_field_layer *layer;
    const efv_masked_image *image;
    const efv_features *features;
    double *sums, *counts;
} laying;

/* A patch in units of cells. */
typedef struct footprint {
    double x, y, half_width, half_height;
} footprint;

static footprint footprint_of(const laying *l, size_t row) {
    const efv_patch *patch = &l->features->patches[row];
    const double width = (double)l->image->width, height = (double)l->image->height,
                 half = patch->size / sqrt(width * height) / 2;
    const double columns = (double)l->layer->columns, rows = (double)l->layer->rows;
    return (footprint){(patch->x - (double)l->image->left) / width * columns,
                       (patch->y - (double)l->image->top) / height * rows, half * columns,
                       half * rows};
}

/* The cell at a coordinate. One on a border always goes the same way, whatever its rounding. */
static size_t cell_of(double coordinate, size_t cells) {
    return EFV_MIN((size_t)EFV_MAX(coordinate + 1e-3, 0), cells - 1);
}

static void add_row(const laying *l, size_t row, size_t cell) {
    const float *values = efv_row(&l->features->rows, row);
    const size_t depth = l->layer->depth;
    double *sum = l->sums + cell * depth;
    for (size_t d = 0; d < depth; d++)
        sum[d] += values[d];
    l->counts[cell]++;
}

/* Offers a row to the cells under its patch. */
static void offer(const laying *l, size_t row, double *gaps, size_t *nearest) {
    const size_t rows = l->layer->rows, columns = l->layer->columns;
    const footprint f = footprint_of(l, row);
    const size_t left = cell_of(f.x - f.half_width, columns),
                 right = cell_of(f.x + f.half_width - 0.5, columns),
                 bottom = cell_of(f.y + f.half_height - 0.5, rows);
    for (size_t y = cell_of(f.y - f.half_height, rows); y <= bottom; y++)
        for (size_t x = left, cell = y * columns + x; x <= right; x++, cell++) {
            if (l->counts[cell] > 0)
                continue;
            const double across = (double)x + 0.5 - f.x, down = (double)y + 0.5 - f.y,
                         gap = across * across + down * down;
            if (!nearest[cell] || gap < gaps[cell]) {
                gaps[cell] = gap;
                nearest[cell] = 1 + row;
            }
        }
}

static bool is_seen(const laying *l, size_t cell) {
    const efv_pixels *pixels = &l->image->pyramid.pixels;
    const size_t columns = l->layer->columns,
                 y = (2 * (cell / columns) + 1) * pixels->array.shape[0] / (2 * l->layer->rows),
                 x = (2 * (cell % columns) + 1) * pixels->array.shape[1] / (2 * columns);
    return efv_pixel_is_valid(pixels, y, x);
}

static efv_status fill_border(efv_context *context, const laying *l) {
    EFV_SCOPE(context);
    const size_t cells = efv_layer_cells(l->layer);
    double *gaps;
    size_t *nearest; /* 1 + the row */
    EFV_SCRATCH(context, gaps, cells);
    EFV_SCRATCH_ZEROED(context, nearest, cells);
    for (size_t row = 0; row < l->features->rows.count; row++)
        offer(l, row, gaps, nearest);
    for (size_t cell = 0; cell < cells; cell++)
        if (nearest[cell] && is_seen(l, cell))
            add_row(l, nearest[cell] - 1, cell);
    return EFV_OK;
}

static void add_to_neighbours(const laying *l, size_t row, size_t own) {
    const size_t columns = l->layer->columns, y = own / columns, x = own % columns;
    for (size_t v = y - (y > 0); v <= y + (y + 1 < l->layer->rows); v++)
        for (size_t u = x - (x > 0); u <= x + (x + 1 < columns); u++)
            if (v * columns + u != own && l->counts[v * columns + u] > 0)
                add_row(l, row, v * columns + u);
}

efv_status efv_lay_out_rows(efv_context *context, const efv_field_layer *layer, bool smooth,
                            const efv_masked_image *image, const efv_features *features,
                            double *statistics) {
    EFV_SCOPE(context);
    const size_t count = features->rows.count;
    const laying l = {layer, image, features, statistics + 1,
                      statistics + 1 + efv_layer_cells(layer) * layer->depth};
    size_t *cells;
    EFV_SCRATCH(context, cells, count);
    statistics[0] = (double)count;
    for (size_t row = 0; row < count; row++) {
        const footprint f = footprint_of(&l, row);
        cells[row] = cell_of(f.y, layer->rows) * layer->columns + cell_of(f.x, layer->columns);
        add_row(&l, row, cells[row]);
    }
    for (size_t row = 0; smooth && row < count; row++)
        add_to_neighbours(&l, row, cells[row]);
    return fill_border(context, &l);
}

void efv_finish_layer(const efv_field_layer *layer, const double *statistics, float *field) {
    const size_t cells = efv_layer_cells(layer), depth = layer->depth;
    const double *sums = statistics + 1, *counts = sums + cells * depth;
    field += layer->offset;
    for (size_t cell = 0; cell < cells; cell++) {
        const double share = 1 / EFV_MAX(counts[cell], 1);
        for (size_t d = cell * depth; d < (cell + 1) * depth; d++)
            field[d] = (float)(sums[d] * share);
        field[cells * depth + cell] = counts[cell] > 0;
    }
}
