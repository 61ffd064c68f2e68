/* Rows and arrays that come from outside. */
#include "fixtures.h"

static void refuse_rows(efv_context *context, size_t family, const efv_rows *rows,
                        const char *words) {
    FOR_EACH_ISA(context) {
        for (efv_row_type type = EFV_ROWS_FLOAT; type <= EFV_ROWS_DOUBLE; type++) {
            EFV_SCOPE(context);
            efv_rows copy = converted(context, rows, type);
            assert_fails(context,
                         efv_validate_rows(context, efv_family_at(family), &copy, 1000, &copy),
                         EFV_ERROR_INPUT, words);
        }
    }
}

static void a_value_that_is_not_finite_is_named(void **state) {
    efv_context *context = *state;
    FOR_EACH_FAMILY(family) {
        EFV_OWNED(efv_mixture) mixture = random_mixture(context, family, 2, 19, 1, 1);
        const efv_rows rows = draw_rows(context, mixture, 211, 2, NULL);
        *cell(&rows, 210, 18) = NAN;
        refuse_rows(context, family, &rows, "row 1210 holds NaN");
        *cell(&rows, 37, 1) = INFINITY;
        refuse_rows(context, family, &rows, "row 1037 holds infinity");
        *cell(&rows, 0, 0) = -INFINITY;
        refuse_rows(context, family, &rows, "row 1000 holds -infinity");
    }
}

static void the_pass_names_what_lazy_validation_lets_by(void **state) {
    efv_context *context = *state;
    EFV_OWNED(efv_mixture) mixture = random_mixture(context, GAUSSIAN, 2, 3, 1, 1);
    efv_rows rows = draw_rows(context, mixture, 100, 2, NULL);
    *cell(&rows, 71, 2) = NAN;
    assert_fails(context, efv_validate_lazily(context, efv_family_at(POISSON), &rows, &rows),
                 EFV_ERROR_INPUT, "row 0");
    assert_ok(context, efv_validate_lazily(context, efv_family_at(GAUSSIAN), &rows, &rows));
    double statistics[16] = {0};
    int32_t best[100];
    assert_fails(context,
                 efv_mixture_accumulate(context, mixture, EFV_ASSIGN_FIT, &rows, statistics),
                 EFV_ERROR_INPUT, "row 71 holds NaN in column 2");
    assert_fails(context, efv_mixture_assign(context, mixture, &rows, NULL, best, NULL),
                 EFV_ERROR_INPUT, "row 71 holds NaN in column 2");
    rows.dimension = 2;
    assert_fails(context, efv_mixture_assign(context, mixture, &rows, NULL, best, NULL),
                 EFV_ERROR_INPUT, "2 entries each, but the mixture was made for 3");
}

static void a_wrong_family_is_told_the_right_one(void **state) {
    efv_context *context = *state;
    static const struct {
        size_t family;
        double values[6];
        const char *fault, *remedy;
    } cases[] = {
        {BERNOULLI, {0, 1, 1, 0, 7, 1}, "row 1001 holds 7 in column 1", "poisson family would"},
        {BERNOULLI, {1, 0, 0, .5, .5, 0}, "holds 0.5 in column 0", "dirichlet family would"},
        {POISSON, {3, 1, 1, 0, 2.5, 1}, "holds 2.5", "exponential family would"},
        {EXPONENTIAL, {3, 1, -2, 0, 2, 1}, "row 1000 holds -2", "gaussian family would"},
        {DIRICHLET, {1, 0, 0, 1.5, -.5, 0}, "row 1001 holds -0.5", "gaussian family would"},
        {DIRICHLET, {1, 0, 0, 20, 30, 0}, "row 1001 sums to 50", "divide each row by its sum"},
        {DIRICHLET, {1, 0, 0, 0, 0, 0}, "row 1001 sums to 0", "bernoulli family would"},
        {WISHART, {1, 0, 1, 1, 0, 1}, "needs symmetric matrices", "gaussian"}};
    for (size_t i = 0; i < EFV_COUNT(cases); i++) {
        const efv_rows rows = efv_rows_packed(cases[i].values, EFV_ROWS_DOUBLE, 2, 3);
        refuse_rows(context, cases[i].family, &rows, cases[i].fault);
        refuse_rows(context, cases[i].family, &rows, cases[i].remedy);
    }
}

