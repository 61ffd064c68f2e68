/* What cannot be done is refused, by name and before any long work. */
#include <math.h>
#include <string.h>

#include "io/array/archive.h"
#include "job/fixtures.h"
#include "model/model.h"

static void wrong_settings_are_named(void **state) {
    efv_context *context = *state;
    static const char *const cases[][3] = {
        {"componets", "4", "no setting 'componets'"},
        {"components", "2.5", "components: 2.5 is not a whole number"},
        {"power", "half", "power: 'half' is not a number"},
        {"family", "cauchy", "not one of gaussian, bernoulli"},
        {"recipe", "textures", "paper-sift"},
        {"recipe", "{\"channels\": [{\"c\": 1}]}", "channel 0: 'c' belongs outside"},
        {"recipe", "{\"channels\": []}", "1 to 16 channels"}};
    efv_settings *settings = SETTINGS(context, "pooling", "2x2");
    for (size_t i = 0; i < EFV_COUNT(cases); i++)
        assert_fails(context, efv_settings_set(context, settings, cases[i][0], cases[i][1]),
                     EFV_ERROR_USAGE, cases[i][2]);
    efv_model *model;
    assert_fails(context, efv_fit(context, settings, make_sets(context, 10, 5), INPUTS, &model),
                 EFV_ERROR_USAGE, "'pooling' is a setting for images");
    assert_ok(context, efv_settings_set(context, settings, "recipe", "texture"));
    assert_fails(context, efv_fit(context, settings, make_sets(context, 10, 5), INPUTS, &model),
                 EFV_ERROR_USAGE, "the recipe is for images");
    efv_settings_free(settings);
}

static void forbid_sampling(void *user, const char *stage, size_t done, size_t total) {
    (void)user, (void)done, (void)total;
    assert_string_equal(stage, "checking inputs");
}

static void settings_that_cannot_be_followed_fail_early(void **state) {
    efv_context *context = *state;
    const efv_input *images = make_images(context, 48);
    static const struct {
        const char *words, *pairs[11];
    } cases[] = {
        {"'root' would have no effect", {"descriptor", "lbp", "root", "true"}},
        {"'packed-bits' would have no effect", {"packed-bits", "true"}},
        {"'degrees' would have no effect", {"degrees", "20"}},
        {"'smoothing' would have no effect", {"smoothing", "0.1"}},
        {"'concentration' would have no effect", {"family", "wishart", "concentration", "9"}},
        {"the recipe has 2", {"recipe", "texture", "descriptor", "sift"}},
        {"min-pixels is above", {"min-pixels", "9000", "max-pixels", "4000"}},
        {"lhs does not give", {"descriptor", "lhs", "encoder", "histogram"}},
        {"codes of 1 to 8 bits", {"descriptor", "sift-bin", "encoder", "histogram"}},
        {"vectors would have",
         {"descriptor", "sift", "components", "65536", "pooling", "6x6", "step", "2"}}};
    efv_context_observe(context, &(efv_observer){.progress = forbid_sampling});
    for (size_t i = 0; i < EFV_COUNT(cases); i++) {
        efv_settings *settings = make_settings(context, cases[i].pairs);
        efv_model *model;
        assert_fails(context, efv_fit(context, settings, images, INPUTS, &model), EFV_ERROR_USAGE,
                     cases[i].words);
        efv_settings_free(settings);
    }
}

static void slips_in_calls_are_survived(void **state) {
    efv_context *context = *state;
    efv_context_observe(context, NULL);
    efv_context_join(context, NULL);
    efv_input *sets = make_sets(context, 10, 5);
    efv_model *model = fit_model(context, NULL, sets), *none;
    assert_int_equal(efv_rank(model, NULL, NULL), 0);
    efv_model_free(model);

    efv_named_array weights = {"weights", sets[0].array};
    weights.array.rank = 4;
    assert_fails(context, efv_import(context, NULL, &weights, 1, &none), EFV_ERROR_INPUT,
                 "'weights': the array has 4 axes");
    sets[1].array.data = NULL;
    assert_fails(context, efv_fit(context, NULL, sets, INPUTS, &none), EFV_ERROR_INPUT,
                 "input 1: the array has no data");
}

