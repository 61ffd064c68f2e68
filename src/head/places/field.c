#include "head/places/field.h"

#include <math.h>

void efv_field_add_layer(efv_field_shape *shape, efv_field_layer layer) {
    layer.offset = shape->length;
    layer.entry = shape->depth;
    if (efv_layer_cells(&layer) > efv_place_count(shape)) {
        shape->finest = shape->layer_count;
        shape->rows = layer.rows;
        shape->columns = layer.columns;
    }
    shape->layers[shape->layer_count++] = layer;
    shape->depth += layer.depth;
    shape->length += efv_layer_length(&layer);
}

/* The cell at or before a fraction of an axis, and how far the fraction lies towards the next. */
static size_t locate(double fraction, size_t cells, float *beyond) {
    const double place = EFV_MAX(fraction * (double)cells - 0.5, 0);
    const size_t before = EFV_MIN((size_t)place, cells - 1);
    *beyond = before + 1 < cells ? (float)(place - (double)before) : 0;
    return before;
}

float efv_interpolate(const efv_grid_values *grid, double x, double y) {
    float across, down, sum = 0, weights = 0;
    const size_t left = locate(x, grid->columns, &across), top = locate(y, grid->rows, &down);
    for (size_t row = 0; row < 2; row++)
        for (size_t column = 0; column < 2; column++) {
            const float weight = (row ? down : 1 - down) * (column ? across : 1 - across);
            const float value =
                weight > 0 ? grid->values[(top + row) * grid->columns + left + column] : NAN;
            sum += isnan(value) ? 0 : weight * value;
            weights += isnan(value) ? 0 : weight;
        }
    return weights > 0 ? sum / weights : NAN;
}
