#include "fake_team.h"
#include "job/fixtures.h"

enum { ENCODE, EVALUATE, FIT, TRAIN, CROSSVAL, FOLDS, KINDS };

/* Rank 1 gets the second of each pair, if the ranks `differ`. */
typedef struct request {
    size_t kind;
    bool differ;
    const efv_input *sets;
    efv_dataset *dataset;
    efv_model *models[2];
    efv_settings *settings[2];
} request;

static efv_status run_rank(efv_context *context, void *user) {
    const request *r = user;
    const size_t own = r->differ ? context->team.rank : 0;
    float *vectors;
    EFV_SCRATCH(context, vectors, INPUTS * efv_model_dimension(r->models[own]));
    EFV_FREED char *summary = NULL;
    efv_model *made = NULL;
    const efv_status status =
        r->kind == ENCODE     ? efv_encode(context, r->models[own], r->sets, INPUTS, vectors)
        : r->kind == EVALUATE ? efv_evaluate(context, r->models[own], r->dataset, &summary)
        : r->kind == FIT      ? efv_fit(context, r->settings[own], r->sets, INPUTS, &made)
        : r->kind == TRAIN    ? efv_train(context, NULL, r->models[own], r->dataset, &made)
        : r->kind == CROSSVAL
            ? efv_crossval(context, r->settings[own], NULL, r->dataset, 2, &summary)
            : efv_crossval(context, r->settings[0], NULL, r->dataset, 2 + own, &summary);
    efv_model_free(made);
    return status;
}

/* The two models have the same recipe and sizes, and differ only in what they learned. */
static void ranks_with_different_models_or_settings_are_refused(void **state) {
    efv_context *context = *state;
    request r = {.sets = make_sets(context, 30, 5)};
    r.dataset = make_dataset(context, r.sets);
    for (size_t i = 0; i < 2; i++) {
        efv_input *sets = make_sets(context, 30, 5);
        sets[0].array = sets[i].array;
        r.models[i] = train_model(context, SETTINGS(context, "components", "2", "c", "1"), sets);
        r.settings[i] = SETTINGS(context, "components", "2", "seed", i ? "5" : "6");
    }
    for (size_t i = 0; i < 2 * (size_t)KINDS; i++) {
        r.kind = i / 2;
        r.differ = i % 2;
        fake_team team = {2, run_rank, .user = &r};
        run_team(&team);
        for (const fake_rank *rank = team.ranks; rank < team.ranks + team.size; rank++)
            assert_fails(rank->context, rank->status, r.differ ? EFV_ERROR_USAGE : EFV_OK,
                         r.differ ? "the processes have different" : NULL);
        disband(&team);
    }
    for (size_t i = 0; i < 2; i++) {
        efv_model_free(r.models[i]);
        efv_settings_free(r.settings[i]);
    }
    efv_dataset_free(r.dataset);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(ranks_with_different_models_or_settings_are_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
