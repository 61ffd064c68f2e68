/* A rank numbers its own items by their place, as base/team.h does. A task produces a group of
 * consecutive places, and what it leaves waits in a ring until its turn comes. */
#include "base/map.h"

#include <string.h>

#include "base/parallel.h"
#include "base/team.h"
#include "base/throttle.h"

enum { ROUND_BYTES = 8 << 20, SHORTEST_ROUND = 16, LONGEST_ROUND = 256 };

/* The text is an item's notices and then, if it has failed, the reason. Each ends in a NUL. */
typedef struct outcome {
    efv_status status;
    char *text;
    size_t size;
} outcome;

typedef struct run {
    const efv_map *map;
    size_t first, end, group; /* the places in hand, and how many make a task */
    size_t ring_places, ring_items;
    outcome *outcomes; /* a ring of places */
    char *results;     /* a ring of items, or the whole table */
    efv_context *caller;
    efv_throttle throttle;
} run;

static void *result_of(const run *r, size_t item) {
    return r->results + item % r->ring_items * r->map->result_size;
}

static outcome *outcome_at(const run *r, size_t place) {
    return &r->outcomes[place % r->ring_places];
}

static void clear(outcome *how) {
    free(how->text);
    *how = (outcome){0};
}

static void hold_text(void *held, const char *text) {
    outcome *how = held;
    const size_t size = strlen(text) + 1;
    char *longer = realloc(how->text, how->size + size);
    if (!longer) {
        how->status = EFV_ERROR_MEMORY;
        return;
    }
    memcpy(longer + how->size, text, size);
    how->text = longer;
    how->size += size;
}

/* Produces the items of `count` places, or one into a `draft`. Notices and a failure for bad input
 * go into `how`. */
static efv_status produce(efv_context *worker, const run *r, size_t first, size_t count,
                          void *draft, outcome *how) {
    EFV_SCOPE(worker);
    size_t items[EFV_MAX_GROUP] = {0};
    void *results[EFV_MAX_GROUP] = {0};
    for (size_t i = 0; i < count; i++) {
        items[i] = efv_team_item(worker, first + i);
        results[i] = result_of(r, items[i]);
    }
    const efv_observer observer = worker->observer;
    worker->observer = (efv_observer){.notice = hold_text, .user = how};
    const efv_status status =
        count > 1 ? r->map->produce_group(worker, count, items, results, r->map->job)
                  : r->map->produce(worker, items[0], draft ? draft : results[0], r->map->job);
    worker->observer = observer;
    if (status != EFV_OK && !efv_is_input_failure(status))
        return status;
    if (status != EFV_OK)
        hold_text(how, worker->message);
    if (how->status != EFV_OK)
        return EFV_FAIL(worker, EFV_ERROR_MEMORY, "out of memory");
    how->status = status;
    return EFV_OK;
}

static efv_status produce_singly(efv_context *worker, const run *r, size_t first, size_t count) {
    EFV_SCOPE(worker);
    void *drafts[EFV_MAX_BATCH] = {0}, *results[EFV_MAX_BATCH];
    size_t drafted = 0;
    for (size_t place = first; place < first + count; place++) {
        EFV_TRY(efv_check_cancelled(worker));
        if (r->map->finish && !drafts[drafted])
            EFV_ASSIGN(drafts[drafted], efv_scratch(worker, r->map->draft_size, false));
        EFV_TRY(produce(worker, r, place, 1, drafts[drafted], outcome_at(r, place)));
        if (r->map->finish && outcome_at(r, place)->status == EFV_OK)
            results[drafted++] = result_of(r, efv_team_item(worker, place));
    }
    return drafted ? r->map->finish(worker, drafted, drafts, results, r->map->job) : EFV_OK;
}

/* What a GPU's group has to say belongs to no one item, so it is then produced again singly. */
static efv_status produce_places(efv_context *worker, const run *r, size_t first, size_t count) {
    for (size_t place = first; place < first + count; place++)
        clear(outcome_at(r, place));
    if (count > 1 && worker->device && r->map->produce_group) {
        EFV_TRY(produce(worker, r, first, count, NULL, outcome_at(r, first)));
        if (!outcome_at(r, first)->size)
            return EFV_OK;
        clear(outcome_at(r, first));
    }
    return produce_singly(worker, r, first, count);
}

static efv_status produce_task(efv_context *worker, size_t task, void *argument) {
    run *r = argument;
    const size_t first = r->first + task * r->group, count = EFV_MIN(r->group, r->end - first);
    if (worker == r->caller)
        return produce_places(worker, r, first, count);
    worker->throttle = &r->throttle;
    worker->held = efv_scratch_shrink(worker, r->throttle.allowance);
    const efv_status status = produce_places(worker, r, first, count);
    efv_scratch_shrink(worker, r->throttle.allowance);
    efv_throttle_repay(worker);
    worker->throttle = NULL;
    return status;
}