static void an_import_that_could_not_be_loaded_is_refused(void **state) {
    efv_context *context = *state;
    static const double one = 1, half = 0.5;
    const efv_array matrix = {.data = &half, .type = EFV_FLOAT64, .rank = 2, .shape = {1, 1}};
    const efv_array vector = {.data = &one, .type = EFV_FLOAT64, .rank = 1, .shape = {1}};
    const efv_named_array arrays[] = {
        {"weights", vector}, {"p", matrix}, {"pca_mean", vector}, {"pca_axes", matrix}};
    efv_settings *settings = SETTINGS(context, "family", "bernoulli");
    efv_model *model;
    assert_fails(context, efv_import(context, settings, arrays, EFV_COUNT(arrays), &model),
                 EFV_ERROR_USAGE, "the bernoulli family cannot take");
    efv_settings_free(settings);
}

static void assert_unloadable(efv_context *context, const efv_model *model, const char *words) {
    void *bytes;
    size_t size;
    efv_model *loaded;
    assert_ok(context, efv_model_to_bytes(context, model, &bytes, &size));
    assert_fails(context, efv_model_from_bytes(context, bytes, size, &loaded), EFV_ERROR_INPUT,
                 words);
    efv_free(bytes);
}

static void a_model_must_agree_with_itself(void **state) {
    efv_context *context = *state;
    efv_model *model =
        train_model(context, SETTINGS(context, "components", "2"), make_sets(context, 10, 5));
    efv_array *weights = &model->arrays[model->array_count - 2].array;
    weights->shape[0] = model->dimension;
    weights->shape[1] = CLASSES;
    assert_unloadable(context, model, "classifier/weights does not match");
    model->recipe.channels[0].mixture.components = 3;
    assert_unloadable(context, model, "arrays do not match the recipe");
    efv_model_free(model);
}

static void skipping_must_not_empty_a_class_among_many_labels(void **state) {
    efv_context *context = *state;
    const efv_input *sets = make_sets(context, 10, 5);
    efv_dataset *dataset = make_dataset(context, sets);
    static const char *const labels[] = {"a", "rare"};
    assert_ok(context, efv_dataset_add(context, dataset, &(efv_input){.path = "absent.npy"}, labels,
                                       2, NULL));
    assert_ok(context, efv_context_set(context, "skip-unreadable", "true"));
    efv_model *model;
    assert_fails(context, efv_train(context, NULL, NULL, dataset, &model), EFV_ERROR_INPUT,
                 "class 'rare' has no readable input");
    efv_dataset_free(dataset);
}

static void a_bad_value_is_named_by_input_and_row(void **state) {
    efv_context *context = *state;
    efv_input *sets = make_sets(context, 40000, 4);
    efv_settings *settings = SETTINGS(context, "components", "2", "pca", "3", "samples", "500");
    efv_model *model, *none;
    assert_ok(context, efv_fit(context, settings, sets, INPUTS, &model));
    ((float *)sets[2].array.data)[39000 * 4 + 1] = NAN;
    float *vectors = test_memory(context, INPUTS * efv_model_dimension(model), sizeof *vectors);
    assert_fails(context, efv_encode(context, model, sets, INPUTS, vectors), EFV_ERROR_INPUT,
                 "input 2: row 39000 holds NaN in column 1");
    assert_fails(context, efv_fit(context, settings, sets, INPUTS, &none), EFV_ERROR_INPUT,
                 "input 2: row 39000 holds NaN in column 1");
    efv_model_free(model);
    efv_settings_free(settings);
}

static void a_newer_format_says_so(void **state) {
    efv_context *context = *state;
    void *bytes;
    size_t size;
    efv_model *model;
    assert_ok(context, efv_archive_pack(context, "{\"format\": 3}", NULL, 0, &bytes, &size));
    assert_fails(context, efv_model_from_bytes(context, bytes, size, &model), EFV_ERROR_INPUT,
                 "format version 3");
    efv_free(bytes);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(wrong_settings_are_named),
        CONTEXT_TEST(settings_that_cannot_be_followed_fail_early),
        CONTEXT_TEST(slips_in_calls_are_survived),
        CONTEXT_TEST(an_import_that_could_not_be_loaded_is_refused),
        CONTEXT_TEST(a_model_must_agree_with_itself),
        CONTEXT_TEST(skipping_must_not_empty_a_class_among_many_labels),
        CONTEXT_TEST(a_bad_value_is_named_by_input_and_row),
        CONTEXT_TEST(a_newer_format_says_so)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
