/* Fast fidelity, against the reference. */
#include <math.h>
#include <string.h>

#include "cases.h"

static problem fast_problem(efv_context *context, recipe r) {
    problem p = make_problem(context, r);
    p.logits.fidelity = EFV_FIDELITY_FAST;
    return p;
}

static size_t length_of(const problem *p) {
    return efv_statistics_length(p->logits.components, efv_lift_length(&p->logits.lift));
}

static double *posteriors_of(efv_context *context, const problem *p) {
    double *posteriors = test_memory(context, p->rows.count * p->logits.components, sizeof(double));
    EFV_OWNED(efv_pass) pass = NULL;
    assert_ok(context, efv_pass_new(context, &p->logits, &pass));
    assert_ok(context,
              efv_pass_assign(context, pass, EFV_ASSIGN_ENCODE, &p->rows, posteriors, NULL, NULL));
    return posteriors;
}

/* The share of the posteriors' mass that lies elsewhere than in the reference. */
static double misplaced_mass(efv_context *context, const problem *p, const double *posteriors) {
    const size_t cells = p->rows.count * p->logits.components;
    const efv_pass_job job = {EFV_ASSIGN_ENCODE, p->rows, NULL,
                              .results.posteriors = test_memory(context, cells, sizeof(double))};
    assert_ok(context, efv_reference_pass(context, &p->logits, &job));
    double sum = 0;
    for (size_t i = 0; i < cells; i++)
        sum += fabs(posteriors[i] - job.results.posteriors[i]);
    return sum / 2 / (double)p->rows.count;
}

/* The posteriors are near the true ones, and the statistics are their sums. */
static void check_fast(efv_context *context, const problem *p, double evidence_tolerance) {
    const size_t components = p->logits.components, dimension = p->rows.dimension;
    const double rows = (double)p->rows.count;
    const double *expected = reference_statistics(context, p, EFV_ASSIGN_ENCODE);
    FOR_EACH_ISA(context) {
        EFV_SCOPE(context);
        const double *posteriors = posteriors_of(context, p);
        const double *found = pass_statistics(context, p, EFV_ASSIGN_ENCODE);
        assert_close(misplaced_mass(context, p, posteriors), 0, 0.1);
        assert_true(found[EFV_STATISTIC_COUNT] == rows);
        assert_close(found[EFV_STATISTIC_EVIDENCE] / rows, expected[EFV_STATISTIC_EVIDENCE] / rows,
                     evidence_tolerance);
        for (size_t k = 0; k < components && p->logits.lift.kind == EFV_LIFT_QUADRATIC; k++) {
            const double *s1 = found + EFV_STATISTIC_S0 + components + 2 * k * dimension;
            for (size_t d = 0; d < dimension; d++) {
                double sums[3] = {0};
                for (size_t row = 0; row < p->rows.count; row++) {
                    const double u = (efv_row_value(&p->rows, row, d) - p->centre[d]) * p->scale[d];
                    for (int power = 0; power < 3; power++)
                        sums[power] += posteriors[row * components + k] * (power == 0   ? 1
                                                                           : power == 1 ? u
                                                                                        : u * u);
                }
                assert_close(found[EFV_STATISTIC_S0 + k], sums[0], 1e-4);
                assert_close(s1[d], sums[1], 1e-4);
                assert_close(s1[dimension + d], sums[2], 1e-4);
            }
        }
    }
}

static void every_lift_and_type_is_near_at_awkward_sizes(void **state) {
    efv_context *context = *state;
    const size_t sizes[][3] = {{1, 1, 1},    {531, 3, 3},  {300, 8, 17}, {65, 9, 7},
                               {99, 17, 33}, {47, 45, 64}, {70, 66, 49}, {33, 131, 13}};
    uint64_t seed = 0;
    for (size_t s = 0; s < EFV_COUNT(sizes); s++)
        for (efv_lift_kind kind = EFV_LIFT_LINEAR; kind <= EFV_LIFT_LOG; kind++)
            for (efv_row_type type = EFV_ROWS_FLOAT; type <= EFV_ROWS_DOUBLE; type++, seed++) {
                EFV_SCOPE(context);
                const problem p =
                    fast_problem(context, (recipe){kind, type, sizes[s][0], sizes[s][1],
                                                   sizes[s][2], 5, 0, seed});
                check_fast(context, &p, 0.15);
            }
}

