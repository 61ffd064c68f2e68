/* Parallel loops on threads that last for one loop, so that forking between calls is safe.
 *
 * A task runs inside an EFV_SCOPE on a context of its own, on which further loops are serial. A
 * loop of one task lends it the caller's context instead, threads included. A failure stops the
 * loop, and that of the lowest index is returned. */
#pragma once

#include "base/context.h"

typedef efv_status efv_task(efv_context *worker, size_t index, void *job);

efv_status efv_parallel_for(efv_context *context, size_t count, efv_task *task, void *job);

/* Also calls `commit` for each index, in order and on the calling thread, so that sums and streams
 * do not depend on the number of threads. Task i starts only after index i - slots is committed,
 * so it may leave its result in buffer i % slots. */
efv_status efv_parallel_ordered(efv_context *context, size_t count, size_t slots, efv_task *task,
                                efv_task *commit, void *job);

/* Enough slots to keep every thread busy. */
static inline size_t efv_parallel_slots(const efv_context *context, size_t count) {
    return context->threads == 1 || count <= 1 ? 1 : EFV_MIN(count, 3 * context->threads);
}
