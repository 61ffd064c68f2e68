#include <math.h>
#include <stdio.h>
#include <string.h>

#include "job/fixtures.h"
#include "model/model.h"
#include "recipe/settings.h"

static void remember(void *last, const char *text) { snprintf(last, 256, "%s", text); }

static void k_is_lowered_only_if_it_was_not_chosen(void **state) {
    efv_context *context = *state;
    const efv_input *sets = make_sets(context, 10, 5);
    char notice[256] = "";
    efv_context_observe(context, &(efv_observer){.notice = remember, .user = notice});
    efv_model *model = fit_model(context, NULL, sets);
    assert_string_equal(notice, "lowering K from 256 to 4, as there are only 180 descriptors");
    efv_model_free(model);

    efv_settings *settings = SETTINGS(context, "components", "181");
    assert_fails(context, efv_fit(context, settings, sets, INPUTS, &model), EFV_ERROR_INPUT,
                 "K is 181, but there are only 180");
    efv_settings_free(settings);
    efv_model_free(fit_model(context, SETTINGS(context, "components", "180"), sets));
}

static void every_preset_learns_from_thumbnails(void **state) {
    efv_context *context = *state;
    const efv_input *images = make_images(context, 28);
    for (size_t i = 0; efv_recipe_name(i); i++) {
        if (strcmp(efv_recipe_name(i), "anomaly") == 0) /* It learns no classes. */
            continue;
        efv_model *model = train_model(
            context,
            SETTINGS(context, "recipe", efv_recipe_name(i), "components", "4", "samples", "2000"),
            images);
        const float *scores = score_all(context, model, images);
        for (size_t n = 0, ranking[CLASSES]; n < INPUTS; n++) {
            assert_int_equal(efv_rank(model, scores + n * CLASSES, ranking), 1);
            assert_int_equal(ranking[0], n % CLASSES);
        }
        efv_model_free(model);
    }
}

/* Without normalisation, a region's vector is that of the descriptors whose centres it holds. */
static void regions_pool_the_patches_inside_them(void **state) {
    efv_context *context = *state;
    const efv_input *images = make_images(context, 100);
    efv_model *model = fit_model(context,
                                 SETTINGS(context, "descriptor", "sift", "pca", "6", "components",
                                          "3", "min-pixels", "0", "pooling", "1x1,3x1,2x2",
                                          "cardinality", "false", "levels", "1", "step", "7"),
                                 images);
    const float *pooled = encode_all(context, model, images);
    efv_result *extracted;
    assert_ok(context, efv_extract(context, NULL, model, 0, images, &extracted));
    const efv_array *all = efv_result_array(extracted, "descriptors");
    const float(*places)[3] = efv_result_array(extracted, "positions")->data;

    size_t count;
    const efv_named_array *arrays = efv_mixture_arrays(model->channels[0].mixture, &count);
    efv_model *plain;
    assert_ok(context, efv_import(context, NULL, arrays, count, &plain));
    const size_t length = efv_model_dimension(plain);
    assert_int_equal(efv_model_dimension(model), 8 * length);

    static const float boxes[8][4] = {{0, 0, 6, 6}, {0, 0, 6, 2}, {0, 2, 6, 4}, {0, 4, 6, 6},
                                      {0, 0, 3, 3}, {3, 0, 6, 3}, {0, 3, 3, 6}, {3, 3, 6, 6}};
    float *inside = test_memory(context, all->shape[0] * 6, sizeof *inside);
    float *vector = test_memory(context, length, sizeof *vector);
    for (size_t r = 0; r < 8; r++) {
        efv_input set = {.kind = EFV_INPUT_DESCRIPTORS,
                         .array = {inside, EFV_FLOAT32, 2, {0, 6}, {0}, 0}};
        for (size_t n = 0; n < all->shape[0]; n++) {
            const float x = places[n][0] * 6 / 100, y = places[n][1] * 6 / 100;
            if (x >= boxes[r][0] && y >= boxes[r][1] && x < boxes[r][2] && y < boxes[r][3])
                memcpy(inside + 6 * set.array.shape[0]++, (const float *)all->data + 6 * n,
                       6 * sizeof *inside);
        }
        assert_ok(context, efv_encode(context, plain, &set, 1, vector));
        for (size_t i = 0; i < length; i++)
            assert_close(pooled[r * length + i] * sqrt(8), vector[i], 1e-3);
    }
    efv_result_free(extracted);
    efv_model_free(plain);
    efv_model_free(model);
}

static double number(const efv_result *result, const char *name) {
    return *(const double *)efv_result_array(result, name)->data;
}

