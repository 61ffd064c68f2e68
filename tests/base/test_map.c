#include <sched.h>
#include <stdio.h>
#include <string.h>

#include "base/map.h"
#include "base/team.h"
#include "fake_team.h"

enum { COUNT = 900, GROUP = 5, LOG_SIZE = 64 * COUNT };

/* An item's result is its square. Every 7th gives two notices, and every 11th is a bad input. */
static bool warns(size_t item) { return item % 7 == 3; }
static bool is_bad(size_t item) { return item % 11 == 5; }

typedef struct job {
    char log[LOG_SIZE]; /* of all that the caller's thread hears */
    size_t length;
    atomic_size_t alone, grouped, on_workers;
    size_t table[COUNT];
} job;

static void note(job *j, const char *event, size_t number) {
    j->length +=
        (size_t)snprintf(j->log + j->length, LOG_SIZE - j->length, "%s %zu;", event, number);
}

static void hear(void *user, const char *text) { note(user, text, 0); }

static efv_status square(efv_context *worker, size_t item, void *result) {
    for (size_t i = 0; warns(item) && i < 2; i++)
        efv_notice(worker, "notice %zu of %zu", i, item);
    if (is_bad(item))
        return EFV_FAIL(worker, EFV_ERROR_INPUT, "bad %zu", item);
    if (result)
        *(size_t *)result = item * item;
    return efv_team_holds(worker, item) ? EFV_OK : EFV_ERROR_USAGE;
}

static efv_status produce(efv_context *worker, size_t item, void *result, void *argument) {
    job *j = argument;
    j->alone++;
    j->on_workers += worker->parent != NULL;
    return square(worker, item, result);
}

static efv_status produce_nothing(efv_context *worker, size_t item, void *result, void *argument) {
    (void)result;
    return produce(worker, item, NULL, argument);
}

static efv_status produce_group(efv_context *worker, size_t count, const size_t *items,
                                void *const *results, void *argument) {
    for (size_t i = 0; i < count; i++)
        EFV_TRY(square(worker, items[i], results[i]));
    ((job *)argument)->grouped += count;
    return EFV_OK;
}

static efv_status consume(efv_context *context, size_t item, const void *result, void *argument) {
    note(argument, "result", *(const size_t *)result - item * item + item);
    return context->parent ? EFV_ERROR_USAGE : EFV_OK;
}

static efv_status consume_nothing(efv_context *context, size_t item, const void *result,
                                  void *argument) {
    (void)context, (void)result;
    note(argument, "result", item);
    return EFV_OK;
}

static efv_status recover(efv_context *context, size_t item, efv_status status, void *argument) {
    note(argument, context->message, item);
    return status == EFV_ERROR_INPUT ? EFV_OK : status;
}

static const efv_map squares = {.count = COUNT,
                                .result_size = sizeof(size_t),
                                .produce = produce,
                                .produce_group = produce_group,
                                .group = GROUP,
                                .consume = consume,
                                .recover = recover};

static efv_status run(efv_context *context, efv_map map, job *j) {
    *j = (job){0};
    map.job = j;
    context->observer = (efv_observer){.notice = hear, .user = j};
    return efv_map_run(context, &map);
}

static void assert_heard(const job *j, size_t first, size_t step, size_t end) {
    static job expected;
    expected = (job){0};
    for (size_t item = first; item < end; item += step) {
        char text[64];
        for (size_t i = 0; warns(item) && i < 2; i++) {
            snprintf(text, sizeof text, "notice %zu of %zu", i, item);
            hear(&expected, text);
        }
        snprintf(text, sizeof text, "bad %zu", item);
        note(&expected, is_bad(item) ? text : "result", item);
    }
    assert_string_equal(j->log, expected.log);
}

static job jobs[MOST_RANKS];

static void results_notices_and_failures_come_in_order(void **state) {
    efv_context *context = *state;
    efv_map map = squares;
    for (context->threads = 1; context->threads <= 7; context->threads += 3)
        for (map.count = 0; map.count <= COUNT; map.count = 3 * map.count + 1) {
            assert_ok(context, run(context, map, jobs));
            assert_heard(jobs, 0, 1, map.count);
            assert_int_equal(jobs->alone, map.count);
        }
}

static void a_table_keeps_every_result(void **state) {
    efv_context *context = *state;
    efv_map map = squares;
    map.table = jobs->table;
    context->threads = 3;
    assert_ok(context, run(context, map, jobs));
    for (size_t item = 0; item < COUNT; item++)
        assert_int_equal(jobs->table[item], is_bad(item) ? 0 : item * item);
}

static void without_recovery_the_first_bad_input_ends_the_map(void **state) {
    efv_context *context = *state;
    efv_map map = squares;
    map.recover = NULL;
    context->threads = 4;
    assert_fails(context, run(context, map, jobs), EFV_ERROR_INPUT, "bad 5");
    assert_heard(jobs, 0, 1, 5);
}

static efv_status run_out_of_memory(efv_context *worker, size_t item, void *result,
                                    void *argument) {
    return item == 40 ? EFV_FAIL(worker, EFV_ERROR_MEMORY, "no room")
                      : produce(worker, item, result, argument);
}

static void other_failures_cannot_be_recovered_from(void **state) {
    efv_context *context = *state;
    efv_map map = squares;
    map.produce = run_out_of_memory;
    assert_fails(context, run(context, map, jobs), EFV_ERROR_MEMORY, "no room");
}

