/* The Gram matrix: the dot product of every two vectors of a subset. */
#pragma once

#include "vectors/subset.h"

typedef struct efv_gram {
    float *values; /* padded with zeros to `stride` columns */
    size_t stride;
    efv_spill file; /* zeroed unless efv_gram_open made it, and `values` has only the first rows */
    size_t resident_rows;
} efv_gram;

/* The least memory in which efv_gram_compute works. */
size_t efv_gram_memory(size_t count);

/* Collective: `memory` must be the same on every rank, and all end with the whole matrix, in
 * scratch memory of the caller's scope. Neither memory, threads nor ranks change a bit of it. */
efv_status efv_gram_compute(efv_context *context, const efv_subset *subset, size_t memory,
                            efv_gram *gram);

/* The rows from `first_row` on and the columns before it, or for 0 the whole matrix. */
typedef struct efv_gram_part {
    size_t first_row;    /* a multiple of EFV_GRAM_TILE_COLUMNS */
    size_t index, count; /* among the parts that share one report of progress */
} efv_gram_part;

/* The same for a part. It works on slices of `blocks` blocks, and is fastest with EFV_SLICE_BLOCKS.
 */
size_t efv_gram_part_memory(size_t count, size_t first_row, size_t blocks);
efv_status efv_gram_compute_part(efv_context *context, const efv_subset *subset, efv_gram_part part,
                                 size_t memory, efv_gram *gram);
