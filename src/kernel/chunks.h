/* Sums over rows that do not depend on the number of threads. */
#pragma once

#include "base/context.h"

/* Adds the share of `count` rows from `first` to `sums`. */
typedef efv_status efv_chunk_task(efv_context *worker, size_t first, size_t count, double *sums,
                                  const void *job);

/* Cuts the rows into chunks by their number and `row_cost`, the multiplications that one takes, and
 * adds the chunks' results to `length` sums in order. With a length of zero, it only cuts. */
efv_status efv_sum_chunks(efv_context *context, size_t rows, size_t row_cost, efv_chunk_task *task,
                          const void *job, double *sums, size_t length);