static void memory_limits_the_threads(void **state) {
    efv_context *context = *state;
    efv_map map = squares;
    context->threads = 4;
    context->memory = 100 << 20;
    const size_t needs[] = {1 << 20, 20 << 20, SIZE_MAX};
    for (size_t i = 0; i < EFV_COUNT(needs); i++) {
        map.worker_bytes = needs[i];
        assert_ok(context, run(context, map, jobs));
        assert_int_equal(jobs->on_workers, i ? 0 : COUNT);
        assert_int_equal(context->threads, 4);
    }
}

enum { BUDGET = 12 << 20, POOL = BUDGET / 3, ALLOWANCES = BUDGET / 4 };

/* Each item takes `steps` blocks of `size`, one after the other. */
typedef struct appetite {
    size_t size, steps;
    bool scratch;
    atomic_size_t held, peak;
} appetite;

static efv_status take_memory(efv_context *worker, size_t item, void *result, void *argument) {
    (void)result;
    appetite *a = argument;
    EFV_FREED void *own = NULL;
    for (size_t step = 0; step < a->steps; step++) {
        if (!(a->scratch ? efv_scratch(worker, a->size, false)
                         : (own = efv_allocate(worker, a->size, false))))
            return EFV_ERROR_MEMORY;
        const size_t held = atomic_fetch_add(&a->held, a->size) + a->size;
        for (size_t peak = a->peak;
             peak < held && !atomic_compare_exchange_weak(&a->peak, &peak, held);)
            continue;
        sched_yield();
    }
    a->held -= a->steps * a->size;
    return is_bad(item) ? EFV_FAIL(worker, EFV_ERROR_INPUT, "bad") : EFV_OK;
}

static efv_status carry_on(efv_context *context, size_t item, efv_status status, void *argument) {
    (void)context, (void)item, (void)status, (void)argument;
    return EFV_OK;
}

static void large_items_wait_for_each_other_and_leave_nothing_idle(void **state) {
    efv_context *context = *state;
    context->threads = 6;
    context->memory = BUDGET;
    appetite kinds[] = {{.size = 7 << 20, .steps = 1, .scratch = true},
                        {.size = 7 << 20, .steps = 1},
                        {.size = 2 << 20, .steps = 1, .scratch = true},
                        {.size = 1 << 20, .steps = 9, .scratch = true}};
    for (appetite *a = kinds; a < kinds + EFV_COUNT(kinds); a++) {
        const efv_map map = {.count = 60, .produce = take_memory, .recover = carry_on, .job = a};
        assert_ok(context, efv_map_run(context, &map));
        const size_t need = a->steps * a->size;
        assert_in_range(a->peak, need, a->steps > 1 ? need + POOL + ALLOWANCES : POOL + ALLOWANCES);
        size_t idle = 0;
        for (size_t i = 0; i < context->worker_count; i++)
            idle += efv_scratch_shrink(&context->workers[i], SIZE_MAX);
        assert_in_range(idle, 0, ALLOWANCES);
    }
}

static void a_device_takes_groups_and_changes_nothing_that_is_heard(void **state) {
    efv_context *context = *state;
    context->device = 1;
    for (context->threads = 1; context->threads <= 4; context->threads += 3) {
        assert_ok(context, run(context, squares, jobs));
        assert_heard(jobs, 0, 1, COUNT);
        assert_true(jobs->grouped >= COUNT / 10);
    }
}

/* Only the last rank has a device. */
static efv_status run_rank(efv_context *context, void *map) {
    context->device = context->team.rank == 2;
    return run(context, *(const efv_map *)map, &jobs[context->team.rank]);
}

static void every_rank_hears_of_every_item(void **state) {
    (void)state;
    efv_map map = squares;
    for (size_t size = 2; size <= MOST_RANKS; size++)
        for (map.count = 1; map.count <= COUNT; map.count += COUNT - 1) {
            fake_team team = {size, run_rank, .user = &map};
            run_team(&team);
            for (size_t rank = 0; rank < size; rank++) {
                assert_ok(team.ranks[rank].context, team.ranks[rank].status);
                assert_heard(&jobs[rank], 0, 1, map.count);
            }
            disband(&team);
        }
}

static void without_results_a_rank_hears_of_its_own_items_after_the_resumed(void **state) {
    (void)state;
    efv_map map = {.count = COUNT,
                   .resumed = 17,
                   .produce = produce_nothing,
                   .consume = consume_nothing,
                   .recover = recover};
    for (size_t size = 1; size <= MOST_RANKS; size++) {
        fake_team team = {size, run_rank, .user = &map};
        run_team(&team);
        for (size_t rank = 0; rank < size; rank++) {
            assert_ok(team.ranks[rank].context, team.ranks[rank].status);
            assert_heard(&jobs[rank], map.resumed * size + rank, size, COUNT);
        }
        disband(&team);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(results_notices_and_failures_come_in_order),
        CONTEXT_TEST(a_table_keeps_every_result),
        CONTEXT_TEST(without_recovery_the_first_bad_input_ends_the_map),
        CONTEXT_TEST(other_failures_cannot_be_recovered_from),
        CONTEXT_TEST(memory_limits_the_threads),
        CONTEXT_TEST(large_items_wait_for_each_other_and_leave_nothing_idle),
        CONTEXT_TEST(a_device_takes_groups_and_changes_nothing_that_is_heard),
        CONTEXT_TEST(every_rank_hears_of_every_item),
        CONTEXT_TEST(without_results_a_rank_hears_of_its_own_items_after_the_resumed)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
