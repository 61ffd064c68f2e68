#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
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

/* A training run on sets that saves after every step, and may do something once it has saved half
 * of its vectors. */
typedef struct job {
    efv_context *context;
    const efv_input *sets;
    const char *components;
    char folder[32], notices[4096];
    void (*midway)(struct job *job);
    size_t encoded;
    efv_model *expected;
} job;

static void watch(void *user, const char *stage, size_t done, size_t total) {
    job *j = user;
    j->encoded += strcmp(stage, "encoding") == 0;
    if (j->midway && strcmp(stage, "encoding") == 0 && done == total / 2 + 1)
        j->midway(j);
}

static void keep_notice(void *user, const char *text) {
    job *j = user;
    snprintf(j->notices + strlen(j->notices), sizeof j->notices - strlen(j->notices), "%s\n", text);
}

/* Whatever happens, a run that succeeds must give the model of an undisturbed one. */
static efv_status run(job *j, void (*midway)(job *), const char *notice) {
    efv_context *context = j->context;
    j->midway = midway;
    j->encoded = 0;
    j->notices[0] = '\0';
    context->threads = 1;
    efv_context_cancel(context, false);
    assert_ok(context, efv_context_set(context, "checkpoint", j->folder));
    assert_ok(context, efv_context_set(context, "checkpoint-interval", "0"));
    efv_context_observe(context, &(efv_observer){watch, keep_notice, j});
    efv_dataset *dataset = make_dataset(context, j->sets);
    efv_settings *settings = SETTINGS(context, "components", j->components);
    efv_model *model = NULL;
    const efv_status status = efv_train(context, settings, NULL, dataset, &model);
    if (model && j->expected)
        assert_same_model(context, model, j->expected);
    if (notice ? !strstr(j->notices, notice) : j->notices[0])
        fail_msg("the notices are: %s", j->notices);
    efv_model_free(model);
    efv_settings_free(settings);
    efv_dataset_free(dataset);
    return status;
}

static job new_job(efv_context *context) {
    job j = {context, make_sets(context, 60, 40), "4", .folder = "checkpoint-XXXXXX"};
    j.expected = train_model(context, SETTINGS(context, "components", j.components), j.sets);
    assert_non_null(mkdtemp(j.folder));
    return j;
}

static void finish(job *j) {
    assert_int_not_equal(access(j->folder, F_OK), 0);
    efv_model_free(j->expected);
}

static void cancel(job *j) { efv_context_cancel(j->context, true); }

static FILE *open_saved(const job *j, const char *kind) {
    char pattern[128];
    glob_t found;
    snprintf(pattern, sizeof pattern, "%s/*-%s*", j->folder, kind);
    assert_int_equal(glob(pattern, 0, NULL, &found), 0);
    FILE *file = fopen(found.gl_pathv[0], "r+e");
    globfree(&found);
    return file;
}

static void damage(const job *j, const char *kind) {
    FILE *file = open_saved(j, kind);
    fseek(file, 0, SEEK_END);
    fseek(file, ftell(file) / 2, SEEK_SET);
    fputs("damage", file);
    fclose(file);
}

static void only_intact_parts_are_used(void **state) {
    job j = new_job(*state);
    assert_int_equal(run(&j, cancel, NULL), EFV_ERROR_CANCELLED);
    assert_ok(j.context, run(&j, NULL, "resuming"));
    assert_int_equal(j.encoded, INPUTS / 2);

    assert_int_equal(run(&j, cancel, NULL), EFV_ERROR_CANCELLED);
    damage(&j, "vectors");
    assert_ok(j.context, run(&j, NULL, "only 4 of the vectors"));
    assert_int_equal(j.encoded, INPUTS - 4);

    assert_int_equal(run(&j, cancel, NULL), EFV_ERROR_CANCELLED);
    damage(&j, "vocabulary");
    assert_ok(j.context, run(&j, NULL, "vocabulary is damaged"));
    finish(&j);
}

static void a_checkpoint_of_another_job_says_how_it_differs(void **state) {
    job j = new_job(*state), other = j;
    assert_int_equal(run(&j, cancel, NULL), EFV_ERROR_CANCELLED);
    other.expected = NULL;
    other.components = "3";
    assert_ok(j.context, run(&other, NULL, "other settings"));
    other.components = j.components;
    other.sets = make_sets(j.context, 61, 40);
    assert_ok(j.context, run(&other, NULL, "other inputs"));
    assert_ok(j.context, run(&j, NULL, "resuming"));
    finish(&j);
}

static void run_twin_then_damage(job *j) {
    job twin = *j;
    twin.context = efv_context_new();
    assert_ok(twin.context, run(&twin, NULL, "in use by another job"));
    assert_int_equal(twin.encoded, INPUTS);
    efv_context_free(twin.context);
    damage(j, "vectors");
}

static void nothing_done_to_the_folder_reaches_a_running_job(void **state) {
    job j = new_job(*state);
    assert_ok(j.context, run(&j, run_twin_then_damage, NULL));
    finish(&j);
}

static void a_checkpoint_that_cannot_be_written_is_given_up(void **state) {
    job j = new_job(*state);
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    signal(SIGXFSZ, SIG_IGN);
    const rlim_t limits[] = {100, 10000}; /* too little for the vocabulary, and for the vectors */
    for (size_t i = 0; i < EFV_COUNT(limits); i++) {
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){limits[i], before.rlim_max});
        const efv_status status = run(&j, NULL, i ? "-vectors-" : "going on without checkpoints");
        setrlimit(RLIMIT_FSIZE, &before);
        assert_ok(j.context, status);
    }
    finish(&j);
}

static void an_unusable_folder_is_found_at_the_start(void **state) {
    efv_context *context = *state;
    efv_model *model;
    assert_ok(context, efv_context_set(context, "checkpoint", "absent/checkpoint"));
    assert_fails(context, efv_fit(context, NULL, make_sets(context, 10, 5), INPUTS, &model),
                 EFV_ERROR_SYSTEM, "checkpoint folder absent/checkpoint");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(a_stopped_run_resumes_to_the_same_model),
        CONTEXT_TEST(jobs_that_share_a_folder_keep_apart),
        CONTEXT_TEST(only_intact_parts_are_used),
        CONTEXT_TEST(a_checkpoint_of_another_job_says_how_it_differs),
        CONTEXT_TEST(nothing_done_to_the_folder_reaches_a_running_job),
        CONTEXT_TEST(a_checkpoint_that_cannot_be_written_is_given_up),
        CONTEXT_TEST(an_unusable_folder_is_found_at_the_start)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
