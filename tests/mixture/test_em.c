/* Fitting, for every family in the list. */
#include "fixtures.h"
#include "mixture/kmeans.h"

static double mean_likelihood(efv_context *context, const efv_mixture *mixture,
                              const efv_rows *rows) {
    double *values = test_memory(context, rows->count, sizeof *values), sum = 0;
    assert_ok(context, efv_mixture_assign(context, mixture, rows, NULL, NULL, values));
    for (size_t row = 0; row < rows->count; row++)
        sum += values[row];
    return sum / (double)rows->count;
}

/* The share of rows that lie with most of their true cluster, and make up most of their own. */
static double agreement(efv_context *context, const efv_mixture *mixture, const efv_rows *rows,
                        const int32_t *truth) {
    const size_t components = mixture->components;
    int32_t *best = test_memory(context, rows->count, sizeof *best);
    size_t *table = test_memory(context, components * components, sizeof *table);
    assert_ok(context, efv_mixture_assign(context, mixture, rows, NULL, best, NULL));
    for (size_t row = 0; row < rows->count; row++)
        table[(size_t)truth[row] * components + (size_t)best[row]]++;
    size_t by_truth = 0, by_fit = 0;
    for (size_t a = 0; a < components; a++) {
        size_t across = 0, down = 0;
        for (size_t b = 0; b < components; b++) {
            across = EFV_MAX(across, table[a * components + b]);
            down = EFV_MAX(down, table[b * components + a]);
        }
        by_truth += across;
        by_fit += down;
    }
    return (double)EFV_MIN(by_truth, by_fit) / (double)rows->count;
}

static void known_mixtures_are_recovered(void **state) {
    efv_context *context = *state;
    enum { ROWS = 1500 };
    static const size_t sizes[] = {9, 53, 27, 9, 9, 6};
    int32_t labels[ROWS];
    FOR_EACH_FAMILY(family) {
        for (uint64_t seed = 0; seed < 6; seed++) {
            EFV_SCOPE(context);
            const efv_mixture_settings settings = default_settings(family, 2 + 2 * seed);
            EFV_OWNED(efv_mixture)
            truth = random_mixture(context, family, settings.components, sizes[family], 2, seed);
            efv_rows rows = draw_rows(context, truth, ROWS, seed, labels);
            rows = converted(context, &rows, EFV_ROWS_FLOAT);
            rows = validated(context, family, &rows);
            EFV_OWNED(efv_mixture) fitted = fit_mixture(context, &settings, &rows, 3, seed);
            assert_close(agreement(context, fitted, &rows, labels),
                         agreement(context, truth, &rows, labels), 0.005);
            if (family == WISHART)
                assert_close(array_of(fitted, "n")[0], 40, 0.1);
            else if (family != DIRICHLET) /* whose smoothing changes the rows */
                assert_true(mean_likelihood(context, fitted, &rows) >
                            mean_likelihood(context, truth, &rows));
        }
    }
}

static void clusters_in_one_column_are_found_among_noise(void **state) {
    efv_context *context = *state;
    enum { ROWS = 900, COLUMNS = 20 };
    int32_t labels[ROWS];
    const efv_rows rows = efv_rows_packed(test_memory(context, ROWS, sizeof(double[COLUMNS])),
                                          EFV_ROWS_DOUBLE, ROWS, COLUMNS);
    const efv_mixture_settings settings = default_settings(GAUSSIAN, 3);
    for (uint64_t seed = 0; seed < 10; seed++) {
        efv_random random = {seed, 0};
        for (size_t row = 0; row < ROWS; row++) {
            labels[row] = (int32_t)(row % 3);
            for (size_t d = 0; d < COLUMNS; d++)
                *cell(&rows, row, d) = random_normal(&random) + (d == 7 ? 12 * labels[row] : 0);
        }
        EFV_OWNED(efv_mixture) fitted = fit_mixture(context, &settings, &rows, 5, seed);
        assert_close(agreement(context, fitted, &rows, labels), 1, 0);
    }
}

