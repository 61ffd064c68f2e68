/* Collective steps, which every rank takes in the same order. Alone, they do nothing.
 *
 * Each starts by asking whether any rank has failed. A rank that fails just returns: the job's
 * closing efv_team_finish then meets the others at their next step, and all end with its message.
 */
#pragma once

#include "base/context.h"

/* Item i belongs to rank i % size, where it is item i / size. */
static inline size_t efv_team_share(const efv_context *context, size_t count) {
    return (count + context->team.size - 1 - context->team.rank) / context->team.size;
}

static inline size_t efv_team_item(const efv_context *context, size_t local_index) {
    return local_index * context->team.size + context->team.rank;
}

efv_status efv_team_sum(efv_context *context, double *values, size_t count);

/* Each byte is set by one rank and zero on the others; afterwards all ranks have it. */
efv_status efv_team_gather(efv_context *context, void *bytes, size_t size);

efv_status efv_team_finish(efv_context *context, efv_status status);
