/* Models and rows on which plain float32, or a careless estimate, gives a wrong answer. */
#include <math.h>
#include <string.h>

#include "cases.h"

/* One model for the float32 product and one for the integer products. */
static const recipe SHAPES[] = {{.rows = 150, .dimension = 5, .components = 6, .seed = 1},
                                {.rows = 100, .dimension = 70, .components = 90, .seed = 2}};

static problem shaped(efv_context *context, size_t shape, efv_lift_kind kind, efv_row_type type,
                      double spread) {
    recipe r = SHAPES[shape];
    r.kind = kind;
    r.type = type;
    r.spread = spread;
    return make_problem(context, r);
}

#define FOR_EACH_SHAPE(shape) for (size_t shape = 0; (shape) < EFV_COUNT(SHAPES); (shape)++)

/* Makes each odd component a slightly heavier twin of the one before, so that rows are shared and
 * posteriors show any error in the logits. */
static void make_twins(problem *p) {
    const size_t q = efv_lift_length(&p->logits.lift);
    for (size_t k = 1; k < p->logits.components; k += 2) {
        memcpy(p->eta + k * q, p->eta + (k - 1) * q, q * sizeof *p->eta);
        p->bias[k] = p->bias[k - 1] + 0.3;
    }
}

static void distant_tight_clusters_keep_their_posteriors(void **state) {
    efv_context *context = *state;
    const double spreads[] = {400, 1e4};
    FOR_EACH_SHAPE(shape) {
        for (size_t s = 0; s < EFV_COUNT(spreads); s++)
            for (efv_lift_kind kind = EFV_LIFT_LINEAR; kind <= EFV_LIFT_QUADRATIC; kind++) {
                problem p = shaped(context, shape, kind, EFV_ROWS_FLOAT, spreads[s]);
                make_twins(&p);
                check_problem(context, &p, spreads[s] > 1e3 ? 1e-5 : 3e-3);
            }
    }
}

static void distant_tight_clusters_keep_their_variances(void **state) {
    efv_context *context = *state;
    FOR_EACH_SHAPE(shape) {
        const problem p = shaped(context, shape, EFV_LIFT_QUADRATIC, EFV_ROWS_DOUBLE, 1e4);
        const size_t components = p.logits.components, dimension = p.rows.dimension;
        for (efv_assignment how = EFV_ASSIGN_HARD; how <= EFV_ASSIGN_ENCODE; how++) {
            const double *expected = reference_statistics(context, &p, how) + EFV_STATISTIC_S0;
            FOR_EACH_ISA(context) {
                const double *found = pass_statistics(context, &p, how) + EFV_STATISTIC_S0;
                for (size_t i = 0; i < components * dimension; i++) {
                    const size_t k = i / dimension, at = components + k * dimension + i;
                    const size_t square = at + dimension;
                    assert_close(found[k] * found[square] - found[at] * found[at],
                                 expected[k] * expected[square] - expected[at] * expected[at],
                                 1e-4);
                }
            }
        }
    }
}

static void one_fragile_component_sits_among_sound_ones(void **state) {
    efv_context *context = *state;
    FOR_EACH_SHAPE(shape) {
        problem p = shaped(context, shape, EFV_LIFT_QUADRATIC, EFV_ROWS_FLOAT, 2);
        /* Component 1 becomes very narrow in u_0, at 3, and a third of the rows move there. */
        const size_t dimension = p.rows.dimension;
        const double precision = 1e6;
        p.eta[2 * dimension] = 3 * precision;
        p.eta[3 * dimension] = -precision / 2;
        p.bias[1] -= 4.5 * precision + 2;
        for (size_t row = 0; row < p.rows.count; row += 3)
            set_value(&p, row, 0, (3 + 1e-5 * (double)row) / p.scale[0] + p.centre[0]);
        assert_true(reference_statistics(context, &p, EFV_ASSIGN_FIT)[EFV_STATISTIC_S0 + 1] > 1);
        check_problem(context, &p, 3e-5);
    }
}

/* As in a Dirichlet of high concentration, large terms nearly cancel between components. */
static void large_weights_on_logarithms_keep_their_posteriors(void **state) {
    efv_context *context = *state;
    FOR_EACH_SHAPE(shape) {
        const problem p = shaped(context, shape, EFV_LIFT_LOG, EFV_ROWS_FLOAT, 3);
        for (size_t i = 0; i < p.logits.components * p.rows.dimension; i++)
            p.eta[i] += 1e5;
        check_problem(context, &p, 1e-5);
    }
}

/* As for a Wishart on nearly singular matrices: T_0 and T_1 almost agree, and eta weighs their
 * difference heavily. Neither the biases nor the logits are large. */
