#include <math.h>
#include <string.h>

#include "cases.h"

static void the_reference_matches_a_worked_example(void **state) {
    efv_context *context = *state;
    /* u = 2 and T = (2, 4), so the logits are 2 - 2 = 0 and log 3. */
    const double x = 5, centre = 1, scale = 0.5, eta[] = {1, -0.5, 0, 0}, bias[] = {0, log(3)};
    const problem p = {.logits = {{EFV_LIFT_QUADRATIC, 1, &centre, &scale, false},
                                  2,
                                  eta,
                                  bias,
                                  EFV_FIDELITY_EXACT},
                       .rows = efv_rows_packed(&x, EFV_ROWS_DOUBLE, 1, 1)};
    const double soft[] = {1, log(4), 0.25, 0.75, 0.5, 1, 1.5, 3};
    const double hard[] = {1, log(3), 0, 1, 0, 0, 2, 4};
    for (size_t i = 0; i < EFV_COUNT(soft); i++) {
        assert_close(reference_statistics(context, &p, EFV_ASSIGN_FIT)[i], soft[i], 1e-15);
        assert_close(reference_statistics(context, &p, EFV_ASSIGN_HARD)[i], hard[i], 1e-15);
    }
}

static void every_lift_and_type_matches_at_awkward_sizes(void **state) {
    efv_context *context = *state;
    /* Rows, dimension and components; the last four take the integer routes. */
    const size_t sizes[][3] = {{1, 1, 1},      {131, 3, 3},  {300, 8, 17},  {65, 9, 7},
                               {257, 17, 33},  {47, 45, 64}, {15, 131, 49}, {83, 256, 50},
                               {270, 100, 67}, {50, 41, 151}};
    uint64_t seed = 0;
    for (size_t s = 0; s < EFV_COUNT(sizes); s++)
        for (efv_lift_kind kind = EFV_LIFT_LINEAR; kind <= EFV_LIFT_LOG; kind++)
            for (efv_row_type type = EFV_ROWS_FLOAT; type <= EFV_ROWS_BITS; type++, seed++) {
                EFV_SCOPE(context);
                const problem p =
                    make_problem(context, (recipe){kind, type, sizes[s][0], sizes[s][1],
                                                   sizes[s][2], seed % 4 < 2 ? 1 : 5, 0, seed});
                check_problem(context, &p, 3e-5);
            }
}

static void random_shapes_match(void **state) {
    efv_context *context = *state;
    efv_random random = {7, 0};
    for (uint64_t seed = 100; seed < 140; seed++) {
        EFV_SCOPE(context);
        recipe r = {.kind = seed % 3, .type = seed / 3 % 3, .seed = seed};
        r.rows = 1 + efv_random_below(&random, 100);
        r.dimension = 1 + efv_random_below(&random, 140);
        r.components = 1 + efv_random_below(&random, 100);
        r.spread = 8 * efv_random_uniform(&random);
        const problem p = make_problem(context, r);
        check_problem(context, &p, 5e-5);
    }
}

static void threads_change_no_bit(void **state) {
    efv_context *context = *state;
    const problem p =
        make_problem(context, (recipe){EFV_LIFT_QUADRATIC, EFV_ROWS_FLOAT, 70001, 3, 10, 4, 0, 1});
    const size_t length = efv_statistics_length(10, 6);
    for (efv_assignment assignment = EFV_ASSIGN_HARD; assignment <= EFV_ASSIGN_FIT; assignment++) {
        context->threads = 1;
        const double *serial = pass_statistics(context, &p, assignment);
        const double *expected = reference_statistics(context, &p, assignment);
        for (size_t i = 0; i < length; i++)
            assert_close(serial[i] / 7e3, expected[i] / 7e3, 2e-3);
        for (context->threads = 2; context->threads <= 5; context->threads += 3)
            assert_memory_equal(pass_statistics(context, &p, assignment), serial,
                                length * sizeof *serial);
    }
}

static void rows_keep_their_place_across_chunks(void **state) {
    efv_context *context = *state;
    context->threads = 3;
    const problem p =
        make_problem(context, (recipe){EFV_LIFT_LINEAR, EFV_ROWS_DOUBLE, 33001, 2, 2, 4, 0, 2});
    check_problem(context, &p, 1e-5);
}

/* Nine components have a tenth of a few rows, and 1.4e-6 of the rest, which is under their grain.
 */
static void thinning_has_no_bias(void **state) {
    efv_context *context = *state;
    const size_t rows = 30000, components = 40, present = 10;
    const problem p = make_problem(
        context, (recipe){EFV_LIFT_LINEAR, EFV_ROWS_FLOAT, rows, 40, components, 0, 0, 5});
    memset(p.eta, 0, components * 40 * sizeof *p.eta);
    for (size_t k = 0; k < components; k++) /* a dense block would not be thinned */
        p.bias[k] = k < present ? 0 : -100;
    p.eta[0] = 1;
    problem faint = p;
    for (size_t row = 0; row < rows; row++)
        set_value(&faint, row, 0, p.centre[0] + (row % 256 ? 13.5 : 0) / p.scale[0]);
    const double *expected = reference_statistics(context, &faint, EFV_ASSIGN_ENCODE);
    FOR_EACH_ISA(context) {
        const double *found = pass_statistics(context, &faint, EFV_ASSIGN_ENCODE);
        /* Dropping the faint posteriors would lose 0.04. */
        for (size_t k = 1; k < present; k++)
            assert_close(found[EFV_STATISTIC_S0 + k] - expected[EFV_STATISTIC_S0 + k], 0, 1e-3);
    }
}

