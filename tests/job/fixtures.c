#include "job/fixtures.h"

#include <math.h>

efv_input *make_images(efv_context *context, size_t side) {
    efv_input *inputs = test_memory(context, INPUTS, sizeof *inputs);
    efv_random random = {1, 0};
    for (size_t i = 0; i < INPUTS; i++) {
        uint8_t *pixels = test_memory(context, side * side, 1);
        const double angle = (double)(i % CLASSES) * M_PI / CLASSES;
        for (size_t y = 0; y < side; y++)
            for (size_t x = 0; x < side; x++) {
                const double phase = (double)x * cos(angle) + (double)y * sin(angle) + (double)i;
                pixels[y * side + x] =
                    (uint8_t)(100 + 60 * sin(0.7 * phase) + 50 * efv_random_uniform(&random));
            }
        inputs[i] = (efv_input){.kind = EFV_INPUT_PIXELS,
                                .array = {pixels, EFV_UINT8, 2, {side, side}, {0}, 0}};
    }
    return inputs;
}

efv_input *make_sets(efv_context *context, size_t rows, size_t dimension) {
    efv_input *inputs = test_memory(context, INPUTS, sizeof *inputs);
    efv_random random = {2, 0};
    for (size_t i = 0; i < INPUTS; i++) {
        float *values = test_memory(context, rows * dimension, sizeof *values);
        for (size_t n = 0; n < rows; n++)
            for (size_t d = 0; d < dimension; d++)
                values[n * dimension + d] =
                    (float)(random_normal(&random) + (d == i % CLASSES + n % 2 ? 4 : 0));
        inputs[i] = (efv_input){.kind = EFV_INPUT_DESCRIPTORS,
                                .array = {values, EFV_FLOAT32, 2, {rows, dimension}, {0}, 0}};
    }
    return inputs;
}

efv_dataset *make_dataset(efv_context *context, const efv_input *inputs) {
    static const char *const names[CLASSES] = {"a", "b", "c"};
    efv_dataset *dataset;
    assert_ok(context, efv_dataset_new(context, &dataset));
    for (size_t i = 0; i < INPUTS; i++)
        assert_ok(context,
                  efv_dataset_add(context, dataset, &inputs[i], &names[i % CLASSES], 1, NULL));
    return dataset;
}

efv_settings *make_settings(efv_context *context, const char *const *pairs) {
    efv_settings *settings;
    assert_ok(context, efv_settings_new(context, &settings));
    for (; *pairs; pairs += 2)
        assert_ok(context, efv_settings_set(context, settings, pairs[0], pairs[1]));
    return settings;
}

efv_model *fit_model(efv_context *context, efv_settings *settings, const efv_input *inputs) {
    efv_model *model;
    assert_ok(context, efv_fit(context, settings, inputs, INPUTS, &model));
    efv_settings_free(settings);
    return model;
}

efv_model *train_model(efv_context *context, efv_settings *settings, const efv_input *inputs) {
    efv_dataset *dataset = make_dataset(context, inputs);
    efv_model *model;
    assert_ok(context, efv_train(context, settings, NULL, dataset, &model));
    efv_dataset_free(dataset);
    efv_settings_free(settings);
    return model;
}

float *encode_all(efv_context *context, const efv_model *model, const efv_input *inputs) {
    float *vectors = test_memory(context, INPUTS * efv_model_dimension(model), sizeof *vectors);
    assert_ok(context, efv_encode(context, model, inputs, INPUTS, vectors));
    return vectors;
}

float *score_all(efv_context *context, const efv_model *model, const efv_input *inputs) {
    float *scores = test_memory(context, INPUTS * efv_model_class_count(model), sizeof *scores);
    assert_ok(context, efv_score(context, model, inputs, INPUTS, scores));
    return scores;
}

void assert_same_model(efv_context *context, const efv_model *a, const efv_model *b) {
    void *bytes[2];
    size_t sizes[2];
    assert_ok(context, efv_model_to_bytes(context, a, &bytes[0], &sizes[0]));
    assert_ok(context, efv_model_to_bytes(context, b, &bytes[1], &sizes[1]));
    assert_int_equal(sizes[0], sizes[1]);
    assert_memory_equal(bytes[0], bytes[1], sizes[0]);
    efv_free(bytes[0]);
    efv_free(bytes[1]);
}
