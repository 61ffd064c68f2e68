/* A field is a vector that says what lies at each place of an image. Each channel is a layer of it:
 * a row for each cell of an even grid, and then for each cell 1, or 0 if nothing of it counts. */
#pragma once

#include "base/limits.h"
#include "base/memory.h"

enum { EFV_MOST_PLACES = 256 }; /* along a side */

typedef struct efv_field_layer {
    size_t rows, columns, depth;
    size_t offset;     /* in the field */
    size_t entry;      /* how many entries a place has in the layers before */
    size_t prototypes; /* as the user chose, or 0 */
    double share;      /* of the channels' weight */
    bool hand_crafted; /* rather than a network's */
} efv_field_layer;

/* The places of a field are the cells of its finest layer. */
typedef struct efv_field_shape {
    size_t layer_count, finest;
    size_t rows, columns, depth, length; /* the depth is that of all layers */
    efv_field_layer layers[EFV_MAX_CHANNELS];
} efv_field_shape;

static inline size_t efv_layer_cells(const efv_field_layer *layer) {
    return layer->rows * layer->columns;
}

static inline size_t efv_layer_length(const efv_field_layer *layer) {
    return efv_layer_cells(layer) * (layer->depth + 1);
}

static inline size_t efv_place_count(const efv_field_shape *shape) {
    return shape->rows * shape->columns;
}

static inline const float *efv_cell_row(const efv_field_layer *layer, const float *field,
                                        size_t cell) {
    return field + layer->offset + cell * layer->depth;
}

static inline bool efv_cell_counts(const efv_field_layer *layer, const float *field, size_t cell) {
    return field[layer->offset + efv_layer_cells(layer) * layer->depth + cell] > 0;
}

static inline bool efv_place_counts(const efv_field_shape *shape, const float *field,
                                    size_t place) {
    return efv_cell_counts(&shape->layers[shape->finest], field, place);
}

/* The cell of a layer that holds the centre of a place. */
static inline size_t efv_cell_at(const efv_field_shape *shape, const efv_field_layer *layer,
                                 size_t place) {
    const size_t y = (2 * (place / shape->columns) + 1) * layer->rows / (2 * shape->rows),
                 x = (2 * (place % shape->columns) + 1) * layer->columns / (2 * shape->columns);
    return y * layer->columns + x;
}

/* Appends a layer whose size is filled in, and gives it its place. */
void efv_field_add_layer(efv_field_shape *shape, efv_field_layer layer);

/* Values on an even grid over an image, NaN where there is none. */
typedef struct efv_grid_values {
    size_t rows, columns;
    const float *values;
} efv_grid_values;

/* Interpolates at fractions of the image's width and height. NaN if no neighbour has a value. */
float efv_interpolate(const efv_grid_values *grid, double x, double y);
