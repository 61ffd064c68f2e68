/* Files that vanish or change after a job has checked them. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "fake_team.h"
#include "job/fixtures.h"

enum { VICTIM = 4, ROWS = 40, DIMENSION = 5 };
enum { FIT, TRAIN, CROSSVAL };

typedef struct scenario {
    size_t kind;
    const char *stage; /* at which the victim goes */
    bool skip, shorten, done;
    char folder[32], paths[INPUTS][48], checkpoint[48];
    const efv_input *sets;
    efv_input files[INPUTS];
    efv_settings *settings;
    efv_dataset *dataset;
    void *results[MOST_RANKS]; /* the bytes of a model, or a summary */
    size_t sizes[MOST_RANKS], restarts;
} scenario;

static void write_set(const scenario *s, size_t i, size_t rows) {
    FILE *file = fopen(s->paths[i], "we");
    for (size_t row = 0; row < rows; row++) {
        fwrite(&(int32_t){DIMENSION}, sizeof(int32_t), 1, file);
        fwrite((const float *)s->sets[i].array.data + row * DIMENSION, sizeof(float), DIMENSION,
               file);
    }
    fclose(file);
}

static void disturb(void *user, const char *stage, size_t done, size_t total) {
    scenario *s = user;
    if (s->done || !strstr(stage, s->stage) || done != total)
        return;
    s->done = true;
    if (s->shorten)
        write_set(s, VICTIM, ROWS / 2);
    else
        unlink(s->paths[VICTIM]);
}

static void count_restart(void *user, const char *text) {
    ((scenario *)user)->restarts += strstr(text, "starting again") != NULL;
}

static efv_status run_rank(efv_context *context, void *user) {
    scenario *s = user;
    const size_t rank = context->team.rank;
    if (rank == 0)
        context->observer = (efv_observer){disturb, count_restart, s};
    EFV_TRY(efv_context_set(context, "skip-unreadable", s->skip ? "true" : "false"));
    EFV_TRY(efv_context_set(context, "checkpoint", s->checkpoint));
    EFV_TRY(efv_context_set(context, "checkpoint-interval", "0"));
    if (s->kind == CROSSVAL) {
        char *summary;
        EFV_TRY(efv_crossval(context, s->settings, NULL, s->dataset, 2, &summary));
        s->results[rank] = summary;
        s->sizes[rank] = strlen(summary);
        return EFV_OK;
    }
    efv_model *model;
    EFV_TRY(s->kind == FIT ? efv_fit(context, s->settings, s->files, INPUTS, &model)
                           : efv_train(context, s->settings, NULL, s->dataset, &model));
    const efv_status status =
        efv_model_to_bytes(context, model, &s->results[rank], &s->sizes[rank]);
    efv_model_free(model);
    return status;
}

static void run(scenario *s, size_t ranks) {
    fake_team team = {ranks, run_rank, .user = s};
    run_team(&team);
    for (const fake_rank *rank = team.ranks; rank < team.ranks + ranks; rank++)
        if (s->skip)
            assert_ok(rank->context, rank->status);
        else
            assert_fails(rank->context, rank->status, EFV_ERROR_SYSTEM, s->paths[VICTIM]);
    disband(&team);
}

/* The result must be that of a run which found the files as they end up. */
static void check(efv_context *context, scenario s, size_t ranks) {
    assert_non_null(mkdtemp(strcpy(s.folder, "inputs-XXXXXX")));
    snprintf(s.checkpoint, sizeof s.checkpoint, "%s/resume", s.folder);
    s.sets = make_sets(context, ROWS, DIMENSION);
    for (size_t i = 0; i < INPUTS; i++) {
        snprintf(s.paths[i], sizeof *s.paths, "%s/%zu.fvecs", s.folder, i);
        s.files[i] = (efv_input){.path = s.paths[i]};
        write_set(&s, i, ROWS);
    }
    s.settings = SETTINGS(context, "components", "2");
    s.dataset = make_dataset(context, s.files);
    run(&s, ranks);
    if (s.skip) {
        scenario undisturbed = s;
        run(&undisturbed, ranks);
        assert_int_equal(s.restarts, 1);
        assert_int_equal(undisturbed.restarts, 1);
        for (size_t rank = 0; rank < ranks; rank++) {
            assert_int_equal(s.sizes[rank], undisturbed.sizes[rank]);
            assert_memory_equal(s.results[rank], undisturbed.results[rank], s.sizes[rank]);
            efv_free(s.results[rank]);
            efv_free(undisturbed.results[rank]);
        }
    }
    for (size_t i = 0; i < INPUTS; i++)
        unlink(s.paths[i]);
    assert_int_equal(rmdir(s.folder), 0);
    efv_dataset_free(s.dataset);
    efv_settings_free(s.settings);
}

static void a_job_that_may_skip_starts_again(void **state) {
    for (size_t ranks = 1; ranks <= 2; ranks++) {
        check(*state, (scenario){FIT, "checking inputs", .skip = true}, ranks);
        check(*state, (scenario){FIT, "checking inputs", .skip = true, .shorten = true}, ranks);
        check(*state, (scenario){TRAIN, "fitting the mixture", .skip = true}, ranks);
        check(*state, (scenario){CROSSVAL, "training the classifier", .skip = true}, ranks);
    }
}

static void any_other_job_names_the_file(void **state) {
    check(*state, (scenario){TRAIN, "checking inputs", .skip = false}, 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {CONTEXT_TEST(a_job_that_may_skip_starts_again),
                                       CONTEXT_TEST(any_other_job_names_the_file)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