static void terms_that_cancel_within_a_logit_are_noticed(void **state) {
    efv_context *context = *state;
    FOR_EACH_SHAPE(shape) {
        problem p = shaped(context, shape, EFV_LIFT_LINEAR, EFV_ROWS_DOUBLE, 3);
        const size_t components = p.logits.components, q = p.rows.dimension;
        for (size_t k = 0; k < components; k++) {
            p.eta[k * q + 1] *= 1e8;
            p.eta[k * q] = -p.eta[k * q + 1];
        }
        p.logits.lift.centre = p.logits.lift.scale = NULL;
        for (size_t row = 0; row < p.rows.count; row++) {
            set_value(&p, row, 0, 1 + fabs(efv_row_value(&p.rows, row, 0)));
            set_value(&p, row, 1,
                      efv_row_value(&p.rows, row, 0) + 1e-8 * efv_row_value(&p.rows, row, 1));
        }
        check_problem(context, &p, 1e-3);

        const size_t s1 = EFV_STATISTIC_S0 + components;
        const double *expected = reference_statistics(context, &p, EFV_ASSIGN_ENCODE) + s1;
        FOR_EACH_ISA(context) {
            const double *found = pass_statistics(context, &p, EFV_ASSIGN_ENCODE) + s1;
            for (size_t i = 0; i < components * q; i += q)
                assert_close(1e8 * (found[i + 1] - found[i]), 1e8 * (expected[i + 1] - expected[i]),
                             1e-3);
        }
    }
}

static void outliers_are_exact_and_disturb_no_other_row(void **state) {
    efv_context *context = *state;
    const double outliers[] = {1e3, -1e6, 1e14, 1e20, -3e38};
    FOR_EACH_SHAPE(shape) {
        for (efv_lift_kind kind = EFV_LIFT_LINEAR; kind <= EFV_LIFT_QUADRATIC; kind++)
            for (size_t i = 0; i < EFV_COUNT(outliers); i++) {
                EFV_SCOPE(context);
                problem p = shaped(context, shape, kind, EFV_ROWS_FLOAT, 4);
                /* Past this even doubles could not tell twins apart. */
                if (fabs(outliers[i]) < 1e4)
                    make_twins(&p);
                set_value(&p, 17, 3, outliers[i]);
                set_value(&p, p.rows.count - 1, 0, outliers[i]);
                check_problem(context, &p, fabs(outliers[i]) < 1e4 ? 5e-4 : 3e-5);
            }
    }
}

static void doubles_past_the_range_of_floats_give_finite_statistics(void **state) {
    efv_context *context = *state;
    FOR_EACH_SHAPE(shape) {
        for (efv_lift_kind kind = EFV_LIFT_LINEAR; kind <= EFV_LIFT_LOG; kind++) {
            problem p = shaped(context, shape, kind, EFV_ROWS_DOUBLE, 4);
            set_value(&p, 0, 1, 1e300);
            p.centre[2] = 0;
            for (size_t row = 0; row < p.rows.count; row++)
                set_value(&p, row, 2, row == 9 ? 1e-200 : 1);
            assert_true(isfinite(
                reference_statistics(context, &p, EFV_ASSIGN_FIT)[EFV_STATISTIC_EVIDENCE]));
            check_problem(context, &p, 1e-4);
        }
    }
}

static void offsets_and_units_cost_no_precision(void **state) {
    efv_context *context = *state;
    FOR_EACH_SHAPE(shape) {
        recipe r = SHAPES[shape];
        r.kind = EFV_LIFT_QUADRATIC;
        r.spread = 3;
        for (r.type = EFV_ROWS_FLOAT; r.type <= EFV_ROWS_DOUBLE; r.type++) {
            r.offset = r.type == EFV_ROWS_FLOAT ? 1e5 : 1e12;
            const problem p = make_problem(context, r);
            check_problem(context, &p, 3e-5);
        }

        /* A scale that is no float, on rows that are. */
        problem p = shaped(context, shape, EFV_LIFT_QUADRATIC, EFV_ROWS_FLOAT, 3);
        p.centre[1] *= 1e-40;
        p.scale[1] *= 1e40;
        for (size_t row = 0; row < p.rows.count; row++)
            set_value(&p, row, 1, efv_row_value(&p.rows, row, 1) * 1e-40);
        check_problem(context, &p, 3e-5);
    }
}

static void extreme_parameters_are_allowed(void **state) {
    efv_context *context = *state;
    FOR_EACH_SHAPE(shape) {
        for (efv_row_type type = EFV_ROWS_FLOAT; type <= EFV_ROWS_BITS; type++) {
            const problem p = shaped(context, shape, EFV_LIFT_LINEAR, type, 3);
            p.bias[0] = -INFINITY;
            memset(p.eta + p.rows.dimension, 0, p.rows.dimension * sizeof *p.eta);
            check_problem(context, &p, 3e-5);
            p.eta[2 * p.rows.dimension] = 1e50;
            check_problem(context, &p, 1e-9);
        }
    }
}

