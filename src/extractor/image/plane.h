/* One channel of one pyramid level. */
#pragma once

#include "base/memory.h"

enum { EFV_MARGIN = 16 }; /* floats: one vector of the widest kind */

/* Intensities are multiples of 2^-18 from 0 to 1. That is far coarser than the rounding errors of
 * resampling, so what was flat stays exactly flat. */
#define EFV_INTENSITY_UNIT 0x1p-18f

/* Rows are aligned, and their first and last pixels are repeated EFV_MARGIN times beyond them. */
typedef struct efv_plane {
    float *pixels;
    size_t width, height, stride;
} efv_plane;

static inline size_t efv_clamp_index(ptrdiff_t index, size_t size) {
    return index < 0 ? 0 : EFV_MIN((size_t)index, size - 1);
}

/* The first and last rows repeat too. */
static inline float *efv_plane_row(const efv_plane *plane, ptrdiff_t y) {
    return plane->pixels + efv_clamp_index(y, plane->height) * plane->stride;
}

/* An odd number of cache lines, so that a column spreads over all the sets of a cache. */
static inline size_t efv_plane_stride(size_t width) {
    return ((efv_divide_up(width, EFV_MARGIN) + 2) | 1) * EFV_MARGIN;
}
