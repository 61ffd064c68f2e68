#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "job/fixtures.h"

typedef struct interruption {
    efv_context *context;
    const char *stage;
    bool resumed;
} interruption;

static void interrupt(void *user, const char *stage, size_t done, size_t total) {
    const interruption *i = user;
    (void)total;
    if (i->stage && strcmp(stage, i->stage) == 0 && done == 2)
        efv_context_cancel(i->context, true);
}

static void note_resumption(void *user, const char *text) {
    ((interruption *)user)->resumed |= strstr(text, "resuming") != NULL;
}

static void a_stopped_run_resumes_to_the_same_model(void **state) {
    efv_context *context = *state;
    const efv_input *images = make_images(context, 48);
    efv_dataset *dataset = make_dataset(context, images);
    efv_settings *settings = SETTINGS(context, "recipe", SMALL_RECIPE, "tolerance", "0");
    efv_model *straight, *resumed;
    assert_ok(context, efv_train(context, settings, NULL, dataset, &straight));

    static const char *const stages[] = {"fitting mixture 1 of 2", "fitting mixture 2 of 2",
                                         "encoding"};
    for (size_t i = 0; i < EFV_COUNT(stages); i++) {
        char folder[] = "checkpoint-XXXXXX";
        assert_ok(context, efv_context_set(context, "checkpoint", mkdtemp(folder)));
        assert_ok(context, efv_context_set(context, "checkpoint-interval", "0"));
        interruption stop = {context, stages[i], false};
        efv_context_observe(context, &(efv_observer){interrupt, note_resumption, &stop});
        assert_fails(context, efv_train(context, settings, NULL, dataset, &resumed),
                     EFV_ERROR_CANCELLED, "cancelled");
        stop.stage = NULL;
        efv_context_cancel(context, false);
        assert_ok(context, efv_train(context, settings, NULL, dataset, &resumed));
        assert_true(stop.resumed);
        assert_same_model(context, straight, resumed);
        assert_int_not_equal(access(folder, F_OK), 0);
        efv_model_free(resumed);
    }
    efv_model_free(straight);
    efv_settings_free(settings);
    efv_dataset_free(dataset);
}

/* The two jobs differ only in whether K may be lowered. */
static void jobs_that_share_a_folder_keep_apart(void **state) {
    efv_context *context = *state;
    const efv_input *images = make_images(context, 28);
    efv_settings *lowered =
        SETTINGS(context, "recipe", "paper-sift", "pca", "4", "samples", "400", "tolerance", "0");
    char folder[] = "checkpoint-XXXXXX";
    assert_ok(context, efv_context_set(context, "checkpoint", mkdtemp(folder)));
    assert_ok(context, efv_context_set(context, "checkpoint-interval", "0"));
    interruption stop = {context, "fitting the mixture", false};
    efv_context_observe(context, &(efv_observer){interrupt, note_resumption, &stop});
    efv_model *model;
    assert_fails(context, efv_fit(context, lowered, images, INPUTS, &model), EFV_ERROR_CANCELLED,
                 "cancelled");
    stop.stage = NULL;
    efv_context_cancel(context, false);

    efv_model_free(fit_model(context,
                             SETTINGS(context, "recipe", "paper-sift", "pca", "4", "samples", "400",
                                      "tolerance", "0", "components", "256"),
                             images));
    assert_false(stop.resumed);
    efv_model_free(fit_model(context, lowered, images));
    assert_true(stop.resumed);
    assert_int_not_equal(access(folder, F_OK), 0);
}

static void an_unusable_folder_is_found_at_the_start(void **state) {
    efv_context *context = *state;
    efv_model *model;
    assert_ok(context, efv_context_set(context, "checkpoint", "absent/checkpoint"));
    assert_fails(context, efv_fit(context, NULL, make_sets(context, 10, 5), INPUTS, &model),
                 EFV_ERROR_SYSTEM, "checkpoint folder absent/checkpoint");
}

int main(void) {
    const struct CMUnitTest tests[] = {CONTEXT_TEST(a_stopped_run_resumes_to_the_same_model),
                                       CONTEXT_TEST(jobs_that_share_a_folder_keep_apart),
                                       CONTEXT_TEST(an_unusable_folder_is_found_at_the_start)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
