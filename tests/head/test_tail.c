#include <math.h>

#include "base/number.h"
#include "base/random.h"
#include "head/tail.h"
#include "support.h"

static void shares_are_ranks_with_ties_counted_as_higher(void **state) {
    (void)state;
    const float values[] = {1, 2, 2, 4};
    assert_close(efv_tail_share(values, 4, 0), 1, 0);
    assert_close(efv_tail_share(values, 4, 2), 3 / 5.0, 1e-12);
    assert_close(efv_tail_share(values, 4, 3), 1.5 / 5, 1e-12);
    assert_close(efv_tail_share(values, 4, 4), 1 / 5.0, 1e-12);
    assert_close(efv_tail_share(values, 4, INFINITY), 0, 0);
    assert_close(efv_tail_share(values, 4, NAN), 0, 0);
    assert_close(efv_tail_share(values + 1, 2, 2), 1, 0);
    assert_close(efv_tail_share(values + 1, 2, 2.5), 0, 0);
    assert_close(efv_tail_share(values, 1, 2), 0, 0);
}

/* The second rate lies beyond the highest of the values. */
static void new_values_fall_below_a_rate_about_that_often(void **state) {
    (void)state;
    enum { COUNT = 30, TRIALS = 40000 };
    const double rates[] = {0.1, 0.01};
    double below[EFV_COUNT(rates)] = {0};
    efv_random random = {1, 0};
    for (size_t trial = 0; trial < TRIALS; trial++) {
        float values[COUNT + 1];
        for (size_t i = 0; i <= COUNT; i++)
            values[i] = (float)-log(efv_random_uniform(&random));
        qsort(values, COUNT, sizeof *values, efv_compare_floats);
        for (size_t r = 0; r < EFV_COUNT(rates); r++)
            below[r] += efv_tail_share(values, COUNT, values[COUNT]) < rates[r];
    }
    assert_close(below[0] / TRIALS, rates[0], 0.01);
    assert_close(below[1] / TRIALS, rates[1], 0.005);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shares_are_ranks_with_ties_counted_as_higher),
        cmocka_unit_test(new_values_fall_below_a_rate_about_that_often)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
