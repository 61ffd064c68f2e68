/* Which row of the result each patch gets. Levels are cut into strips, the units of parallel work.
 * A block is the part of a strip, plain or mirrored, that falls in one pooling cell. Patches are
 * numbered by cell, then strip, then plain before mirrored, then row and column. */
#pragma once

#include "extractor/grid/grid.h"

typedef struct efv_strip_place {
    size_t level;
    efv_index_range rows;
} efv_strip_place;

typedef struct efv_patch_order {
    efv_grids grids;
    efv_cuts cuts;
    size_t cells, views; /* 2 views with the mirror image, else 1 */
    size_t strip_count;
    efv_strip_place *strips;
    size_t *starts; /* the number of each block's first patch, and then the total */
    size_t *picks;  /* the rising numbers of the patches sampled; NULL if all are wanted */
    size_t count;   /* of rows in the result */
} efv_patch_order;

typedef struct efv_patch_block {
    efv_index_range rows, columns; /* of the level's grid */
    size_t number;                 /* of its first patch */
    efv_index_range results;
} efv_patch_block;

/* Adds to an order that has its grids, in scratch memory of the caller's scope. */
efv_status efv_order_patches(efv_context *context, const efv_sampling *sampling,
                             const efv_describe_request *request, efv_patch_order *order);

efv_patch_block efv_order_block(const efv_patch_order *order, size_t cell, size_t strip,
                                bool mirrored);

/* How many rows of the result come from a strip. */
size_t efv_order_strip_rows(const efv_patch_order *order, size_t strip);

/* The first row of the result in a cell, or their count for the cell after the last. */
size_t efv_order_cell_start(const efv_patch_order *order, size_t cell);