static void matrices_that_differ_only_in_correlation_are_told_apart(void **state) {
    efv_context *context = *state;
    enum { ROWS = 600 };
    const double scales[] = {1, -0.8, -0.8, 1, 1, 0, 0, 1, 1, 0.8, 0.8, 1};
    const efv_named_array arrays[] = {named("weights", (double[]){0.25, 0.5, 0.25}, 3, 0, 0),
                                      named("scale", scales, 3, 2, 2),
                                      named("n", (double[]){100}, 1, 0, 0)};
    const efv_mixture_settings settings = default_settings(WISHART, 3);
    EFV_OWNED(efv_mixture) truth = NULL;
    assert_ok(context, efv_mixture_from_arrays(context, &settings, arrays, 3, &truth));
    int32_t labels[ROWS];
    const efv_rows rows = draw_rows(context, truth, ROWS, 1, labels);
    EFV_OWNED(efv_mixture) fitted = fit_mixture(context, &settings, &rows, 0, 0);
    assert_close(agreement(context, fitted, &rows, labels), 1, 0);
}

/* Column 0 holds two clusters 20,000 deviations apart, and column 1 tells them apart exactly. */
static void the_default_floor_spares_tight_clusters(void **state) {
    efv_context *context = *state;
    enum { ROWS = 2000 };
    float(*values)[2] = test_memory(context, ROWS, sizeof *values);
    efv_random random = {0, 0};
    for (size_t row = 0; row < ROWS; row++) {
        values[row][0] = (float)(random_normal(&random) + (row % 2 ? 1e4 : -1e4));
        values[row][1] = (float)(row % 2);
    }
    const efv_rows rows = efv_rows_packed(values, EFV_ROWS_FLOAT, ROWS, 2);
    efv_mixture_settings settings = default_settings(GAUSSIAN, 2);
    EFV_OWNED(efv_mixture) fitted = fit_mixture(context, &settings, &rows, 2, 0);
    settings.floor = 1e-3;
    EFV_OWNED(efv_mixture) floored = fit_mixture(context, &settings, &rows, 2, 0);
    for (size_t k = 0; k < 2; k++) {
        assert_close(array_of(fitted, "var")[2 * k], 1, 0.06);
        assert_close(array_of(fitted, "var")[2 * k + 1], 0.25e-3, 1e-9);
        assert_close(array_of(floored, "var")[2 * k], 1e5, 1e-4);
    }
}

static void the_default_floor_spares_small_means(void **state) {
    efv_context *context = *state;
    enum { K = 3, D = 4 };
    double rates[K * D];
    for (size_t i = 0; i < EFV_COUNT(rates); i++)
        rates[i] = ((double[]){1, 1e3, 1e6})[i / D];
    const efv_named_array arrays[] = {named("weights", (double[]){0.25, 0.5, 0.25}, K, 0, 0),
                                      named("rate", rates, K, D, 0)};
    for (size_t family = EXPONENTIAL; family <= POISSON; family++) {
        const efv_mixture_settings settings = default_settings(family, K);
        EFV_OWNED(efv_mixture) truth = NULL;
        assert_ok(context, efv_mixture_from_arrays(context, &settings, arrays, 2, &truth));
        const efv_rows rows = draw_rows(context, truth, 900, 1, NULL);
        EFV_OWNED(efv_mixture) fitted = fit_mixture(context, &settings, &rows, 2, 0);
        assert_true(mean_likelihood(context, fitted, &rows) >
                    mean_likelihood(context, truth, &rows));
    }
}

static void likelihood_rises_soft_or_hard(void **state) {
    efv_context *context = *state;
    FOR_EACH_FAMILY(family) {
        for (int hard = 0; hard < 2; hard++) {
            EFV_OWNED(efv_mixture) truth = random_mixture(context, family, 5, 11, 0.2, 1);
            efv_rows rows = draw_rows(context, truth, 1000, 2, NULL);
            rows = validated(context, family, &rows);
            efv_mixture_settings settings = default_settings(family, 7);
            settings.hard = hard;
            const efv_rows few = efv_rows_slice(&rows, 0, 200);
            EFV_OWNED(efv_mixture) mixture = fit_mixture(context, &settings, &few, 0, 3);
            bool revived;
            const double first = step_em(context, &mixture, &rows, &revived);
            double previous = first;
            for (int step = 0; step < 10; step++) {
                const double likelihood = step_em(context, &mixture, &rows, &revived);
                assert_true(revived || likelihood > previous - 1e-4);
                previous = likelihood;
            }
            assert_true(previous > first + 0.01);
        }
    }
}

static void mean_likelihood_lacks_only_log_h(void **state) {
    efv_context *context = *state;
    FOR_EACH_FAMILY(family) {
        EFV_OWNED(efv_mixture) a = random_mixture(context, family, 3, 5, 0.5, 1);
        EFV_OWNED(efv_mixture) b = random_mixture(context, family, 4, 5, 1, 2);
        efv_rows rows = draw_rows(context, a, 100, 3, NULL);
        rows = validated(context, family, &rows);
        const double gap = mean_likelihood(context, a, &rows) - mean_likelihood(context, b, &rows);
        assert_close(step_em(context, &a, &rows, &(bool){false}) -
                         step_em(context, &b, &rows, &(bool){false}),
                     gap, 1e-3);
    }
}

