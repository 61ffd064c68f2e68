/* Sums over more rows than need be in memory at once. Batches are cut by row number alone and added
 * in order, so that neither threads, nor the memory allowed, nor the rows' origin change a bit. */
#pragma once

#include "base/memory.h"

/* How many rows of this dimension make a batch. */
size_t efv_batch_rows(size_t dimension);

/* Adds `count` rows, from `first` on, to `sums`. */
typedef efv_status efv_batch_adder(efv_context *worker, size_t first, size_t count, double *sums,
                                   void *job);

/* Sets `length` sums over `row_count` rows. */
efv_status efv_sum_batches(efv_context *context, size_t row_count, size_t dimension,
                           efv_batch_adder *add, void *job, size_t length, double *sums);
