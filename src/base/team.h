/* Collective steps, which every rank takes in the same order. Alone, they do nothing.
 *
 * Each starts by asking whether any rank has failed. A rank that fails just returns: the job's
 * closing efv_team_finish then meets the others at their next step, and all end with its message.
 */
#pragma once

#include "base/context.h"

/* Items are dealt out like cards: item i goes to rank i % size, where its place is i / size. The
 * functions that go through efv_team_of also work on a worker's context. */
static inline const efv_team *efv_team_of(const efv_context *context) {
    return &(context->parent ? context->parent : context)->team;
}

/* How many of the first `count` items this rank holds. */
static inline size_t efv_team_share(const efv_context *context, size_t count) {
    const efv_team *team = efv_team_of(context);
    return count / team->size + (team->rank < count % team->size);
}

/* The most that any rank holds. */
static inline size_t efv_team_largest_share(const efv_context *context, size_t count) {
    return efv_divide_up(count, efv_team_of(context)->size);
}

static inline bool efv_team_holds(const efv_context *context, size_t item) {
    return item % efv_team_of(context)->size == efv_team_of(context)->rank;
}

static inline size_t efv_team_place(const efv_context *context, size_t item) {
    return item / efv_team_of(context)->size;
}

static inline size_t efv_team_item(const efv_context *context, size_t place) {
    return place * efv_team_of(context)->size + efv_team_of(context)->rank;
}

/* Cuts `count` things into one run for each rank, and passes the runs round a ring. Returns the
 * length of the run that this rank has at `turn`. */
static inline size_t efv_team_ring(const efv_context *context, size_t count, size_t turn,
                                   size_t *first) {
    const size_t ranks = context->team.size, run = (context->team.rank + turn) % ranks;
    *first = run * count / ranks;
    return (run + 1) * count / ranks - *first;
}

/* Afterwards every rank has the sum of all ranks' values. */
efv_status efv_team_sum(efv_context *context, double *values, size_t count);

/* Each byte is set by one rank and zero on the others; afterwards all ranks have it. */
efv_status efv_team_gather(efv_context *context, void *bytes, size_t size);

/* Lowers `value` to the least that any rank has. */
efv_status efv_team_least(efv_context *context, size_t *value);

/* Ends a job: every rank gets the status and message of the lowest one that has failed. */
efv_status efv_team_finish(efv_context *context, efv_status status);
