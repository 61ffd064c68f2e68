#include <math.h>
#include <string.h>

#include "base/random.h"
#include "support.h"
#include "vectors/window.h"

enum { COUNT = 40, DIMENSION = 600, RESIDENT = 7, CAPACITY = 9, LOAD = 3 };

/* A narrow entry is within half a step, of which the block's largest entry has 127. */
static void check_record(efv_context *context, const efv_window *window, size_t vector) {
    EFV_SCOPE(context);
    const efv_subset *subset = window->subset;
    const efv_record_layout *layout = subset->layout;
    const efv_record *expected, *record = window->records[vector];
    assert_ok(context, efv_subset_record(context, subset, vector,
                                         test_memory(context, layout->size, 1), &expected));
    if (!window->widened || !efv_subset_must_read(subset, vector)) {
        assert_memory_equal(record, expected, layout->size);
        return;
    }
    double square = 0;
    for (size_t b = 0; b < layout->blocks; b++) {
        const int16_t *exact = efv_block_values(layout, expected, b);
        double peak = 0, worst = 0;
        for (size_t j = 0; j < efv_block_length(layout, b); j++) {
            const double value = (double)record->scales[b] * efv_block_values(layout, record, b)[j];
            peak = fmax(peak, fabs((double)expected->scales[b] * exact[j]));
            worst = fmax(worst, fabs(value - (double)expected->scales[b] * exact[j]));
            square += value * value / subset->unit / subset->unit;
        }
        assert_true(worst <= peak / 253);
    }
    assert_close(subset->squared_norms[vector] / square, 1, 1e-5);
}

static void check_random_loads(efv_context *context, const efv_subset *subset, bool narrow) {
    EFV_CLEANUP(efv_window_close) efv_window window = {0};
    efv_random random = {.key = 1};
    const size_t kept = COUNT - 1;
    assert_ok(context, efv_window_open(context, subset, CAPACITY, LOAD, narrow, &window));
    assert_ok(context, efv_window_load(context, &window, &kept, 1));
    efv_window_keep(&window, kept);
    for (size_t round = 0; round < 100; round++) {
        const size_t first = efv_random_below(&random, COUNT);
        const size_t listed[LOAD] = {first, (first + 7) % COUNT, (first + 19) % COUNT};
        assert_ok(context, efv_window_load(context, &window, listed, LOAD));
        efv_window_keep(&window, first);
        assert_non_null(window.held[kept]);
        for (size_t i = 0; i < LOAD; i++)
            check_record(context, &window, listed[i]);
    }
}

static bool should_narrow(efv_context *context, const efv_subset *subset, size_t capacity,
                          double allowed_error) {
    bool narrow;
    assert_ok(context,
              efv_window_should_narrow(context, subset, capacity, LOAD, allowed_error, &narrow));
    return narrow;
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
    assert_true(should_narrow(context, &all, CAPACITY, 1e-4));
    assert_false(should_narrow(context, &all, CAPACITY, 1e-5));
    assert_false(should_narrow(context, &all, COUNT - RESIDENT, 1));
    check_random_loads(context, &all, false);
    check_random_loads(context, &all, true);
    const efv_gains gains = {2, {0, 100, DIMENSION}, {2, 0.5f}};
    assert_ok(context, efv_subset_set_gains(context, &all, &gains));
    check_random_loads(context, &all, false);
    check_random_loads(context, &all, true);
    context->spill_prefix = "/no/such/folder";
    check_random_loads(context, &all, true);
    context->spill_prefix = NULL;
}

int main(void) {
    const struct CMUnitTest tests[] = {CONTEXT_TEST(a_window_holds_the_records_of_its_subset)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