static void empty_components_are_revived(void **state) {
    efv_context *context = *state;
    FOR_EACH_FAMILY(family) {
        EFV_OWNED(efv_mixture) mixture = random_mixture(context, family, 6, 12, 1, 1);
        efv_rows rows = draw_rows(context, mixture, 600, 2, NULL);
        rows = validated(context, family, &rows);
        double *statistics =
            test_memory(context, efv_mixture_statistics_length(mixture), sizeof(double));
        assert_ok(context,
                  efv_mixture_accumulate(context, mixture, EFV_ASSIGN_FIT, &rows, statistics));
        statistics[EFV_STATISTIC_S0] = statistics[EFV_STATISTIC_S0 + 4] = 0;
        EFV_OWNED(efv_mixture) next = NULL;
        bool revived = false;
        assert_ok(context,
                  efv_mixture_maximise(context, mixture, statistics, 1, &rows, 0, &next, &revived));
        assert_true(revived);
        step_em(context, &next, &rows, &revived);
        assert_false(revived);
        for (size_t k = 0; k < 6; k++)
            assert_true(array_of(next, "weights")[k] > 1.0 / 600);
    }
}

static void an_online_step_blends_old_and_new(void **state) {
    efv_context *context = *state;
    EFV_OWNED(efv_mixture) mixture = random_mixture(context, POISSON, 1, 1, 1, 1);
    const efv_rows rows = efv_rows_packed((double[]){100, 104}, EFV_ROWS_DOUBLE, 2, 1);
    double statistics[4] = {0};
    assert_ok(context, efv_mixture_accumulate(context, mixture, EFV_ASSIGN_FIT, &rows, statistics));
    EFV_OWNED(efv_mixture) next = NULL;
    assert_ok(context, efv_mixture_maximise(context, mixture, statistics, 0.25, &rows, 0, &next,
                                            &(bool){false}));
    assert_close(array_of(next, "rate")[0], 0.75 * array_of(mixture, "rate")[0] + 25.5, 1e-7);
}

static void only_a_settled_component_takes_a_long_step(void **state) {
    efv_context *context = *state;
    EFV_OWNED(efv_mixture) mixture = random_mixture(context, POISSON, 1, 1, 1, 1);
    const efv_rows rows = efv_rows_packed((double[]){100}, EFV_ROWS_DOUBLE, 1, 1);
    double statistics[4] = {0};
    for (size_t count = 1; count <= 30; count++) {
        EFV_OWNED(efv_mixture) next = NULL;
        assert_ok(context,
                  efv_mixture_accumulate(context, mixture, EFV_ASSIGN_FIT, &rows, statistics));
        assert_ok(context, efv_mixture_maximise(context, mixture, statistics, 1.5, &rows, 0, &next,
                                                &(bool){false}));
        assert_close(array_of(next, "rate")[0],
                     count < 30 ? 100 : 150 - array_of(mixture, "rate")[0] / 2, 1e-6);
    }
}

/* With as many components as rows, or more than there are distinct rows, EM must settle. */
static void scarce_and_repeated_rows_fit(void **state) {
    efv_context *context = *state;
    static const size_t cases[][3] = {/* rows, distinct rows, components */
                                      {1, 1, 1},  {9, 9, 9},   {9, 1, 9},
                                      {60, 1, 4}, {60, 3, 11}, {12, 5, 12}};
    FOR_EACH_FAMILY(family) {
        EFV_OWNED(efv_mixture) truth = random_mixture(context, family, 3, 10, 1, 1);
        for (size_t i = 0; i < 2 * EFV_COUNT(cases); i++) {
            EFV_SCOPE(context);
            const size_t *sizes = cases[i / 2];
            efv_rows rows = draw_rows(context, truth, sizes[0], i, NULL);
            for (size_t row = sizes[1]; row < rows.count; row++)
                memcpy(cell(&rows, row, 0), cell(&rows, row % sizes[1], 0), rows.stride);
            rows = validated(context, family, &rows);
            efv_mixture_settings settings = default_settings(family, sizes[2]);
            settings.hard = i % 2;
            EFV_OWNED(efv_mixture) mixture = fit_mixture(context, &settings, &rows, 4, 0);
            bool revived;
            step_em(context, &mixture, &rows, &revived);
            assert_false(revived);
            assert_true(isfinite(mean_likelihood(context, mixture, &rows)));
            const efv_rows fresh = draw_rows(context, truth, 5, 99, NULL);
            const efv_rows others = validated(context, family, &fresh);
            assert_close(length_of(encode(context, IMPROVED, mixture, &others)), 1, 1e-6);
        }
    }
}