static efv_status deliver(efv_context *context, const run *r, size_t item, const outcome *how) {
    EFV_SCOPE(context);
    const efv_map *map = r->map;
    if (map->stage && map->count > 1)
        efv_progress(context, map->stage, item + 1, map->count);
    for (size_t at = 0; at < how->size;) {
        const char *text = how->text + at;
        at += strlen(text) + 1;
        if (at == how->size && how->status != EFV_OK)
            efv_set_message(context, "%s", text);
        else
            efv_notice(context, "%s", text);
    }
    if (how->status != EFV_OK)
        return map->recover ? map->recover(context, item, how->status, map->job) : how->status;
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
    struct {
        size_t status, size;
    } * reports;
    EFV_SCRATCH_ZEROED(context, reports, end - first);
    memset(result_of(r, first), 0, bytes);
    r->first = efv_team_share(context, first);
    r->end = efv_team_share(context, end);
    EFV_TRY(efv_parallel_for(context, efv_divide_up(r->end - r->first, r->group), produce_task, r));
    for (size_t place = r->first; place < r->end; place++) {
        reports[efv_team_item(context, place) - first].status = outcome_at(r, place)->status;
        reports[efv_team_item(context, place) - first].size = outcome_at(r, place)->size;
    }
    EFV_TRY(efv_team_gather(context, result_of(r, first), bytes));
    EFV_TRY(efv_team_gather(context, reports, (end - first) * sizeof *reports));
    for (size_t item = first; item < end; item++) {
        EFV_SCOPE(context);
        outcome how = {(efv_status)reports[item - first].status, NULL, reports[item - first].size};
        if (how.size) {
            EFV_SCRATCH_ZEROED(context, how.text, how.size);
            if (efv_team_holds(context, item))
                memcpy(how.text, outcome_at(r, efv_team_place(context, item))->text, how.size);
            EFV_TRY(efv_team_gather(context, how.text, how.size));
        }
        EFV_TRY(deliver(context, r, item, &how));
    }
    return EFV_OK;
}

static efv_status run_map(efv_context *context, run *r) {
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
    EFV_SCRATCH_ZEROED(context, r->outcomes, r->ring_places);
    if (!map->table)
        EFV_SCRATCH(context, r->results, efv_product(round, map->result_size));
    if (!in_rounds)
        return efv_parallel_ordered(context, tasks, slots, produce_task, deliver_task, r);
    for (size_t first = 0; first < map->count; first += round)
        EFV_TRY(run_round(context, r, first, EFV_MIN(first + round, map->count)));
    return EFV_OK;
}

/* The size, up to `most`, that gives every thread the same number of batches. */
static size_t even_batch(size_t count, size_t most, size_t threads) {
    return count ? efv_divide_up(count, efv_round_up(efv_divide_up(count, most), threads)) : 1;
}

efv_status efv_map_run(efv_context *context, const efv_map *map) {
    EFV_SCOPE(context);
    run r = {.map = map,
             .first = map->resumed,
             .end = efv_team_share(context, map->count),
             .group = context->device && map->produce_group ? map->group : 1,
             .results = map->table,
             .caller = context,
             .throttle = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER}};
    /* A quarter of the memory feeds the threads, and large inputs may borrow a third. A lone item
     * keeps all the threads for its own loops. */
    const size_t threads = context->threads;
    if (map->count > 1 && threads > 1) {
        const size_t results = 3 * EFV_MAX(r.group, map->batch) * map->result_size;
        const size_t each = EFV_MAX(1, EFV_MIN(map->worker_bytes, SIZE_MAX - results) + results);
        context->threads = EFV_MAX(1, EFV_MIN(threads, efv_memory_budget(context) / 4 / each));
        r.throttle.allowance =
            efv_spare(efv_memory_budget(context) / 4 / context->threads, results);
        r.throttle.pool = efv_memory_budget(context) / 3;
    }
    if (map->finish && !(context->device && map->produce_group))
        r.group = even_batch(r.end - r.first, map->batch, context->threads);
    const efv_status status = run_map(context, &r);
    context->threads = threads;
    for (size_t place = 0; r.outcomes && place < r.ring_places; place++)
        clear(&r.outcomes[place]);
    pthread_cond_destroy(&r.throttle.changed);
    pthread_mutex_destroy(&r.throttle.lock);
    return status;
}
