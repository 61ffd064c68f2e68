/* The one ordered sum over rows. They are cut into chunks by row number alone, and the chunks' sums
 * are added in order, so that neither the threads nor the memory allowed change a bit. */
#pragma once

#include "base/memory.h"

/* Adds what `count` rows from `first` contribute to `sums`. */
typedef efv_status efv_chunk_task(efv_context *worker, size_t first, size_t count, double *sums,
                                  const void *job);

/* Adds rows that are in memory to `length` sums. The chunks suit `row_cost`, the multiplications
 * that a row takes. With a length of zero, this is a plain loop over the chunks. */
efv_status efv_sum_chunks(efv_context *context, size_t rows, size_t row_cost, efv_chunk_task *task,
                          const void *job, double *sums, size_t length);

/* How many rows of this dimension are read at a time. */
size_t efv_batch_rows(size_t dimension);

/* Like efv_sum_chunks, for rows that the task has to read: each chunk is one batch. */
efv_status efv_sum_batches(efv_context *context, size_t rows, size_t dimension,
                           efv_chunk_task *task, const void *job, double *sums, size_t length);