static void check_explanation(efv_context *context, efv_settings *settings,
                              const efv_input *inputs) {
    efv_model *model = train_model(context, settings, inputs);
    const float *scores = score_all(context, model, inputs);
    for (size_t class_index = 0; class_index < CLASSES; class_index++) {
        efv_result *result;
        assert_ok(context, efv_explain(context, model, inputs, class_index, &result));
        const efv_array *parts = efv_result_array(result, "contributions");
        double sum = number(result, "bias") + number(result, "cardinality");
        for (size_t i = 0; i < parts->shape[0]; i++)
            sum += ((const double *)parts->data)[i];
        assert_close(sum, scores[class_index], 1e-4);
        assert_close(number(result, "score"), scores[class_index], 1e-5);
        efv_result_free(result);
    }
    efv_model_free(model);
}

static void contributions_sum_to_the_score(void **state) {
    efv_context *context = *state;
    efv_input *images = make_images(context, 48);
    images[0].boxes = &(efv_box){0, 0, 40, 48}; /* so that the cardinality term is not zero */
    images[0].box_count = 1;
    check_explanation(context, SETTINGS(context, "recipe", SMALL_RECIPE), images);
    check_explanation(context,
                      SETTINGS(context, "recipe", SMALL_RECIPE, "power", "0.3", "intra", "true"),
                      images);
    check_explanation(
        context, SETTINGS(context, "recipe", "paper-lbp", "components", "4", "power", "1"), images);
    check_explanation(context, SETTINGS(context, "components", "3", "pca", "4"),
                      make_sets(context, 50, 6));
}

static void a_vocabulary_is_reused_but_not_contradicted(void **state) {
    efv_context *context = *state;
    const efv_input *images = make_images(context, 48);
    efv_dataset *dataset = make_dataset(context, images);
    efv_model *vocabulary = fit_model(context, SETTINGS(context, "recipe", SMALL_RECIPE), images);
    efv_model *whole = train_model(context, SETTINGS(context, "recipe", SMALL_RECIPE), images),
              *reused;
    assert_ok(context, efv_train(context, NULL, vocabulary, dataset, &reused));
    assert_same_model(context, whole, reused);
    efv_model_free(reused);

    efv_settings *settings = SETTINGS(context, "components", "5");
    assert_fails(context, efv_train(context, settings, vocabulary, dataset, &reused),
                 EFV_ERROR_USAGE, "learned with another 'components'");
    efv_settings_free(settings);
    efv_model_free(whole);
    efv_model_free(vocabulary);
    efv_dataset_free(dataset);
}

static bool read_batch(void *sets, size_t index, efv_array *batch) {
    *batch = index < INPUTS ? ((const efv_input *)sets)[index].array : (efv_array){0};
    return true;
}

/* Batches are kept in memory or spilled, and listed arrays are read where they lie. */
static void where_rows_are_kept_changes_no_bit(void **state) {
    efv_context *context = *state;
    efv_input *sets = make_sets(context, 3000, 32);
    static const char *const sample_sizes[] = {"0", "50000"};
    for (size_t i = 0; i < EFV_COUNT(sample_sizes); i++) {
        efv_settings *settings =
            SETTINGS(context, "components", "3", "iterations", "3", "samples", sample_sizes[i]);
        efv_model *listed, *batched;
        context->memory = 0;
        assert_ok(context, efv_fit(context, settings, sets, INPUTS, &listed));
        for (context->memory = 32 << 24; context->memory >= 32 << 20; context->memory >>= 4) {
            assert_ok(context, efv_fit_batches(context, settings, read_batch, sets, &batched));
            assert_same_model(context, listed, batched);
            efv_model_free(batched);
        }
        efv_model_free(listed);
        efv_settings_free(settings);
    }
}

static void a_bound_on_pixels_moves_the_other(void **state) {
    efv_context *context = *state;
    static const struct {
        const char *name, *value;
        size_t both;
    } cases[] = {{"min-pixels", "400000", 400000}, {"max-pixels", "900", 900}};
    for (size_t i = 0; i < EFV_COUNT(cases); i++) {
        efv_settings *settings =
            SETTINGS(context, cases[i].name, cases[i].value, "descriptor", "auto");
        efv_recipe recipe;
        assert_ok(context, efv_settings_resolve(context, settings, EFV_IMAGES, 0, NULL, &recipe));
        assert_int_equal(recipe.channels[1].sampling.min_pixels, cases[i].both);
        assert_int_equal(recipe.channels[1].sampling.max_pixels, cases[i].both);
        assert_int_not_equal(recipe.channels[1].sampling.descriptor,
                             recipe.channels[0].sampling.descriptor);
        efv_settings_free(settings);
    }
}

