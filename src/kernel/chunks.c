#include "kernel/chunks.h"

#include <string.h>

#include "base/memory.h"
#include "base/parallel.h"

/* A chunk is long enough to hide the clearing and merging of its sums, and a thread's start. */
enum { CHUNK_COST = 1 << 27, SHORTEST_CHUNK = 2048, LONGEST_CHUNK = 32768, ROW_MULTIPLE = 64 };

typedef struct loop {
    size_t rows, chunk_rows, length, slots;
    efv_chunk_task *task;
    const void *job;
    double *sums, *partial;
} loop;

static efv_status run_chunk(efv_context *worker, size_t index, void *argument) {
    const loop *l = argument;
    /* Nothing is merged until the first chunk ends, so it can add to the total itself. */
    double *sums = l->sums;
    if (index > 0 && l->length)
        sums = memset(l->partial + index % l->slots * l->length, 0, l->length * sizeof *sums);
    const size_t first = index * l->chunk_rows;
    return l->task(worker, first, EFV_MIN(l->chunk_rows, l->rows - first), sums, l->job);
}

static efv_status merge_chunk(efv_context *context, size_t index, void *argument) {
    (void)context;
    const loop *l = argument;
    const double *partial = l->partial + index % l->slots * l->length;
    for (size_t i = 0; index > 0 && i < l->length; i++)
        l->sums[i] += partial[i];
    return EFV_OK;
}

efv_status efv_sum_chunks(efv_context *context, size_t rows, size_t row_cost, efv_chunk_task *task,
                          const void *job, double *sums, size_t length) {
    if (rows == 0)
        return EFV_OK;
    const size_t longest = EFV_MIN(EFV_MAX(CHUNK_COST / row_cost, SHORTEST_CHUNK), LONGEST_CHUNK);
    /* An even number of equal chunks leaves neither of two threads idle. */
    const size_t wanted = rows <= longest ? 1 : efv_round_up(efv_divide_up(rows, longest), 2);
    loop l = {.rows = rows,
              .chunk_rows = efv_round_up(efv_divide_up(rows, wanted), ROW_MULTIPLE),
              .length = length,
              .task = task,
              .job = job,
              .sums = sums};
    const size_t chunks = efv_divide_up(rows, l.chunk_rows);
    if (chunks == 1 || length == 0)
        return efv_parallel_for(context, chunks, run_chunk, &l);

    EFV_SCOPE(context);
    l.slots = efv_parallel_slots(context, chunks);
    if (l.slots > 1) {
        const size_t affordable = efv_memory_budget(context) / 4 / (length * sizeof *sums);
        l.slots = EFV_MAX(EFV_MIN(l.slots, affordable), 1);
    }
    EFV_SCRATCH(context, l.partial, efv_product(l.slots, length));
    return efv_parallel_ordered(context, chunks, l.slots, run_chunk, merge_chunk, &l);
}
