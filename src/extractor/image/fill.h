/* Painting over pixels that are masked or hold no data, so that their values count for nothing in
 * the patches and filters that reach them. */
#pragma once

#include "extractor/image/plane.h"

/* A coarse image whose cells hold sums of known pixels, and then a smooth continuation of them. */
typedef struct efv_fill {
    size_t width, height, planes;
    float *values; /* for each cell: its planes, then how many pixels were added */
} efv_fill;

static inline float *efv_fill_cell(const efv_fill *fill, size_t y, size_t x) {
    return fill->values + (y * fill->width + x) * (fill->planes + 1);
}

/* Zeros, in scratch memory of the caller's scope. */
efv_status efv_fill_new(efv_context *context, size_t width, size_t height, size_t planes,
                        efv_fill *fill);

/* Turns the sums into means, and gives each empty cell a value from its surroundings. */
efv_status efv_fill_spread(efv_context *context, const efv_fill *fill);
