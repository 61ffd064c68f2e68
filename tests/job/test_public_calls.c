/* Predictions, statistics, labels, evaluations and files, as a C program gets them. */
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "job/fixtures.h"

static const char *const names[CLASSES] = {"a", "b", "c"};

typedef struct received {
    efv_prediction predictions[INPUTS][CLASSES];
    size_t counts[INPUTS], failures;
} received;

static bool receive(void *user, size_t index, const efv_prediction *predictions, size_t count,
                    const char *failure) {
    received *all = user;
    all->counts[index] = count;
    all->failures += failure && strstr(failure, "absent.npy");
    for (size_t i = 0; i < count; i++)
        all->predictions[index][i] = predictions[i];
    return true;
}

static void predictions_are_the_best_scores(void **state) {
    efv_context *context = *state;
    efv_input *sets = make_sets(context, 40, 5);
    efv_model *model = train_model(context, SETTINGS(context, "components", "3"), sets);
    const float *scores = score_all(context, model, sets);
    efv_prediction best[INPUTS];
    assert_ok(context, efv_predict(context, model, sets, INPUTS, best));
    for (size_t i = 0; i < INPUTS; i++) {
        assert_string_equal(best[i].label, names[i % CLASSES]);
        assert_int_equal(best[i].class_index, i % CLASSES);
        assert_close(best[i].score, scores[i * CLASSES + i % CLASSES], 0);
    }

    sets[4] = (efv_input){.path = "absent.npy"};
    assert_fails(context, efv_predict(context, model, sets, INPUTS, best), EFV_ERROR_SYSTEM,
                 "absent.npy");
    static const size_t tops[] = {0, 2, 99}, counts[] = {1, 2, CLASSES};
    for (size_t t = 0; t < EFV_COUNT(tops); t++) {
        received all = {0};
        assert_ok(context, efv_predict_each(context, model, sets, INPUTS, tops[t], receive, &all));
        assert_int_equal(all.failures, 1);
        for (size_t i = 0; i < INPUTS; i++) {
            const efv_prediction *own = all.predictions[i];
            assert_int_equal(all.counts[i], i == 4 ? 0 : counts[t]);
            for (size_t k = 0; k < all.counts[i]; k++) {
                assert_string_equal(own[k].label, names[own[k].class_index]);
                assert_close(own[k].score, scores[i * CLASSES + own[k].class_index], 0);
                assert_true(k ? own[k].score < own[k - 1].score : own->class_index == i % CLASSES);
            }
        }
    }
    efv_model_free(model);
}

static void a_set_in_parts_gives_the_vector_of_the_whole(void **state) {
    efv_context *context = *state;
    enum { ROWS = 40, WIDTH = 5 };
    const efv_input *sets = make_sets(context, ROWS, WIDTH);
    efv_model *model = fit_model(context, SETTINGS(context, "components", "3", "power", "1"), sets);
    const float *whole = encode_all(context, model, sets);
    const size_t length = efv_model_statistics_length(model);
    double *statistics = test_memory(context, 2 * length, sizeof *statistics);
    static const size_t cuts[] = {0, 1, 17, ROWS};
    for (size_t i = 0; i < 3; i++) {
        efv_input part = sets[0];
        part.array.data = (const float *)part.array.data + cuts[i] * WIDTH;
        part.array.shape[0] = cuts[i + 1] - cuts[i];
        assert_ok(context, efv_accumulate(context, model, &part, statistics + i % 2 * length));
    }
    assert_fails(context,
                 efv_accumulate(context, model, &(efv_input){.path = "absent.npy"}, statistics),
                 EFV_ERROR_SYSTEM, "absent.npy");
    efv_merge(model, statistics + length, statistics);
    float *vector = test_memory(context, efv_model_dimension(model), sizeof *vector);
    assert_ok(context, efv_finish(context, model, statistics, vector));
    for (size_t i = 0; i < efv_model_dimension(model); i++)
        assert_close(vector[i], whole[i], 1e-5);
    efv_model_free(model);
}

