/* Where an image's patches are, and which of them count. */
#pragma once

#include "extractor/grid/sampling.h"
#include "extractor/image/masked.h"

/* One direction of a level's grid, which is centred so that mirroring keeps it. */
typedef struct efv_axis {
    size_t size, count;
    size_t offset, step, patch;
} efv_axis;

/* The centre of patch i, as a fraction of the image. */
static inline double efv_axis_centre(const efv_axis *axis, size_t i) {
    return ((double)(axis->offset + i * axis->step) + 0.5 * (double)axis->patch) /
           (double)axis->size;
}

typedef struct efv_grid {
    efv_axis x, y;
    const bool *kept; /* row by row; NULL if all are */
} efv_grid;

/* The levels that hold a patch. */
typedef struct efv_grids {
    size_t count;
    efv_grid level[EFV_MAX_LEVELS];
} efv_grids;

/* Checks the sampling and lays out its grids, in scratch memory of the caller's scope. */
efv_status efv_lay_grids(efv_context *context, const efv_masked_image *image,
                         const efv_sampling *sampling, efv_grids *grids);

typedef struct efv_index_range {
    size_t first, end;
} efv_index_range;

size_t efv_grid_count(const efv_grid *grid, efv_index_range rows, efv_index_range columns);

/* How many rows an unsampled request gives, mirrored ones included, without describing them. */
efv_status efv_count_patches(efv_context *context, const efv_masked_image *image,
                             const efv_sampling *sampling, size_t *count);
