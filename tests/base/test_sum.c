#include <math.h>

#include "base/sum.h"
#include "support.h"

enum { ROWS = 150001, LENGTH = 3 };

/* The first two sums are exact. The terms of the third vary so widely that their order shows. */
static efv_status add_rows(efv_context *worker, size_t first, size_t count, double *sums,
                           const void *failing_row) {
    for (size_t row = first; row < first + count; row++) {
        if (failing_row && row >= *(const size_t *)failing_row)
            return EFV_FAIL(worker, EFV_ERROR_INPUT, "row %zu.", row);
        sums[0] += 1;
        sums[1] += (double)row;
        sums[2] += ldexp(efv_random_uniform(&(efv_random){1, row}) - 0.5, (int)(row % 40));
    }
    return EFV_OK;
}

/* Both take a size of the rows, which sets how many make a chunk. */
static __typeof__(efv_sum_chunks) *const ways[] = {efv_sum_chunks, efv_sum_batches};

static void threads_and_memory_change_no_bit(void **state) {
    efv_context *context = *state;
    const size_t counts[] = {0, 1, 2049, ROWS}, sizes[] = {1, 1 << 16};
    for (size_t i = 0; i < 2 * EFV_COUNT(ways) * EFV_COUNT(counts); i++) {
        const size_t rows = counts[i / 4];
        double expected[LENGTH];
        for (size_t trial = 0; trial < 6; trial++) {
            double sums[LENGTH] = {5};
            context->threads = 1 + trial / 2 * 2;
            context->memory = trial % 2 ? 200 : SIZE_MAX;
            assert_ok(context,
                      ways[i % 2](context, rows, sizes[i / 2 % 2], add_rows, NULL, sums, LENGTH));
            assert_true(sums[0] == 5 + (double)rows);
            assert_true(sums[1] == (double)rows * ((double)rows - 1) / 2);
            for (size_t j = 0; trial == 0 && j < LENGTH; j++)
                expected[j] = sums[j];
            assert_memory_equal(sums, expected, sizeof sums);
        }
    }
}

static efv_status mark_rows(efv_context *worker, size_t first, size_t count, double *sums,
                            const void *marks) {
    (void)worker, (void)sums;
    for (size_t row = first; row < first + count; row++)
        (*(uint8_t *const *)marks)[row]++;
    return EFV_OK;
}

static void without_sums_each_row_is_visited_once(void **state) {
    efv_context *context = *state;
    context->threads = 3;
    for (size_t i = 0; i < EFV_COUNT(ways); i++) {
        uint8_t *marks = test_memory(context, ROWS, 1);
        assert_ok(context, ways[i](context, ROWS, 500, mark_rows, &marks, NULL, 0));
        for (size_t row = 0; row < ROWS; row++)
            assert_int_equal(marks[row], 1);
    }
}

static void the_first_failure_is_reported(void **state) {
    efv_context *context = *state;
    context->threads = 4;
    for (size_t i = 0; i < EFV_COUNT(ways); i++)
        assert_fails(
            context,
            ways[i](context, ROWS, 1 << 16, add_rows, &(size_t){9999}, (double[LENGTH]){0}, LENGTH),
            EFV_ERROR_INPUT, "row 9999.");
}

int main(void) {
    const struct CMUnitTest tests[] = {CONTEXT_TEST(threads_and_memory_change_no_bit),
                                       CONTEXT_TEST(without_sums_each_row_is_visited_once),
                                       CONTEXT_TEST(the_first_failure_is_reported)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