static void labels_are_numbered_in_byte_order_and_outlive_the_context(void **state) {
    efv_context *context = efv_context_new();
    const efv_input input = {.path = "x.npy"};
    efv_dataset *dataset;
    efv_labels *labels;
    assert_ok(*state, efv_dataset_new(*state, &dataset));
    assert_ok(*state,
              efv_dataset_add(*state, dataset, &input, (const char *[]){"oak", "ash"}, 2, "south"));
    assert_ok(*state, efv_dataset_add(*state, dataset, &input, NULL, 0, "north"));
    assert_ok(*state,
              efv_dataset_add(*state, dataset, &input, (const char *[]){"elm"}, 1, "south"));
    assert_ok(context, efv_labels_new(context, dataset, &labels));
    efv_context_free(context);

    assert_true(labels->multilabel);
    assert_int_equal(labels->count, 3);
    assert_int_equal(labels->class_count, 3);
    assert_memory_equal(labels->starts, ((size_t[]){0, 2, 2, 3}), 4 * sizeof(size_t));
    static const char *const expected[] = {"ash", "oak", "elm"};
    for (size_t i = 0; i < 3; i++)
        assert_string_equal(labels->class_names[labels->items[i].class_index], expected[i]);
    assert_int_equal(labels->items[2].class_index, 1);
    assert_memory_equal(labels->groups, ((uint32_t[]){1, 0, 1}), 3 * sizeof(uint32_t));
    assert_string_equal(labels->group_names[0], "north");
    efv_labels_free(labels);
    efv_dataset_free(dataset);
}

static void an_evaluation_counts_the_wrong_labels_that_were_planted(void **state) {
    efv_context *context = *state;
    const efv_input *sets = make_sets(context, 40, 5);
    efv_model *model = train_model(context, SETTINGS(context, "components", "3"), sets);
    efv_dataset *dataset;
    assert_ok(context, efv_dataset_new(context, &dataset));
    for (size_t i = 0; i < INPUTS; i++) /* inputs 0 and 3 are of class a, but are called b */
        assert_ok(context, efv_dataset_add(context, dataset, &sets[i],
                                           &names[i == 0 || i == 3 ? 1 : i % CLASSES], 1, NULL));
    efv_evaluation *e;
    char *json, *direct;
    assert_ok(context, efv_measure(context, model, dataset, &e));
    assert_ok(context, efv_evaluate(context, model, dataset, &direct));
    efv_dataset_free(dataset);
    efv_model_free(model);

    assert_int_equal(e->count, INPUTS);
    assert_int_equal(e->fold_count, 0);
    assert_close(e->metric, 16.0 / 18, 1e-12);
    assert_close(e->balanced_accuracy, (1 + 6.0 / 8 + 1) / 3, 1e-12);
    assert_memory_equal(e->confusion, ((size_t[]){4, 0, 0, 2, 6, 0, 0, 0, 6}), 9 * sizeof(size_t));
    assert_string_equal(e->classes[1].name, "b");
    assert_close(e->classes[0].precision, 4.0 / 6, 1e-12);
    assert_close(e->classes[1].recall, 6.0 / 8, 1e-12);
    assert_true(isnan(e->classes[0].ap) && !e->classes[0].curve);
    assert_int_equal(e->mistake_count, 2);
    assert_int_equal(e->mistakes[0].index + e->mistakes[1].index, 3);
    assert_true(e->mistakes[0].score >= e->mistakes[1].score);
    assert_string_equal(e->mistakes[0].truth, "b");
    assert_string_equal(e->mistakes[0].predicted, "a");
    assert_ok(context, efv_evaluation_to_json(context, e, &json));
    assert_string_equal(json, direct);
    efv_free(json);
    efv_free(direct);
    efv_evaluation_free(e);
}

static void folds_hold_out_every_input_once(void **state) {
    efv_context *context = *state;
    efv_dataset *dataset = make_dataset(context, make_sets(context, 40, 5));
    efv_settings *settings = SETTINGS(context, "components", "3", "c", "4");
    efv_evaluation *e;
    assert_ok(context, efv_measure_folds(context, settings, NULL, dataset, 3, &e));
    assert_int_equal(e->count, INPUTS);
    assert_int_equal(e->fold_count, 3);
    assert_string_equal(e->folds[2].name, "3");
    double sum = 0;
    for (size_t i = 0; i < 3; i++) {
        assert_int_equal(e->folds[i].count, INPUTS / 3);
        assert_close(e->folds[i].c, 4, 0);
        sum += e->folds[i].metric;
    }
    assert_close(e->metric, sum / 3, 1e-12);
    assert_true(e->metric > 0.9);
    efv_evaluation_free(e);
    efv_settings_free(settings);
    efv_dataset_free(dataset);
}

