#include "base/sum.h"

#include <string.h>

#include "base/parallel.h"

/* A chunk is long enough to hide the clearing and merging of its sums, and a thread's start. */
enum { CHUNK_COST = 1 << 27, SHORTEST_CHUNK = 2048, LONGEST_CHUNK = 32768, ROW_MULTIPLE = 64 };
enum { BATCH_VALUES = 1 << 20, SHORTEST_BATCH = 1024, ENOUGH_BATCHES = 32 };

typedef struct summation {
    size_t rows, chunk_rows;
    efv_chunk_task *task;
    const void *job;
    double *sums;
    size_t length, slots;
    double *partial; /* slots x length */
} summation;

static efv_status sum_chunk(efv_context *worker, size_t index, void *argument) {
    EFV_SCOPE(worker);
    const summation *s = argument;
    /* Nothing is merged until the first chunk ends, so it can add to the total itself. */
    double *sums = s->sums;
    if (index > 0 && s->length)
        sums = memset(s->partial + index % s->slots * s->length, 0, s->length * sizeof *sums);
    const size_t first = index * s->chunk_rows;
    return s->task(worker, first, EFV_MIN(s->chunk_rows, s->rows - first), sums, s->job);
}

static efv_status merge_chunk(efv_context *context, size_t index, void *argument) {
    const summation *s = argument;
    for (size_t i = 0, slot = index % s->slots * s->length; index > 0 && i < s->length; i++)
        s->sums[i] += s->partial[slot + i];
    return efv_check_cancelled(context);
}

/* Either each thread takes a chunk, or the chunks take turns and each has all the threads. */
static efv_status sum_in_order(efv_context *context, summation s, bool chunk_each) {
    EFV_SCOPE(context);
    const size_t chunks = efv_divide_up(s.rows, s.chunk_rows);
    if (chunks == 1 || (chunk_each && !s.length))
        return efv_parallel_for(context, chunks, sum_chunk, &s);
    s.slots = chunk_each ? efv_parallel_slots(context, chunks) : 1;
    if (s.slots > 1) {
        const size_t affordable = efv_memory_budget(context) / 4 / (s.length * sizeof *s.sums);
        s.slots = EFV_MAX(EFV_MIN(s.slots, affordable), 1);
    }
    EFV_SCRATCH(context, s.partial, efv_product(s.slots, s.length));
    if (chunk_each)
        return efv_parallel_ordered(context, chunks, s.slots, sum_chunk, merge_chunk, &s);
    for (size_t chunk = 0; chunk < chunks; chunk++) {
        EFV_TRY(sum_chunk(context, chunk, &s));
        EFV_TRY(merge_chunk(context, chunk, &s));
    }
    return EFV_OK;
}

efv_status efv_sum_chunks(efv_context *context, size_t rows, size_t row_cost, efv_chunk_task *task,
                          const void *job, double *sums, size_t length) {
    if (rows == 0)
        return EFV_OK;
    const size_t longest = EFV_MIN(EFV_MAX(CHUNK_COST / row_cost, SHORTEST_CHUNK), LONGEST_CHUNK);
    /* An even number of equal chunks leaves neither of two threads idle. */
    const size_t chunks = rows <= longest ? 1 : efv_round_up(efv_divide_up(rows, longest), 2);
    const size_t chunk_rows = efv_round_up(efv_divide_up(rows, chunks), ROW_MULTIPLE);
    return sum_in_order(context, (summation){rows, chunk_rows, task, job, sums, .length = length},
                        true);
}

size_t efv_batch_rows(size_t dimension) {
    size_t rows = LONGEST_CHUNK;
    while (rows > SHORTEST_BATCH && rows * dimension > BATCH_VALUES)
        rows /= 2;
    return rows;
}

efv_status efv_sum_batches(efv_context *context, size_t rows, size_t dimension,
                           efv_chunk_task *task, const void *job, double *sums, size_t length) {
    /* With a batch each, threads read in parallel too. With few batches, or little memory, they
     * do better to share each one, unless a GPU does the work. */
    const size_t batch = efv_batch_rows(dimension), threads = context->threads;
    const size_t thread_bytes = (batch * dimension + 4 * length) * sizeof(double);
    const bool many = efv_divide_up(rows, batch) >= EFV_MIN(8 * threads, ENOUGH_BATCHES);
    return sum_in_order(context, (summation){rows, batch, task, job, sums, .length = length},
                        threads > 1 && (context->device || many) &&
                            threads * thread_bytes <= efv_memory_budget(context) / 2);
}
