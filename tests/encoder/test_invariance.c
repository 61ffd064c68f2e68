/* What must not change a result: row order, splitting, units, threads, and a trip through arrays.
 */
#include "mixture/fixtures.h"

static const efv_encoding RAW = {.power = 1, .cardinality = true};

static void order_and_splitting_of_rows_do_not_matter(void **state) {
    efv_context *context = *state;
    FOR_EACH_FAMILY(family) {
        FOR_EACH_ISA(context) {
            EFV_SCOPE(context);
            efv_random random = {family, 10 * (uint64_t)isa};
            const size_t count = 50 + efv_random_below(&random, 300);
            EFV_OWNED(efv_mixture)
            mixture = random_mixture(context, family, 1 + efv_random_below(&random, 40),
                                     2 + efv_random_below(&random, 20), 0.3, family);
            const efv_rows drawn = draw_rows(context, mixture, count, 1, NULL);
            efv_rows reversed = converted(context, &drawn, EFV_ROWS_DOUBLE);
            for (size_t row = 0; row < count; row++)
                memcpy(cell(&reversed, row, 0), cell(&drawn, count - 1 - row, 0), drawn.stride);
            const efv_rows rows = validated(context, family, &drawn);
            reversed = validated(context, family, &reversed);
            EFV_OWNED(efv_encoder) encoder = NULL;
            assert_ok(context, efv_encoder_new(context, &RAW, mixture, 0, &encoder));

            const size_t cut = efv_random_below(&random, count);
            const efv_rows first = efv_rows_slice(&reversed, 0, cut);
            const efv_rows second = efv_rows_slice(&reversed, cut, count - cut);
            double *merged = gather(context, encoder, &first);
            const double *other = gather(context, encoder, &second);
            for (size_t i = 0; i < efv_encoder_statistics_length(encoder); i++)
                merged[i] += other[i];
            assert_close(
                distance(finish(context, encoder, merged), encode(context, RAW, mixture, &rows)), 0,
                1e-3);
        }
    }
}

static encoded fit_and_encode(efv_context *context, const efv_mixture_settings *settings,
                              const efv_rows *rows) {
    EFV_OWNED(efv_mixture) mixture = fit_mixture(context, settings, rows, 2, 7);
    const efv_rows some = efv_rows_slice(rows, 0, 50);
    efv_encoding encoding = IMPROVED;
    encoding.encoder = settings->hard ? EFV_ENCODER_VLAD : EFV_ENCODER_FISHER;
    return encode(context, encoding, mixture, &some);
}

/* Variable v becomes x units[v] + offset. */
static efv_rows in_units(efv_context *context, const efv_rows *rows, const double *units,
                         double offset, efv_row_type type) {
    const efv_rows copy = converted(context, rows, EFV_ROWS_DOUBLE);
    for (size_t row = 0; row < rows->count; row++) {
        double *x = cell(&copy, row, 0);
        for (size_t i = 0; i < rows->side; i++)
            for (size_t j = i; j < rows->side; j++)
                *x++ *= units[i] * units[j];
        for (size_t d = 0; d < rows->dimension && !rows->side; d++)
            x[d] = x[d] * units[d] + offset;
    }
    return converted(context, &copy, type);
}

/* The components overlap, so any change in the start would show. */
static void whole_fits_do_not_depend_on_units(void **state) {
    efv_context *context = *state;
    static const double units[][5] = {{1e-12, 1e-12, 1e-12, 1e-12, 1e-12},
                                      {1e12, 1e12, 1e12, 1e12, 1e12},
                                      {1e-12, 3, 1e12, 1e-5, 7e6},
                                      {1, 2, 0.7, 5, 0.3}};
    static const size_t families[] = {GAUSSIAN, EXPONENTIAL, WISHART, GAUSSIAN};
    for (size_t f = 0; f < EFV_COUNT(families); f++) {
        efv_mixture_settings settings = default_settings(families[f], 4);
        settings.hard = f == 3; /* Euclidean k-means keeps only a common unit out */
        EFV_OWNED(efv_mixture) truth = random_mixture(context, families[f], 6, 5, 0.4, f);
        const efv_rows rows = draw_rows(context, truth, 500, 1, NULL);
        const encoded expected = fit_and_encode(context, &settings, &rows);
        for (size_t u = 0; u < (settings.hard ? 2 : EFV_COUNT(units)); u++)
            for (efv_row_type type = EFV_ROWS_FLOAT; type <= EFV_ROWS_DOUBLE; type++) {
                const efv_rows changed = in_units(context, &rows, units[u], 0, type);
                assert_close(distance(fit_and_encode(context, &settings, &changed), expected), 0,
                             1e-3);
            }
        if (families[f] != GAUSSIAN)
            continue;
        const efv_rows far =
            in_units(context, &rows, (double[]){1, 1, 1, 1, 1}, 1.2345e10, rows.type);
        assert_close(distance(fit_and_encode(context, &settings, &far), expected), 0, 1e-3);
    }
}