/* The largest relative error of a component's residuals, S1 - S0 E[T]. */
static double worst_residual_error(const problem *p, const double *found, const double *expected) {
    const size_t components = p->logits.components, dimension = p->rows.dimension;
    double worst = 0;
    for (size_t k = 0; k < components; k++) {
        const size_t s0 = EFV_STATISTIC_S0 + k, s1 = s0 - k + components + 2 * k * dimension;
        const double *eta = p->eta + 2 * k * dimension;
        double errors = 0, squares = 0;
        for (size_t j = 0; j < 2 * dimension; j++) {
            const size_t d = j < dimension ? j : j - dimension;
            const double variance = -0.5 / eta[dimension + d];
            const double mean = eta[d] * variance;
            const double moment = j < dimension ? mean : mean * mean + variance;
            const double residual = expected[s1 + j] - expected[s0] * moment;
            errors += pow(found[s1 + j] - found[s0] * moment - residual, 2);
            squares += residual * residual;
        }
        worst = fmax(worst, sqrt(errors / squares));
    }
    return worst;
}

/* Such sums are taken in int16, unless an outlier would make its steps too coarse. */
static void dense_posteriors_of_long_rows_match(void **state) {
    efv_context *context = *state;
    enum { SMOOTH, TWO_VALUES, OUTLIER, KINDS };
    const size_t rows = 601, dimension = 203;
    for (int kind = SMOOTH; kind < KINDS; kind++) {
        EFV_SCOPE(context);
        problem p = make_problem(
            context, (recipe){EFV_LIFT_QUADRATIC, EFV_ROWS_FLOAT, rows, dimension, 29, 1, 0, 6});
        for (size_t row = 0; row < rows; row++)
            for (size_t d = 0; d < dimension; d++) {
                const double u = (efv_row_value(&p.rows, row, d) - p.centre[d]) * p.scale[d];
                const double changed = kind == TWO_VALUES              ? copysign(1, u)
                                       : kind == OUTLIER && row == 300 ? 100 * u
                                                                       : u;
                set_value(&p, row, d, changed / p.scale[d] + p.centre[d]);
            }
        const double *expected = reference_statistics(context, &p, EFV_ASSIGN_ENCODE);
        FOR_EACH_ISA(context) {
            const double *found = pass_statistics(context, &p, EFV_ASSIGN_ENCODE);
            assert_close(worst_residual_error(&p, found, expected), 0, 1e-3);
        }
    }
}

static void statistics_are_added_to(void **state) {
    efv_context *context = *state;
    const problem p =
        make_problem(context, (recipe){EFV_LIFT_LOG, EFV_ROWS_FLOAT, 40, 5, 3, 2, 0, 3});
    const double *once = pass_statistics(context, &p, EFV_ASSIGN_FIT);
    double *twice = pass_statistics(context, &p, EFV_ASSIGN_FIT);
    const efv_rows none = efv_rows_slice(&p.rows, 0, 0);
    EFV_OWNED(efv_pass) pass = NULL;
    assert_ok(context, efv_pass_new(context, &p.logits, &pass));
    assert_ok(context, efv_pass_accumulate(context, pass, EFV_ASSIGN_FIT, &none, twice));
    assert_ok(context, efv_pass_accumulate(context, pass, EFV_ASSIGN_FIT, &p.rows, twice));
    for (size_t i = 0; i < efv_statistics_length(3, 5); i++)
        assert_close(twice[i], 2 * once[i], 1e-14);

    efv_context_cancel(context, true);
    assert_fails(context, efv_pass_accumulate(context, pass, EFV_ASSIGN_FIT, &p.rows, twice),
                 EFV_ERROR_CANCELLED, "cancelled");
}

static void the_first_component_wins_a_tie(void **state) {
    efv_context *context = *state;
    for (size_t components = 4; components <= 100; components += 96) {
        const size_t half = components / 2;
        const problem p = make_problem(
            context, (recipe){EFV_LIFT_LINEAR, EFV_ROWS_FLOAT, 90, 64, components, 5, 0, 4});
        memcpy(p.eta + half * 64, p.eta, half * 64 * sizeof *p.eta);
        memcpy(p.bias + half, p.bias, half * sizeof *p.bias);
        check_problem(context, &p, 3e-5);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(the_reference_matches_a_worked_example),
        CONTEXT_TEST(every_lift_and_type_matches_at_awkward_sizes),
        CONTEXT_TEST(random_shapes_match),
        CONTEXT_TEST(threads_change_no_bit),
        CONTEXT_TEST(rows_keep_their_place_across_chunks),
        CONTEXT_TEST(thinning_has_no_bias),
        CONTEXT_TEST(dense_posteriors_of_long_rows_match),
        CONTEXT_TEST(statistics_are_added_to),
        CONTEXT_TEST(the_first_component_wins_a_tie),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