/* Each matrix here is one number repeated, by strides of zero. */
static void an_empty_first_batch_does_not_hide_matrices(void **state) {
    efv_context *context = *state;
    efv_input *sets = test_memory(context, INPUTS, sizeof *sets);
    static const float values[] = {1, 2, 3, 5, 8};
    for (size_t i = 0; i < INPUTS; i++)
        sets[i] = (efv_input){.kind = EFV_INPUT_DESCRIPTORS,
                              .array = {.data = values,
                                        .type = EFV_FLOAT32,
                                        .rank = 3,
                                        .shape = {i ? EFV_COUNT(values) : 0, 2, 2},
                                        .strides = {sizeof *values}}};
    efv_settings *settings = SETTINGS(context, "components", "1");
    efv_model *batched;
    assert_ok(context, efv_fit_batches(context, settings, read_batch, sets, &batched));
    efv_model *listed = fit_model(context, settings, sets);
    assert_true(strcmp(efv_family_of(listed->recipe.channels)->name, "wishart") == 0);
    assert_same_model(context, listed, batched);
    efv_model_free(listed);
    efv_model_free(batched);
}

static void a_recipe_for_images_can_be_imported_into(void **state) {
    efv_context *context = *state;
    const efv_input *images = make_images(context, 48);
    efv_model *fitted = fit_model(
        context, SETTINGS(context, "recipe", "paper-dcov", "components", "2", "samples", "200"),
        images);
    size_t count, size;
    const efv_named_array *arrays = efv_mixture_arrays(fitted->channels[0].mixture, &count);
    efv_settings *settings = SETTINGS(context, "recipe", "paper-dcov");
    efv_model *imported, *loaded;
    void *bytes;
    assert_ok(context, efv_import(context, settings, arrays, count, &imported));
    assert_ok(context, efv_model_to_bytes(context, imported, &bytes, &size));
    assert_ok(context, efv_model_from_bytes(context, bytes, size, &loaded));
    assert_true(loaded->recipe.images);
    assert_int_equal(loaded->channels[0].feed->side, 9);
    efv_free(bytes);
    efv_settings_free(settings);
    efv_model_free(loaded);
    efv_model_free(imported);
    efv_model_free(fitted);
}

static void booleans_get_the_bernoulli_family(void **state) {
    efv_context *context = *state;
    static const bool bits[][3] = {{1, 0, 0}, {0, 1, 1}, {1, 1, 0}};
    efv_input *sets = test_memory(context, INPUTS, sizeof *sets);
    for (size_t i = 0; i < INPUTS; i++)
        sets[i] =
            (efv_input){.kind = EFV_INPUT_DESCRIPTORS,
                        .array = {.data = bits, .type = EFV_BOOL, .rank = 2, .shape = {3, 3}}};
    efv_model *plain = fit_model(context, NULL, sets);
    efv_model *projected = fit_model(context, SETTINGS(context, "pca", "2"), sets);
    assert_true(strcmp(efv_family_of(plain->recipe.channels)->name, "bernoulli") == 0);
    assert_true(strcmp(efv_family_of(projected->recipe.channels)->name, "gaussian") == 0);
    efv_model_free(plain);
    efv_model_free(projected);
}

static void a_class_from_no_evidence_comes_with_a_notice(void **state) {
    efv_context *context = *state;
    efv_input *images = make_images(context, 48);
    efv_model *model = train_model(context, SETTINGS(context, "recipe", SMALL_RECIPE), images);
    images[7].boxes = &(efv_box){0, 0, 2, 2};
    images[7].box_count = 1;
    for (context->threads = 1; context->threads <= 2; context->threads++) {
        char notice[256] = "";
        efv_context_observe(context, &(efv_observer){.notice = remember, .user = notice});
        score_all(context, model, images);
        assert_non_null(strstr(notice, "input 7: no patch fits"));
    }
    efv_model_free(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {CONTEXT_TEST(k_is_lowered_only_if_it_was_not_chosen),
                                       CONTEXT_TEST(every_preset_learns_from_thumbnails),
                                       CONTEXT_TEST(regions_pool_the_patches_inside_them),
                                       CONTEXT_TEST(contributions_sum_to_the_score),
                                       CONTEXT_TEST(a_vocabulary_is_reused_but_not_contradicted),
                                       CONTEXT_TEST(where_rows_are_kept_changes_no_bit),
                                       CONTEXT_TEST(a_bound_on_pixels_moves_the_other),

                                       CONTEXT_TEST(an_empty_first_batch_does_not_hide_matrices),
                                       CONTEXT_TEST(a_recipe_for_images_can_be_imported_into),
                                       CONTEXT_TEST(booleans_get_the_bernoulli_family),
                                       CONTEXT_TEST(a_class_from_no_evidence_comes_with_a_notice)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