/* Principal components are centred, uncorrelated and in order of falling variance. */
static void extract_fits_the_pca_that_is_asked_for(void **state) {
    efv_context *context = *state;
    enum { WIDTH = 4 };
    efv_settings *settings =
        SETTINGS(context, "descriptor", "sift", "pca", "4", "min-pixels", "0", "levels", "1");
    efv_result *result;
    assert_ok(context, efv_extract(context, settings, NULL, EFV_DEFAULT_CHANNEL,
                                   make_images(context, 96), &result));
    const efv_array *array = efv_result_array(result, "descriptors");
    assert_int_equal(array->shape[1], WIDTH);
    const float(*rows)[WIDTH] = array->data;
    double products[WIDTH][WIDTH] = {0}, sums[WIDTH] = {0};
    for (size_t n = 0; n < array->shape[0]; n++)
        for (size_t i = 0; i < WIDTH; i++) {
            sums[i] += rows[n][i];
            for (size_t j = 0; j < WIDTH; j++)
                products[i][j] += rows[n][i] * rows[n][j];
        }
    for (size_t i = 1; i < WIDTH; i++) {
        assert_close(sums[i] / sqrt(products[i][i] * (double)array->shape[0]), 0, 1e-3);
        assert_close(products[i][0] / sqrt(products[0][0] * products[i][i]), 0, 1e-3);
        assert_true(products[i][i] < products[i - 1][i - 1]);
    }
    efv_result_free(result);
    efv_settings_free(settings);
}

static void a_job_saves_its_model_until_told_not_to(void **state) {
    efv_context *context = *state;
    const efv_input *sets = make_sets(context, 40, 5);
    assert_ok(context, efv_context_set(context, "checkpoint-interval", "0"));
    assert_ok(context, efv_context_save_to(context, "saved-by-job.efv"));
    efv_model *model = train_model(context, SETTINGS(context, "components", "3"), sets), *saved;
    assert_ok(context, efv_model_load(context, "saved-by-job.efv", &saved));
    assert_same_model(context, model, saved);
    assert_int_not_equal(access("saved-by-job.efv.resume", F_OK), 0);
    assert_int_equal(remove("saved-by-job.efv"), 0);

    assert_ok(context, efv_context_save_to(context, NULL));
    efv_model_free(fit_model(context, SETTINGS(context, "components", "3"), sets));
    assert_int_not_equal(access("saved-by-job.efv", F_OK), 0);
    efv_model_free(saved);
    efv_model_free(model);
}

static void without_a_handler_a_bad_input_costs_the_whole_file(void **state) {
    efv_context *context = *state;
    efv_input *sets = make_sets(context, 40, 5);
    efv_model *model = fit_model(context, SETTINGS(context, "components", "3"), sets);
    sets[INPUTS - 1] = (efv_input){.path = "absent.npy"};
    assert_fails(context,
                 efv_encode_file(context, model, sets, INPUTS, NULL, EFV_FORMAT_NPY,
                                 "unfinished.npy", NULL, NULL),
                 EFV_ERROR_SYSTEM, "absent.npy");
    assert_int_not_equal(access("unfinished.npy", F_OK), 0);
    efv_model_free(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(predictions_are_the_best_scores),
        CONTEXT_TEST(a_set_in_parts_gives_the_vector_of_the_whole),
        CONTEXT_TEST(labels_are_numbered_in_byte_order_and_outlive_the_context),
        CONTEXT_TEST(an_evaluation_counts_the_wrong_labels_that_were_planted),
        CONTEXT_TEST(folds_hold_out_every_input_once),
        CONTEXT_TEST(extract_fits_the_pca_that_is_asked_for),
        CONTEXT_TEST(a_job_saves_its_model_until_told_not_to),
        CONTEXT_TEST(without_a_handler_a_bad_input_costs_the_whole_file)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
