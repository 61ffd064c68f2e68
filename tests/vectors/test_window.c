#include <string.h>

#include "base/random.h"
#include "support.h"
#include "vectors/window.h"

enum { COUNT = 40, DIMENSION = 600, RESIDENT = 7, CAPACITY = 9, LOAD = 3 };

static void check_record(efv_context *context, const efv_window *window, size_t vector) {
    EFV_SCOPE(context);
    const size_t size = window->subset->layout->size;
    const efv_record *expected;
    assert_ok(context, efv_subset_record(context, window->subset, vector,
                                         test_memory(context, size, 1), &expected));
    assert_memory_equal(window->records[vector], expected, size);
}

static void check_random_loads(efv_context *context, const efv_subset *subset) {
    efv_window window;
    efv_random random = {.key = 1};
    const size_t kept = COUNT - 1;
    assert_ok(context, efv_window_open(context, subset, CAPACITY, LOAD, &window));
    assert_ok(context, efv_window_load(context, &window, &kept, 1));
    efv_window_keep(&window, kept);
    for (size_t round = 0; round < 100; round++) {
        const size_t first = efv_random_below(&random, COUNT);
        const size_t listed[LOAD] = {first, (first + 7) % COUNT, (first + 19) % COUNT};
        assert_ok(context, efv_window_load(context, &window, listed, LOAD));
        efv_window_keep(&window, first);
        for (size_t i = 0; i < LOAD; i++)
            assert_non_null(window.records[listed[i]]);
        assert_non_null(window.records[kept]);
        for (size_t i = 0; i < COUNT; i++)
            if (window.records[i])
                check_record(context, &window, i);
    }
}

static void a_window_holds_the_records_of_its_subset(void **state) {
    efv_context *context = *state;
    EFV_OWNED(efv_store) store = NULL;
    assert_ok(context, efv_store_new(context, DIMENSION, COUNT,
                                     RESIDENT * efv_record_layout_of(DIMENSION).size, &store));
    efv_random random = {.key = 2};
    for (size_t row = 0; row < COUNT; row++) {
        float vector[DIMENSION];
        for (size_t j = 0; j < DIMENSION; j++)
            vector[j] = (float)random_normal(&random);
        assert_ok(context, efv_store_put(context, store, row, vector));
    }
    efv_subset all;
    assert_ok(context, efv_subset_all(context, store, COUNT, &all));
    check_random_loads(context, &all);
    const efv_gains gains = {2, {0, 100, DIMENSION}, {2, 0.5f}};
    assert_ok(context, efv_subset_set_gains(context, &all, &gains));
    check_random_loads(context, &all);
}

int main(void) {
    const struct CMUnitTest tests[] = {CONTEXT_TEST(a_window_holds_the_records_of_its_subset)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