/* Equal entries all round the same way, so the estimates' errors add up and do not cancel. */
static void rows_of_equal_entries_are_screened_safely(void **state) {
    efv_context *context = *state;
    problem p = shaped(context, 1, EFV_LIFT_LINEAR, EFV_ROWS_FLOAT, 3);
    const size_t dimension = p.rows.dimension;
    for (size_t i = 0; i < p.logits.components * dimension; i++) {
        const size_t k = i / dimension;
        const double mean = 4.0 * (double)k - 180.1;
        p.eta[i] = mean;
        p.bias[k] = -0.5 * mean * mean * (double)dimension;
    }
    for (size_t i = 0; i < p.rows.count * dimension; i++) {
        const size_t row = i / dimension, d = i % dimension;
        const double between = 4.0 * (double)(row % 20) - 178.1 + 1e-4 * (double)(row + 1);
        set_value(&p, row, d, between / p.scale[d] + p.centre[d]);
    }
    check_problem(context, &p, 1e-5);
}

/* Rivals an odd multiple of 2e-3 apart: closer than the tables' rounding, but not float32's. */
static void close_rivals_on_bits_are_told_apart(void **state) {
    efv_context *context = *state;
    problem p = shaped(context, 1, EFV_LIFT_LINEAR, EFV_ROWS_BITS, 60);
    make_twins(&p);
    efv_random random = {5, 0};
    const size_t q = p.rows.dimension;
    for (size_t k = 1; k < p.logits.components; k += 2) {
        p.bias[k] = p.bias[k - 1] + 2e-3;
        for (size_t d = 0; d < q; d++) {
            const double change = 4e-3 * round(0.4 * random_normal(&random)) / p.scale[d];
            p.eta[k * q + d] += change;
            p.bias[k] += change * p.scale[d] * p.centre[d];
        }
    }
    check_problem(context, &p, 3e-4);
}

static void check_evidence_is_nan(efv_context *context, const problem *p, size_t bad_row) {
    double *evidence = test_memory(context, p->rows.count, sizeof *evidence);
    FOR_EACH_ISA(context) {
        for (efv_assignment how = EFV_ASSIGN_HARD; how <= EFV_ASSIGN_ENCODE; how++) {
            EFV_SCOPE(context);
            assert_true(isnan(pass_statistics(context, p, how)[EFV_STATISTIC_EVIDENCE]));
            EFV_OWNED(efv_pass) pass = NULL;
            assert_ok(context, efv_pass_new(context, &p->logits, &pass));
            assert_ok(context, efv_pass_assign(context, pass, how, &p->rows, NULL, NULL, evidence));
            for (size_t row = 0; row < p->rows.count; row++)
                assert_true(row == bad_row ? isnan(evidence[row]) : isfinite(evidence[row]));
        }
    }
}

static void a_lift_that_is_not_finite_makes_the_evidence_nan(void **state) {
    efv_context *context = *state;
    const double values[] = {NAN, INFINITY, -INFINITY, -5};
    FOR_EACH_SHAPE(shape) {
        for (efv_lift_kind kind = EFV_LIFT_LINEAR; kind <= EFV_LIFT_LOG; kind++)
            for (size_t i = 0; i < EFV_COUNT(values) - (kind != EFV_LIFT_LOG); i++) {
                EFV_SCOPE(context);
                problem p = shaped(context, shape, kind, (i + shape) % 2, 4);
                set_value(&p, 33 * i, p.rows.dimension - 1 - i, values[i]);
                check_evidence_is_nan(context, &p, 33 * i);
            }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(distant_tight_clusters_keep_their_posteriors),
        CONTEXT_TEST(distant_tight_clusters_keep_their_variances),
        CONTEXT_TEST(one_fragile_component_sits_among_sound_ones),
        CONTEXT_TEST(large_weights_on_logarithms_keep_their_posteriors),
        CONTEXT_TEST(terms_that_cancel_within_a_logit_are_noticed),
        CONTEXT_TEST(outliers_are_exact_and_disturb_no_other_row),
        CONTEXT_TEST(doubles_past_the_range_of_floats_give_finite_statistics),
        CONTEXT_TEST(offsets_and_units_cost_no_precision),
        CONTEXT_TEST(extreme_parameters_are_allowed),
        CONTEXT_TEST(rows_of_equal_entries_are_screened_safely),
        CONTEXT_TEST(close_rivals_on_bits_are_told_apart),
        CONTEXT_TEST(a_lift_that_is_not_finite_makes_the_evidence_nan),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
