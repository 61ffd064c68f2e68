/* Patches of 4 x 4 cells. Neighbouring patches share cells, and each is computed once. */
#pragma once

#include "extractor/grid/descriptor/method.h"

enum { EFV_CELLS = 4 }; /* along each side of a patch */

/* The fields of an efv_method that all such descriptors share. */
#define EFV_CELL_PATCHES                                                                           \
    .cells = EFV_CELLS, .local = true, .min_patch = EFV_CELLS, .max_patch = EFV_MAX_PATCH,         \
    .patch_multiple = EFV_CELLS

/* The distinct cells of a strip along x or y. */
typedef struct efv_cell_axis {
    size_t count;
    size_t *origins; /* the first pixel of each, rising */
    size_t *of;      /* of[i * EFV_CELLS + j] is cell j of patch i */
} efv_cell_axis;

typedef struct efv_cells {
    efv_cell_axis x, y;
    size_t size; /* of a cell, in pixels */
    /* Once pooled, channel c of cell (i, j) is at values[i * stride + j * channels + c]. */
    float *values;
    size_t stride;
} efv_cells;

/* Finds the axes and size, in scratch memory of the caller's scope. */
efv_status efv_cells_new(efv_context *context, const efv_strip *strip, efv_cells **cells);

/* The length of a ring of at least `count` slots that a mask can index. */
static inline size_t efv_ring_size(size_t count) {
    size_t size = 1;
    while (size < count)
        size *= 2;
    return size;
}
