/* The scores of many inputs, written an input at a time and read a class at a time. All but a few
 * megabytes lie on disk. A zeroed table may be closed. */
#pragma once

#include "base/spill.h"

typedef struct efv_score_table {
    size_t classes, count;
    size_t block_rows; /* a block has this many scores of each class in turn */
    float *last_block; /* which is not full */
    efv_spill full_blocks;
} efv_score_table;

/* Uses scratch memory of the caller's scope. */
efv_status efv_score_table_open(efv_context *context, size_t capacity, size_t classes,
                                efv_score_table *table);
void efv_score_table_close(efv_score_table *table);

efv_status efv_score_table_add(efv_context *context, efv_score_table *table, const float *scores);

/* Gives one class's score for each input, in the order in which they were added. */
efv_status efv_score_table_read(efv_context *context, const efv_score_table *table,
                                size_t class_index, float *column);
