/* A rank numbers its own items by their place, as base/team.h does. A task produces a group of
 * consecutive places, and what it leaves waits in a ring until its turn comes. */
#include "base/map.h"

#include <stdio.h>
#include <string.h>

#include "base/parallel.h"
#include "base/team.h"

enum { ROUND_BYTES = 8 << 20, SHORTEST_ROUND = 16, LONGEST_ROUND = 256 };

typedef struct outcome {
    efv_status status;
    char message[EFV_MESSAGE_SIZE]; /* of a failure; after a success, a notice or nothing */
} outcome;

typedef struct run {
    const efv_map *map;
    size_t first, end, group; /* the places in hand, and how many make a task */
    size_t ring_places, ring_items;
    outcome *outcomes; /* a ring of places */
    char *results;     /* a ring of items, or the whole table */
} run;

static void *result_of(const run *r, size_t item) {
    return r->results + item % r->ring_items * r->map->result_size;
}

static outcome *outcome_at(const run *r, size_t place) {
    return &r->outcomes[place % r->ring_places];
}

static void hold_notice(void *held, const char *text) {
    snprintf(((outcome *)held)->message, EFV_MESSAGE_SIZE, "%s", text);
}

static efv_status produce_one(efv_context *worker, const run *r, size_t item, outcome *how) {
    EFV_SCOPE(worker);
    const efv_observer observer = worker->observer;
    worker->observer = (efv_observer){.notice = hold_notice, .user = how};
    how->status = r->map->produce(worker, item, result_of(r, item), r->map->job);
    worker->observer = observer;
    if (!efv_is_input_failure(how->status))
        return how->status;
    hold_notice(how, worker->message);
    return EFV_OK;
}

static efv_status produce_task(efv_context *worker, size_t task, void *argument) {
    const run *r = argument;
    const size_t first = r->first + task * r->group, count = EFV_MIN(r->group, r->end - first);
    size_t items[EFV_MAX_GROUP];
    void *results[EFV_MAX_GROUP];
    for (size_t i = 0; i < count; i++) {
        items[i] = efv_team_item(worker, first + i);
        results[i] = result_of(r, items[i]);
        outcome_at(r, first + i)->status = EFV_OK;
        outcome_at(r, first + i)->message[0] = '\0';
    }
    if (count > 1) {
        EFV_SCOPE(worker);
        outcome how = {0};
        const efv_observer observer = worker->observer;
        worker->observer = (efv_observer){.notice = hold_notice, .user = &how};
        how.status = r->map->produce_group(worker, count, items, results, r->map->job);
        worker->observer = observer;
        if (how.status == EFV_OK ? !how.message[0] : !efv_is_input_failure(how.status))
            return how.status;
    }
    for (size_t i = 0; i < count; i++)
        EFV_TRY(produce_one(worker, r, items[i], outcome_at(r, first + i)));
    return EFV_OK;
}

static efv_status deliver(efv_context *context, const run *r, size_t item, const outcome *how) {
    EFV_SCOPE(context);
    const efv_map *map = r->map;
    if (map->stage && map->count > 1)
        efv_progress(context, map->stage, item + 1, map->count);
    if (how->status != EFV_OK) {
        efv_set_message(context, "%s", how->message);
        return map->recover ? map->recover(context, item, how->status, map->job) : how->status;
    }
    if (how->message[0])
        efv_notice(context, "%s", how->message);
    return map->consume ? map->consume(context, item, result_of(r, item), map->job) : EFV_OK;
}

static efv_status deliver_task(efv_context *context, size_t task, void *argument) {
    const run *r = argument;
    const size_t first = r->first + task * r->group;
    for (size_t place = first; place < EFV_MIN(first + r->group, r->end); place++)
        EFV_TRY(deliver(context, r, efv_team_item(context, place), outcome_at(r, place)));
    return EFV_OK;
}

/* Each rank produces its share of the items from `first` to `end`, and then all take them all. */
static efv_status run_round(efv_context *context, run *r, size_t first, size_t end) {
    EFV_SCOPE(context);
    const size_t bytes = (end - first) * r->map->result_size;
    bool *has_message;
    EFV_SCRATCH_ZEROED(context, has_message, end - first);
    memset(result_of(r, first), 0, bytes);
    r->first = efv_team_share(context, first);
    r->end = efv_team_share(context, end);
    EFV_TRY(efv_parallel_for(context, efv_divide_up(r->end - r->first, r->group), produce_task, r));
    for (size_t place = r->first; place < r->end; place++)
        has_message[efv_team_item(context, place) - first] = outcome_at(r, place)->message[0];
    EFV_TRY(efv_team_gather(context, result_of(r, first), bytes));
    EFV_TRY(efv_team_gather(context, has_message, (end - first) * sizeof *has_message));
    for (size_t item = first; item < end; item++) {
        outcome how = {0};
        if (has_message[item - first] && efv_team_holds(context, item))
            how = *outcome_at(r, efv_team_place(context, item));
        if (has_message[item - first])
            EFV_TRY(efv_team_gather(context, &how, sizeof how));
        EFV_TRY(deliver(context, r, item, &how));
    }
    return EFV_OK;
}

static efv_status run_map(efv_context *context, run *r) {
    EFV_SCOPE(context);
    const efv_map *map = r->map;
    const size_t ranks = context->team.size, tasks = efv_divide_up(r->end - r->first, r->group);
    const bool in_rounds = ranks > 1 && map->result_size;
    size_t slots = efv_parallel_slots(context, tasks);
    /* Where waiting costs no memory, a slow item need not hold up the other threads. */
    if (slots > 1 && (map->table || !map->result_size))
        slots = EFV_MIN(tasks, 16 * slots);
    r->ring_places = slots * r->group;
    /* All ranks must cut the same rounds, so these do not depend on threads or memory. */
    if (in_rounds)
        r->ring_places = EFV_MAX(EFV_MIN(ROUND_BYTES / (ranks * map->result_size), LONGEST_ROUND),
                                 SHORTEST_ROUND);
    const size_t round = r->ring_places * ranks;
    r->ring_items = map->table ? map->count : round;
    EFV_SCRATCH(context, r->outcomes, r->ring_places);
    if (!map->table)
        EFV_SCRATCH(context, r->results, efv_product(round, map->result_size));
    if (!in_rounds)
        return efv_parallel_ordered(context, tasks, slots, produce_task, deliver_task, r);
    for (size_t first = 0; first < map->count; first += round)
        EFV_TRY(run_round(context, r, first, EFV_MIN(first + round, map->count)));
    return EFV_OK;
}

efv_status efv_map_run(efv_context *context, const efv_map *map) {
    run r = {.map = map,
             .first = map->resumed,
             .end = efv_team_share(context, map->count),
             .group = context->device && map->produce_group ? map->group : 1,
             .results = map->table};
    /* A quarter of the memory feeds the threads. A lone item keeps them all for its own loops. */
    const size_t threads = context->threads;
    if (map->count > 1 && threads > 1) {
        const size_t results = 3 * r.group * map->result_size;
        const size_t each = EFV_MAX(1, EFV_MIN(map->worker_bytes, SIZE_MAX - results) + results);
        context->threads = EFV_MAX(1, EFV_MIN(threads, efv_memory_budget(context) / 4 / each));
    }
    const efv_status status = run_map(context, &r);
    context->threads = threads;
    return status;
}
