#include "job/stream.h"

#include <stdio.h>
#include <string.h>

#include "base/parallel.h"
#include "base/team.h"

enum { ROUND_BYTES = 8 << 20, LONGEST_ROUND = 256 };

typedef struct outcome {
    efv_status status;
    char message[EFV_MESSAGE_SIZE]; /* of a failure; after a success, a notice or nothing */
} outcome;

typedef struct run {
    const efv_stream *stream;
    size_t slots;
    char *results;
    outcome *outcomes;
    size_t first, rank, ranks; /* task t is for input first + t * ranks + rank */
} run;

efv_thread_limit efv_limit_threads(efv_context *context, size_t bytes_for_each) {
    const efv_thread_limit limit = {context, context->threads};
    if (context->threads > 1) {
        const size_t fed = efv_memory_budget(context) / 4 / bytes_for_each;
        context->threads = EFV_MAX(1, EFV_MIN(context->threads, fed));
    }
    return limit;
}

void efv_restore_threads(const efv_thread_limit *limit) {
    limit->context->threads = limit->threads;
}

size_t efv_memory_share(efv_context *context) {
    const size_t budget = efv_memory_budget(context);
    return (budget - EFV_MIN(budget / 2, 2 * (size_t)EFV_WORKER_BYTES)) / 3;
}

efv_status efv_skip_or_fail(efv_context *context, efv_status status) {
    if (!context->skip_unreadable) {
        efv_extend_message(context,
                           "if few inputs are like this, skip-unreadable goes on without them");
        return status;
    }
    efv_notice(context, "skipping %s", context->message);
    return EFV_OK;
}

static void hold_notice(void *result, const char *text) {
    snprintf(((outcome *)result)->message, EFV_MESSAGE_SIZE, "%s", text);
}

static efv_status produce(efv_context *worker, size_t task, void *argument) {
    const run *r = argument;
    const size_t position = task * r->ranks + r->rank;
    outcome *result = &r->outcomes[task % r->slots];
    const efv_observer observer = worker->observer;
    worker->observer = (efv_observer){.notice = hold_notice, .user = result};
    result->message[0] = '\0';
    result->status = r->stream->produce(
        worker, r->first + position,
        r->results + position % (r->slots * r->ranks) * r->stream->result_size, r->stream->job);
    worker->observer = observer;
    if (result->status != EFV_ERROR_INPUT && result->status != EFV_ERROR_SYSTEM)
        return result->status;
    memcpy(result->message, worker->message, sizeof result->message);
    return EFV_OK;
}

static efv_status deliver(efv_context *context, const efv_stream *stream, size_t index,
                          const void *result, const outcome *how) {
    EFV_SCOPE(context);
    if (how->status != EFV_OK)
        efv_set_message(context, "%s", how->message);
    else if (how->message[0])
        efv_notice(context, "%s", how->message);
    EFV_TRY(stream->consume(context, index, result, how->status, stream->job));
    if (stream->count > 1)
        efv_progress(context, stream->stage, index + 1, stream->count);
    return EFV_OK;
}

static efv_status deliver_slot(efv_context *context, size_t index, void *argument) {
    const run *r = argument;
    const size_t slot = index % r->slots;
    return deliver(context, r->stream, index, r->results + slot * r->stream->result_size,
                   &r->outcomes[slot]);
}

/* Each rank fills its share of `count` results, and then all ranks take them all. */
static efv_status run_round(efv_context *context, run *r, size_t count) {
    const size_t size = r->stream->result_size;
    memset(r->results, 0, count * size + count);
    char *has_message = r->results + count * size;
    const size_t share = efv_team_share(context, count);
    EFV_TRY(efv_parallel_for(context, share, produce, r));
    for (size_t task = 0; task < share; task++)
        has_message[efv_team_item(context, task)] = r->outcomes[task].message[0];
    EFV_TRY(efv_team_gather(context, r->results, count * size + count));
    for (size_t i = 0; i < count; i++) {
        outcome how = {0};
        if (has_message[i] && i % r->ranks == r->rank)
            how = r->outcomes[i / r->ranks];
        if (has_message[i])
            EFV_TRY(efv_team_gather(context, &how, sizeof how));
        EFV_TRY(deliver(context, r->stream, r->first + i, r->results + i * size, &how));
    }
    return EFV_OK;
}

efv_status efv_stream_run(efv_context *context, const efv_stream *stream) {
    EFV_SCOPE(context);
    EFV_LIMIT_THREADS(context, stream->count > 1 ? EFV_WORKER_BYTES + 3 * stream->result_size : 1);
    run r = {.stream = stream, .rank = context->team.rank, .ranks = context->team.size};
    /* All ranks must cut the same rounds, so these do not depend on threads or memory. */
    const size_t fitting = ROUND_BYTES / (r.ranks * stream->result_size);
    r.slots = r.ranks == 1 ? efv_parallel_slots(context, stream->count)
                           : EFV_MAX(16, EFV_MIN(fitting, LONGEST_ROUND));
    const size_t round = r.slots * r.ranks;
    EFV_SCRATCH(context, r.results, efv_product(round, stream->result_size + 1));
    EFV_SCRATCH(context, r.outcomes, r.slots);
    if (r.ranks == 1)
        return efv_parallel_ordered(context, stream->count, r.slots, produce, deliver_slot, &r);
    for (; r.first < stream->count; r.first += round)
        EFV_TRY(run_round(context, &r, EFV_MIN(round, stream->count - r.first)));
    return EFV_OK;
}
