/* What an extractor is asked for, and what it gives. */
#pragma once

#include "kernel/linear.h"

enum { EFV_POSES = 8 }; /* of a square patch, as in grid/pose.h */
enum { EFV_MAX_CUTS = 15, EFV_MAX_CELLS = (EFV_MAX_CUTS + 1) * (EFV_MAX_CUTS + 1) * EFV_POSES };

/* Rising fractions of the height and width that cut an image into cells, numbered row by row. */
typedef struct efv_cuts {
    size_t y_count, x_count;
    double y[EFV_MAX_CUTS], x[EFV_MAX_CUTS];
    bool posed; /* each of those is cut again, into one cell for each pose */
} efv_cuts;

static inline size_t efv_cell_count(const efv_cuts *cuts) {
    return cuts ? (cuts->y_count + 1) * (cuts->x_count + 1) * (cuts->posed ? EFV_POSES : 1) : 1;
}

typedef struct efv_describe_request {
    const efv_projection *projection; /* NULL gives the raw descriptor, with no signs or position */
    bool unprojected;                 /* with no projection, append the position all the same */
    size_t sample;                    /* if not 0, only this many rows, by efv_stratified */
    uint64_t sample_key;

    /* An image is described whole. */
    const efv_cuts *cuts; /* NULL for one cell */
    bool positions;       /* fill in `patches` */

    /* A stored set may not fit in memory, so it gives `count` of its rows, or of the sample's. */
    size_t first, count;
    bool
        in_place; /* instead, all rows where they lie on the GPU, or none if they need converting */
} efv_describe_request;

/* The centre and side of a patch, in the image's own pixels. */
typedef struct efv_patch {
    float x, y, size;
} efv_patch;

typedef struct efv_features {
    efv_rows rows; /* ordered by the cell of each patch's centre */
    bool bytes;    /* they were stored as uint8, which may have been meant as packed bits */
    const efv_patch *patches;
    size_t cell_starts[EFV_MAX_CELLS + 1];
} efv_features;

static inline efv_rows efv_cell_rows(const efv_features *features, size_t cell) {
    const size_t *start = &features->cell_starts[cell];
    return efv_rows_slice(&features->rows, start[0], start[1] - start[0]);
}
