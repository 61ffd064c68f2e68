#include <math.h>
#include <string.h>

#include "head/fixture.h"
#include "head/metrics.h"

/* Inputs of class 0 are '+', of class 1 '-', and ignored for class 0 '?'. Class 2 has none. */
static efv_labels parse_labels(efv_context *context, const char *marks) {
    efv_label *items;
    efv_labels labels = make_labels(context, strlen(marks), 3, &items);
    labels.multilabel = true;
    for (size_t i = 0; marks[i]; i++)
        items[i] = (efv_label){marks[i] == '-', marks[i] == '?'};
    return labels;
}

/* In every class, scores fall by `slope` from each input to the next. */
static const float *ramp(efv_context *context, const efv_labels *labels, float slope) {
    float *scores = test_memory(context, 3 * labels->count, sizeof *scores);
    for (size_t i = 0; i < labels->count; i++)
        scores[3 * i] = scores[3 * i + 1] = scores[3 * i + 2] = -slope * (float)i;
    return scores;
}

static double precision_of(efv_context *context, const char *marks, float slope, double *curve) {
    efv_ranked *ranking = test_memory(context, strlen(marks), sizeof *ranking);
    for (size_t i = 0; marks[i]; i++)
        ranking[i] = (efv_ranked){-slope * (float)i, marks[i] == '+', .weight = marks[i] != '?'};
    efv_sort_ranking(ranking, strlen(marks));
    return efv_average_precision(ranking, strlen(marks), curve);
}

static void average_precision_agrees_with_worked_cases(void **state) {
    assert_close(precision_of(*state, "++--", 1, NULL), 1, 1e-12);
    assert_close(precision_of(*state, "++--", -1, NULL), 0.5, 1e-12);
    /* Recalls 0 to 0.5 have precision 1, and 0.6 to 1 have 2/3. */
    assert_close(precision_of(*state, "+-+-", 1, NULL), (6 + 5 * 2.0 / 3) / 11, 1e-12);
    assert_close(precision_of(*state, "?+?-?+-", 1, NULL), (6 + 5 * 2.0 / 3) / 11, 1e-12);
    /* The 2/4 at recall 2/3 is raised to the 3/5 that follows it. */
    assert_close(precision_of(*state, "+--++", 1, NULL), (4 + 7 * 0.6) / 11, 1e-12);
    /* A recall of exactly 3/10 reaches the point 0.3. */
    assert_close(precision_of(*state, "+++-+++++++", 1, NULL), (4 + 7 * 10.0 / 11) / 11, 1e-12);
    assert_true(isnan(precision_of(*state, "-?-", 1, NULL)));
}

static void equal_scores_count_together(void **state) {
    assert_close(precision_of(*state, "+---", 0, NULL), 0.25, 1e-12);
    assert_close(precision_of(*state, "---+", 0, NULL), 0.25, 1e-12);
}

static void the_curve_is_interpolated(void **state) {
    double curve[EFV_CURVE_POINTS];
    precision_of(*state, "+--++", 1, curve);
    for (size_t point = 0; point < EFV_CURVE_POINTS; point++)
        assert_close(curve[point], point <= 33 ? 1 : 0.6, 1e-12);
}

static void the_headline_is_mean_ap_or_accuracy(void **state) {
    efv_context *context = *state;
    efv_labels labels = parse_labels(context, "+++-");
    const float *scores = ramp(context, &labels, 1);
    double metric;
    assert_ok(context, efv_validation_metric(context, &labels, scores, &metric));
    assert_close(metric, (1 + 0.25) / 2, 1e-12);
    labels.multilabel = false; /* ties go to the first class */
    assert_ok(context, efv_validation_metric(context, &labels, scores, &metric));
    assert_close(metric, 0.75, 1e-12);
    assert_int_equal(efv_best_class((float[]){-2, 3, 3, 1}, 4), 1);
}

static void validation_counts_a_weight_as_repeats(void **state) {
    efv_context *context = *state;
    efv_labels labels = parse_labels(context, "+-+-+");
    efv_labels repeated = parse_labels(context, "+---++");
    const float *scores = ramp(context, &labels, 1);
    labels.weights = (double[]){1, 3, 0, 0, 2};
    for (int multilabel = 0; multilabel < 2; multilabel++) {
        double metric, expected;
        labels.multilabel = repeated.multilabel = multilabel;
        const size_t rows[] = {0, 1, 1, 1, 4, 4};
        float copies[3 * EFV_COUNT(rows)];
        for (size_t i = 0; i < EFV_COUNT(copies); i++)
            copies[i] = scores[3 * rows[i / 3] + i % 3];
        assert_ok(context, efv_validation_metric(context, &labels, scores, &metric));
        assert_ok(context, efv_validation_metric(context, &repeated, copies, &expected));
        assert_close(metric, expected, 1e-12);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {CONTEXT_TEST(average_precision_agrees_with_worked_cases),
                                       CONTEXT_TEST(equal_scores_count_together),
                                       CONTEXT_TEST(the_curve_is_interpolated),
                                       CONTEXT_TEST(validation_counts_a_weight_as_repeats),
                                       CONTEXT_TEST(the_headline_is_mean_ap_or_accuracy)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