/* The tightest need wide entries, and at the last factor not even those would do. */
static void tight_components_are_taken_more_finely(void **state) {
    efv_context *context = *state;
    const size_t dimension = 20, components = 30, tight = 8;
    for (int exponent = 1; exponent <= 7; exponent += 2) {
        const double factor = pow(10, exponent);
        problem p = fast_problem(context, (recipe){EFV_LIFT_QUADRATIC, EFV_ROWS_DOUBLE, 200,
                                                   dimension, components, 5, 0, 1});
        efv_random random = {2, 0};
        for (size_t k = 0; k < tight; k++) {
            double *eta = p.eta + 2 * k * dimension;
            p.bias[k] = 0;
            for (size_t d = 0; d < dimension; d++) {
                const double mean = 0.5 + random_normal(&random) / sqrt(factor) / 2;
                eta[d] = mean * factor;
                eta[dimension + d] = -factor / 2;
                p.bias[k] += (log(factor) - mean * mean * factor) / 2;
                for (size_t row = k; row < p.rows.count; row += 2 * tight)
                    set_value(&p, row, d,
                              (mean + random_normal(&random) / sqrt(factor)) / p.scale[d] +
                                  p.centre[d]);
            }
        }
        check_fast(context, &p, 0.05);
    }
}

static void far_rows_stay_finite_and_others_are_reported(void **state) {
    efv_context *context = *state;
    problem p =
        fast_problem(context, (recipe){EFV_LIFT_QUADRATIC, EFV_ROWS_DOUBLE, 150, 11, 20, 5, 0, 3});
    for (size_t row = 0; row < 100; row++)
        set_value(&p, row, row % 11, pow(-1.5, (double)row) * (row % 10 == 9 ? 1e80 : 1));
    for (size_t d = 0; d < 11; d++)
        set_value(&p, 101, d, p.centre[d]);
    FOR_EACH_ISA(context) {
        const double *found = pass_statistics(context, &p, EFV_ASSIGN_ENCODE);
        double total = 0;
        for (size_t i = 0; i < length_of(&p); i++)
            assert_true(isfinite(found[i]));
        for (size_t k = 0; k < 20; k++)
            total += found[EFV_STATISTIC_S0 + k];
        assert_true(found[EFV_STATISTIC_COUNT] == 150);
        assert_close(total, 150, 1e-5);
        assert_close(misplaced_mass(context, &p, posteriors_of(context, &p)), 0, 0.15);
    }
    set_value(&p, 149, 10, NAN);
    FOR_EACH_ISA(context) {
        assert_true(isnan(pass_statistics(context, &p, EFV_ASSIGN_FIT)[EFV_STATISTIC_EVIDENCE]));
    }
}

static void threads_change_no_bit(void **state) {
    efv_context *context = *state;
    const problem p =
        fast_problem(context, (recipe){EFV_LIFT_QUADRATIC, EFV_ROWS_FLOAT, 70001, 3, 10, 4, 0, 1});
    context->threads = 1;
    const double *serial = pass_statistics(context, &p, EFV_ASSIGN_ENCODE);
    for (context->threads = 2; context->threads <= 5; context->threads += 3)
        assert_memory_equal(pass_statistics(context, &p, EFV_ASSIGN_ENCODE), serial,
                            length_of(&p) * sizeof *serial);
}

static void the_evidence_of_single_rows_stays_exact(void **state) {
    efv_context *context = *state;
    const problem p =
        fast_problem(context, (recipe){EFV_LIFT_QUADRATIC, EFV_ROWS_FLOAT, 50, 30, 60, 3, 0, 4});
    double found[50], expected[50];
    EFV_OWNED(efv_pass) pass = NULL;
    assert_ok(context, efv_pass_new(context, &p.logits, &pass));
    assert_ok(context,
              efv_pass_assign(context, pass, EFV_ASSIGN_ENCODE, &p.rows, NULL, NULL, found));
    const efv_pass_job job = {EFV_ASSIGN_ENCODE, p.rows, NULL, .results.evidence = expected};
    assert_ok(context, efv_reference_pass(context, &p.logits, &job));
    for (size_t row = 0; row < 50; row++)
        assert_close(found[row], expected[row], 3e-5);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(every_lift_and_type_is_near_at_awkward_sizes),
        CONTEXT_TEST(tight_components_are_taken_more_finely),
        CONTEXT_TEST(far_rows_stay_finite_and_others_are_reported),
        CONTEXT_TEST(threads_change_no_bit),
        CONTEXT_TEST(the_evidence_of_single_rows_stays_exact),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