static void matrices_may_be_singular_but_not_indefinite(void **state) {
    efv_context *context = *state;
    double values[][3] = {{1, 2, 4}, {0, 0, 0}, {0, 0, 5}, {1e-24, 1, 1e24}, {1, 1.0004, 1}};
    efv_rows rows = efv_rows_packed(values, EFV_ROWS_DOUBLE, EFV_COUNT(values), 3);
    rows.side = 2;
    FOR_EACH_ISA(context) { assert_ptr_equal(validated(context, WISHART, &rows).data, values); }
    values[4][1] = 1.01;
    refuse_rows(context, WISHART, &rows, "row 1004 has a negative eigenvalue");
    values[2][0] = -1;
    refuse_rows(context, WISHART, &rows, "row 1002 has -1 on its diagonal");
}

static void clean_rows_are_not_copied_and_bits_are_packed(void **state) {
    efv_context *context = *state;
    FOR_EACH_FAMILY(family) {
        EFV_OWNED(efv_mixture)
        mixture = random_mixture(context, family, 2, family == WISHART ? 9 : 301, 1, 1);
        const efv_rows drawn = draw_rows(context, mixture, 37, 2, NULL);
        const efv_rows rows = converted(context, &drawn, EFV_ROWS_FLOAT);
        FOR_EACH_ISA(context) {
            const efv_rows result = validated(context, family, &rows);
            assert_true(family == BERNOULLI ? result.type == EFV_ROWS_BITS
                                            : result.data == rows.data);
            const efv_rows values = converted(context, &result, EFV_ROWS_FLOAT);
            assert_memory_equal(values.data, rows.data, rows.count * rows.stride);
        }
    }
}

static void rounded_proportions_are_renormalised(void **state) {
    efv_context *context = *state;
    const double values[] = {0.333, 0.333, 0.333, 0.25, 0.25, 0.5};
    const efv_rows rows = efv_rows_packed(values, EFV_ROWS_DOUBLE, 2, 3);
    const efv_rows corrected = validated(context, DIRICHLET, &rows);
    assert_close(*cell(&corrected, 0, 1), 1.0 / 3, 1e-15);
    assert_memory_equal(cell(&corrected, 1, 0), values + 3, sizeof(double[3]));
}

static void an_imported_mixture_smooths_only_rows_with_zeros(void **state) {
    efv_context *context = *state;
    const efv_named_array arrays[] = {named("weights", (double[]){1}, 1, 0, 0),
                                      named("alpha", (double[]){2, 1}, 1, 2, 0)};
    const efv_mixture_settings settings = default_settings(DIRICHLET, 0);
    EFV_OWNED(efv_mixture) mixture = NULL;
    assert_ok(context, efv_mixture_from_arrays(context, &settings, arrays, 2, &mixture));
    const efv_rows rows = efv_rows_packed((double[]){1e-5, 1 - 1e-5, 0, 1}, EFV_ROWS_DOUBLE, 2, 2);
    double likelihoods[2];
    assert_ok(context, efv_mixture_assign(context, mixture, &rows, NULL, NULL, likelihoods));
    assert_close(likelihoods[0], log(2 * 1e-5), 1e-6); /* the density is 2 x */
    assert_close(likelihoods[1], log(2 * 5e-4), 1e-6);
}

