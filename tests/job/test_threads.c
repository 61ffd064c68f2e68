/* Also run under ThreadSanitizer. */
#include <pthread.h>
#include <string.h>

#include "job/fixtures.h"

enum { CALLERS = 4 };

typedef struct caller {
    const efv_model *model;
    const efv_input *inputs;
    float scores[INPUTS * CLASSES];
    efv_status status;
    pthread_t thread;
} caller;

static void *call(void *argument) {
    caller *c = argument;
    efv_context *context = efv_context_new();
    c->status = efv_score(context, c->model, c->inputs, INPUTS, c->scores);
    efv_context_free(context);
    return NULL;
}

static void one_model_serves_many_threads(void **state) {
    efv_context *context = *state;
    const efv_input *images = make_images(context, 48);
    efv_model *model = train_model(context, SETTINGS(context, "recipe", SMALL_RECIPE), images);
    const float *expected = score_all(context, model, images);
    caller callers[CALLERS];
    for (caller *c = callers; c < callers + CALLERS; c++) {
        *c = (caller){.model = model, .inputs = images};
        assert_int_equal(pthread_create(&c->thread, NULL, call, c), 0);
    }
    for (caller *c = callers; c < callers + CALLERS; c++) {
        pthread_join(c->thread, NULL);
        assert_int_equal(c->status, EFV_OK);
        assert_memory_equal(c->scores, expected, sizeof c->scores);
    }
    efv_model_free(model);
}

static void check_thread_counts(efv_context *context, const char *recipe, const efv_input *inputs) {
    context->threads = 1;
    efv_model *serial = train_model(context, SETTINGS(context, "recipe", recipe), inputs);
    const float *vectors = encode_all(context, serial, inputs);
    float *alone = test_memory(context, efv_model_dimension(serial), sizeof *alone);
    for (context->threads = 2; context->threads <= 5; context->threads += 3) {
        efv_model *parallel = train_model(context, SETTINGS(context, "recipe", recipe), inputs);
        assert_same_model(context, serial, parallel);
        assert_ok(context, efv_encode(context, parallel, inputs, 1, alone));
        assert_memory_equal(alone, vectors, efv_model_dimension(serial) * sizeof *alone);
        efv_model_free(parallel);
    }
    efv_model_free(serial);
}

static void threads_change_no_bit_for_images(void **state) {
    check_thread_counts(*state, SMALL_RECIPE, make_images(*state, 120));
}

static void threads_change_no_bit_for_many_batches(void **state) {
    check_thread_counts(*state, "{\"components\": 3, \"iterations\": 1, \"reject\": 0.1}",
                        make_sets(*state, 33000, 4));
}

int main(void) {
    const struct CMUnitTest tests[] = {CONTEXT_TEST(one_model_serves_many_threads),
                                       CONTEXT_TEST(threads_change_no_bit_for_images),
                                       CONTEXT_TEST(threads_change_no_bit_for_many_batches)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