/* A third of the rows and one whole variable are zero; the Dirichlet's other entries still sum to
 * 1, and the Wishart's matrices have rank one. */
static void boundary_data_fits(void **state) {
    efv_context *context = *state;
    FOR_EACH_FAMILY(family) {
        EFV_OWNED(efv_mixture) truth = random_mixture(context, family, 3, 4, 1, 1);
        efv_rows rows = draw_rows(context, truth, 300, 2, NULL);
        for (size_t row = 0; row < rows.count; row++) {
            double *x = cell(&rows, row, 0), v[4] = {0, x[1], x[2], x[3]};
            if (row % 3 == 0)
                memset(v, 0, sizeof v);
            if (family == DIRICHLET)
                v[3] = 1 - v[1] - v[2];
            memcpy(x, v, sizeof v);
            for (size_t i = 0; i < rows.side; i++)
                for (size_t j = i; j < rows.side; j++)
                    *x++ = v[i] * v[j];
        }
        rows = converted(context, &rows, EFV_ROWS_FLOAT);
        rows = validated(context, family, &rows);
        for (int smoothed = 0; smoothed < 2; smoothed++) {
            efv_mixture_settings settings = default_settings(family, 5);
            settings.smoothing = smoothed ? NAN : 0;
            EFV_OWNED(efv_mixture) mixture = fit_mixture(context, &settings, &rows, 5, 0);
            assert_true(isfinite(mean_likelihood(context, mixture, &rows)));
            const efv_rows some = efv_rows_slice(&rows, 0, 20);
            assert_close(length_of(encode(context, IMPROVED, mixture, &some)), 1, 1e-6);
        }
        assert_true(isfinite(mean_likelihood(context, truth, &rows))); /* as imported */
    }
}

static void more_components_than_rows_is_an_error(void **state) {
    efv_context *context = *state;
    const efv_rows rows = efv_rows_packed((double[]){1, 2, 3}, EFV_ROWS_DOUBLE, 3, 1);
    const efv_mixture_settings settings = default_settings(GAUSSIAN, 4);
    efv_mixture *mixture;
    assert_fails(context,
                 efv_mixture_start(context, &(efv_start){&settings, rows, rows.count, 0, 0},
                                   &mixture, &(double){0}),
                 EFV_ERROR_INPUT,
                 "4 components need at least as many descriptors, but there are 3");
}

static void kmeans_step_moves_centres_to_means(void **state) {
    efv_context *context = *state;
    const efv_rows rows = efv_rows_packed((float[]){0, 1, 2, 10, 14}, EFV_ROWS_FLOAT, 5, 1);
    double centres[] = {0, 9, 50}, sizes[3], gain;
    assert_ok(context, efv_kmeans_step(context, &rows, 3, centres, sizes, &gain));
    for (size_t k = 0; k < 3; k++) {
        assert_close(centres[k], ((double[]){1, 12, 50})[k], 1e-6);
        assert_close(sizes[k], ((double[]){3, 2, 0})[k], 0);
    }
    assert_close(gain, 3 * 1 + 2 * 9, 1e-5);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(known_mixtures_are_recovered),
        CONTEXT_TEST(clusters_in_one_column_are_found_among_noise),
        CONTEXT_TEST(matrices_that_differ_only_in_correlation_are_told_apart),
        CONTEXT_TEST(the_default_floor_spares_tight_clusters),
        CONTEXT_TEST(the_default_floor_spares_small_means),
        CONTEXT_TEST(likelihood_rises_soft_or_hard),
        CONTEXT_TEST(mean_likelihood_lacks_only_log_h),
        CONTEXT_TEST(empty_components_are_revived),
        CONTEXT_TEST(an_online_step_blends_old_and_new),
        CONTEXT_TEST(only_a_settled_component_takes_a_long_step),
        CONTEXT_TEST(scarce_and_repeated_rows_fit),
        CONTEXT_TEST(boundary_data_fits),
        CONTEXT_TEST(more_components_than_rows_is_an_error),
        CONTEXT_TEST(kmeans_step_moves_centres_to_means)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