/* One component, so the vector is (z, (z^2 - 1) / sqrt 2) before the power and the norm. */
static void far_outliers_give_the_true_vector(void **state) {
    efv_context *context = *state;
    EFV_OWNED(efv_mixture) mixture = random_mixture(context, GAUSSIAN, 1, 1, 1, 0);
    static const double outliers[] = {1e3, -1e12, 3e38, -1e100};
    for (size_t i = 0; i < 2 * EFV_COUNT(outliers); i++) {
        const efv_encoding encoding = {.power = i % 2 ? 0.5 : 1, .l2 = true};
        const efv_rows rows = efv_rows_packed(&outliers[i / 2], EFV_ROWS_DOUBLE, 1, 1);
        const double z =
            (outliers[i / 2] - array_of(mixture, "mean")[0]) / sqrt(array_of(mixture, "var")[0]);
        const double ratio = copysign(pow(fabs(z) * M_SQRT2 / (z * z - 1), encoding.power), z);
        const encoded vector = encode(context, encoding, mixture, &rows);
        assert_close(vector.values[1], ratio / hypot(ratio, 1), 1e-6);
        assert_close(vector.values[2], 1 / hypot(ratio, 1), 1e-6);
    }
}

static void large_counts_keep_their_posteriors(void **state) {
    efv_context *context = *state;
    const double rates[] = {1e7, 1e7 + 3000};
    const efv_named_array arrays[] = {named("weights", (double[]){0.5, 0.5}, 2, 0, 0),
                                      named("rate", rates, 2, 1, 0)};
    const efv_mixture_settings settings = default_settings(POISSON, 0);
    EFV_OWNED(efv_mixture) mixture = NULL;
    assert_ok(context, efv_mixture_from_arrays(context, &settings, arrays, 2, &mixture));
    const double x = 1e7 + 500;
    const efv_rows rows = efv_rows_packed(&(float){(float)x}, EFV_ROWS_FLOAT, 1, 1);
    double posteriors[2], likelihood, densities[2];
    assert_ok(context, efv_mixture_assign(context, mixture, &rows, posteriors, NULL, &likelihood));
    for (size_t k = 0; k < 2; k++)
        densities[k] = exp(x * log(rates[k]) - rates[k] - lgamma(x + 1)) / 2;
    assert_close(posteriors[0], densities[0] / (densities[0] + densities[1]), 1e-5);
    assert_close(likelihood, log(densities[0] + densities[1]), 1e-5);
}

static void assert_same_arrays(const efv_mixture *a, const efv_mixture *b) {
    size_t count;
    const efv_named_array *arrays = efv_mixture_arrays(a, &count);
    for (size_t i = 0; i < count; i++)
        assert_memory_equal(arrays[i].array.data, array_of(b, arrays[i].name),
                            efv_array_count(&arrays[i].array) * sizeof(double));
}

static void arrays_restore_a_mixture_to_the_bit(void **state) {
    efv_context *context = *state;
    FOR_EACH_FAMILY(family) {
        for (int kind = 0; kind < 3; kind++) { /* imported, fitted, and hard */
            efv_mixture_settings settings = default_settings(family, 5);
            settings.hard = kind == 2;
            EFV_OWNED(efv_mixture) mixture = random_mixture(context, family, 5, 7, 0.5, 1);
            efv_rows rows = draw_rows(context, mixture, 300, 2, NULL);
            rows = validated(context, family, &rows);
            if (kind) {
                efv_mixture_free(mixture);
                mixture = fit_mixture(context, &settings, &rows, 1, 3);
            }
            size_t count;
            const efv_named_array *arrays = efv_mixture_arrays(mixture, &count);
            settings.floor = settings.smoothing = 0.1; /* the arrays prevail */
            EFV_OWNED(efv_mixture) copy = NULL;
            assert_ok(context, efv_mixture_from_arrays(context, &settings, arrays, count, &copy));
            assert_true(step_em(context, &mixture, &rows, &(bool){false}) ==
                        step_em(context, &copy, &rows, &(bool){false}));
            assert_same_arrays(mixture, copy);
        }
    }
}

static void threads_change_no_bit(void **state) {
    efv_context *context = *state;
    EFV_OWNED(efv_mixture) truth = random_mixture(context, DIRICHLET, 9, 150, 0.1, 1);
    const efv_rows rows = draw_rows(context, truth, 2000, 2, NULL);
    const efv_mixture_settings settings = default_settings(DIRICHLET, 20);
    context->threads = 1;
    EFV_OWNED(efv_mixture) alone = fit_mixture(context, &settings, &rows, 1, 3);
    context->threads = 3;
    EFV_OWNED(efv_mixture) together = fit_mixture(context, &settings, &rows, 1, 3);
    assert_same_arrays(alone, together);
}

static void bits_count_as_zeros_and_ones(void **state) {
    efv_context *context = *state;
    EFV_OWNED(efv_mixture) truth = random_mixture(context, BERNOULLI, 3, 13, 1, 1);
    const efv_rows numbers = draw_rows(context, truth, 300, 2, NULL);
    const efv_rows bits = validated(context, BERNOULLI, &numbers);
    static const size_t families[] = {GAUSSIAN, EXPONENTIAL, POISSON};
    for (size_t f = 0; f < EFV_COUNT(families); f++) {
        const efv_mixture_settings settings = default_settings(families[f], 3);
        const efv_rows rows = validated(context, families[f], &bits);
        assert_close(distance(fit_and_encode(context, &settings, &rows),
                              fit_and_encode(context, &settings, &numbers)),
                     0, 1e-3);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {CONTEXT_TEST(order_and_splitting_of_rows_do_not_matter),
                                       CONTEXT_TEST(whole_fits_do_not_depend_on_units),
                                       CONTEXT_TEST(far_outliers_give_the_true_vector),
                                       CONTEXT_TEST(large_counts_keep_their_posteriors),
                                       CONTEXT_TEST(arrays_restore_a_mixture_to_the_bit),
                                       CONTEXT_TEST(threads_change_no_bit),
                                       CONTEXT_TEST(bits_count_as_zeros_and_ones)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