static void bad_arrays_are_refused(void **state) {
    efv_context *context = *state;
    static const struct {
        size_t family;
        double weights[2], values[8], n;
        const char *words; /* NULL if they are accepted */
    } cases[] = {{BERNOULLI, {0.3f, 0.7f}, {0, 1, .5, .5}, 0, NULL},
                 {POISSON, {.5, .5}, {0, 1, 0, 0}, 0, NULL},
                 {POISSON, {.5, .6}, {1, 1, 1, 1}, 0, "sum to 1.1"},
                 {POISSON, {1, 0}, {1, 1, 1, 1}, 0, "weight 1 is 0"},
                 {POISSON, {.5, .5}, {1, NAN, 1, 1}, 0, "\"rate\" holds NaN at entry 1"},
                 {POISSON, {.5, .5}, {1, 1, 1, -1}, 0, "component 1"},
                 {GAUSSIAN, {.5, .5}, {1, 1, 1, 0}, 0, "variances above zero"},
                 {BERNOULLI, {.5, .5}, {1.5, 1, 1, 0}, 0, "component 0"},
                 {EXPONENTIAL, {.5, .5}, {1, 1, 0, 1}, 0, "component 1"},
                 {DIRICHLET, {.5, .5}, {1, -.5, 1, 1}, 0, "component 0"},
                 {WISHART, {.5, .5}, {1, 0, 0, 1, 1, 2, 2, 1}, 5, "component 1"},
                 {WISHART, {.5, .5}, {1, .5, 0, 1, 1, 0, 0, 1}, 5, "symmetric"},
                 {WISHART, {.5, .5}, {1, 0, 0, 1, 1, 0, 0, 1}, 1, "must be above 1"}};
    for (size_t i = 0; i < EFV_COUNT(cases); i++) {
        const double *values = cases[i].values;
        const efv_named_array arrays[] = {named("weights", cases[i].weights, 2, 0, 0),
                                          named("mean", values, 2, 2, 0),
                                          named("var", values, 2, 2, 0),
                                          named("p", values, 2, 2, 0),
                                          named("rate", values, 2, 2, 0),
                                          named("alpha", values, 2, 2, 0),
                                          named("scale", values, 2, 2, 2),
                                          named("n", &cases[i].n, 1, 0, 0)};
        const efv_mixture_settings settings = default_settings(cases[i].family, 0);
        EFV_OWNED(efv_mixture) mixture = NULL;
        assert_fails(
            context,
            efv_mixture_from_arrays(context, &settings, arrays, EFV_COUNT(arrays), &mixture),
            cases[i].words ? EFV_ERROR_INPUT : EFV_OK, cases[i].words);
    }
}

/* Each array of a saved mixture in turn is left out, cut short, or given an extreme value. */
static void damaged_arrays_are_refused_or_harmless(void **state) {
    efv_context *context = *state;
    static const double extremes[] = {0, -1, 1e-320, 1e-200, 1e30, 1e308, -1e308};
    FOR_EACH_FAMILY(family) {
        EFV_OWNED(efv_mixture) mixture = random_mixture(context, family, 2, 3, 1, 1);
        efv_rows rows = draw_rows(context, mixture, 9, 2, NULL);
        rows = validated(context, family, &rows);
        const efv_mixture_settings settings = default_settings(family, 0);
        size_t count;
        const efv_named_array *saved = efv_mixture_arrays(mixture, &count);
        for (size_t i = 0; i < count * (2 + EFV_COUNT(extremes)); i++) {
            efv_named_array arrays[16], *victim = &arrays[i % count];
            memcpy(arrays, saved, count * sizeof *saved);
            double values[18];
            efv_array_to_doubles(&victim->array, values);
            victim->array.data = values;
            const size_t damage = i / count;
            if (damage == 0)
                victim->name = "other";
            else if (damage == 1)
                victim->array.shape[0]--;
            else
                values[0] = extremes[damage - 2];
            EFV_OWNED(efv_mixture) copy = NULL;
            if (efv_mixture_from_arrays(context, &settings, arrays, count, &copy) != EFV_OK)
                continue;
            assert_true(damage > 1 || (damage == 0 && strncmp(saved[i].name, "frame_", 6) == 0));
            EFV_OWNED(efv_encoder) encoder = NULL;
            double statistics[32] = {0};
            float vector[16];
            if (efv_encoder_new(context, &IMPROVED, copy, 0, &encoder) == EFV_OK &&
                efv_encoder_accumulate(context, encoder, &rows, statistics) == EFV_OK &&
                efv_encoder_finish(context, encoder, statistics, 1, 1, vector) == EFV_OK)
                assert_true(isfinite(length_of((encoded){vector, efv_encoder_length(encoder)})));
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(a_value_that_is_not_finite_is_named),
        CONTEXT_TEST(the_pass_names_what_lazy_validation_lets_by),
        CONTEXT_TEST(a_wrong_family_is_told_the_right_one),
        CONTEXT_TEST(matrices_may_be_singular_but_not_indefinite),
        CONTEXT_TEST(clean_rows_are_not_copied_and_bits_are_packed),
        CONTEXT_TEST(rounded_proportions_are_renormalised),
        CONTEXT_TEST(an_imported_mixture_smooths_only_rows_with_zeros),
        CONTEXT_TEST(bad_arrays_are_refused),
        CONTEXT_TEST(damaged_arrays_are_refused_or_harmless)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
