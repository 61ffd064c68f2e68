#include "job/batches.h"

#include <string.h>

#include "base/parallel.h"

enum { BATCH_VALUES = 1 << 20, FEWEST_ROWS = 1024, MOST_ROWS = 1 << 15, ENOUGH_BATCHES = 32 };

typedef struct summation {
    size_t row_count, batch_rows, length, slots;
    efv_batch_adder *add;
    void *job;
    double *partial, *total;
} summation;

size_t efv_batch_rows(size_t dimension) {
    size_t rows = MOST_ROWS;
    while (rows > FEWEST_ROWS && rows * dimension > BATCH_VALUES)
        rows /= 2;
    return rows;
}

static efv_status sum_batch(efv_context *worker, size_t batch, void *argument) {
    EFV_SCOPE(worker);
    const summation *s = argument;
    const size_t first = batch * s->batch_rows;
    double *sums = batch ? s->partial + batch % s->slots * s->length : s->total;
    memset(sums, 0, s->length * sizeof *sums);
    if (first == s->row_count)
        return EFV_OK;
    return s->add(worker, first, EFV_MIN(s->batch_rows, s->row_count - first), sums, s->job);
}

static efv_status merge_batch(efv_context *context, size_t batch, void *argument) {
    const summation *s = argument;
    const double *sums = s->partial + batch % s->slots * s->length;
    for (size_t i = 0; batch && i < s->length; i++)
        s->total[i] += sums[i];
    return efv_check_cancelled(context);
}

efv_status efv_sum_batches(efv_context *context, size_t row_count, size_t dimension,
                           efv_batch_adder *add, void *job, size_t length, double *sums) {
    EFV_SCOPE(context);
    summation s = {row_count, efv_batch_rows(dimension), length, 1, add, job, NULL, sums};
    const size_t batches = efv_divide_up(row_count, s.batch_rows);
    if (batches <= 1)
        return sum_batch(context, 0, &s);

    /* With a batch each, threads read in parallel too. With few batches, or little memory, they
     * do better to share each one, unless a GPU does the work. */
    const size_t thread_bytes = (s.batch_rows * dimension + 4 * length) * sizeof(double);
    const bool batch_each =
        context->threads > 1 &&
        (context->device || batches >= EFV_MIN(8 * context->threads, ENOUGH_BATCHES)) &&
        context->threads * thread_bytes <= efv_memory_budget(context) / 2;
    s.slots = batch_each ? efv_parallel_slots(context, batches) : 1;
    EFV_SCRATCH(context, s.partial, efv_product(s.slots, length));
    if (batch_each)
        return efv_parallel_ordered(context, batches, s.slots, sum_batch, merge_batch, &s);
    for (size_t batch = 0; batch < batches; batch++) {
        EFV_TRY(sum_batch(context, batch, &s));
        EFV_TRY(merge_batch(context, batch, &s));
    }
    return EFV_OK;
}
