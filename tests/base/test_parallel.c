#include "base/parallel.h"
#include "support.h"

enum { COUNT = 1000, SLOTS = 5 };

typedef struct job {
    size_t slots[SLOTS], next, failing_from;
    bool in_order;
} job;

static efv_status square(efv_context *worker, size_t index, void *argument) {
    job *j = argument;
    if (index >= j->failing_from)
        return EFV_FAIL(worker, EFV_ERROR_INPUT, "task %zu.", index);
    j->slots[index % SLOTS] = index * index;
    return EFV_OK;
}

static efv_status collect(efv_context *context, size_t index, void *argument) {
    job *j = argument;
    j->in_order &=
        !context->parent && index == j->next++ && j->slots[index % SLOTS] == index * index;
    return EFV_OK;
}

static void commits_come_in_order_on_the_caller(void **state) {
    efv_context *context = *state;
    for (context->threads = 1; context->threads <= 7; context->threads += 2) {
        job j = {.failing_from = COUNT, .in_order = true};
        assert_ok(context, efv_parallel_ordered(context, COUNT, SLOTS, square, collect, &j));
        assert_true(j.in_order);
        assert_int_equal(j.next, COUNT);
    }
}

static void the_first_failure_is_reported(void **state) {
    efv_context *context = *state;
    context->threads = 4;
    job j = {.failing_from = 321};
    assert_fails(context, efv_parallel_ordered(context, COUNT, SLOTS, square, collect, &j),
                 EFV_ERROR_INPUT, "task 321.");
}

static void cancelling_stops_a_loop(void **state) {
    efv_context *context = *state;
    job j = {.failing_from = COUNT};
    efv_context_cancel(context, true);
    assert_fails(context, efv_parallel_for(context, COUNT, square, &j), EFV_ERROR_CANCELLED,
                 "cancelled");
}

int main(void) {
    const struct CMUnitTest tests[] = {CONTEXT_TEST(commits_come_in_order_on_the_caller),
                                       CONTEXT_TEST(the_first_failure_is_reported),
                                       CONTEXT_TEST(cancelling_stops_a_loop)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
