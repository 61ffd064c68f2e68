#include <math.h>

#include "fake_team.h"
#include "head/fixture.h"

typedef struct training {
    const dataset *data;
    double c;
    size_t memory; /* of the last rank */
    size_t store_memory;
    size_t reports; /* of progress, by rank 0 */
    trained models[MOST_RANKS];
} training;

static void count_report(void *user, const char *stage, size_t done, size_t total) {
    (void)stage, (void)done, (void)total;
    ++*(size_t *)user;
}

static efv_status train_rank(efv_context *context, void *user) {
    training *t = user;
    const size_t rank = context->team.rank;
    if (rank == 0)
        context->observer = (efv_observer){.progress = count_report, .user = &t->reports};
    return try_training(context, t->data, t->c, t->store_memory ? t->store_memory : AMPLE,
                        rank + 1 == context->team.size ? t->memory : AMPLE, &t->models[rank]);
}

static void check_teams(efv_context *context, const dataset *data, double c, size_t memory,
                        double tolerance) {
    const trained alone = fit(context, data, c, memory);
    for (size_t size = 2; size <= MOST_RANKS; size++) {
        training t = {data, c, .memory = memory};
        fake_team team = {size, train_rank, .user = &t};
        run_team(&team);
        for (size_t rank = 0; rank < size; rank++) {
            assert_ok(team.ranks[rank].context, team.ranks[rank].status);
            assert_same_model(data, &t.models[rank], &t.models[0]);
        }
        assert_true(t.models[0].c == alone.c);
        assert_close(largest_score_gap(data, &t.models[0], &alone), 0, tolerance);
        assert_int_equal(t.models[0].held_out.count, alone.held_out.count);
        for (size_t i = 0; i < alone.held_out.count * data->labels.class_count; i++)
            assert_close(t.models[0].held_out.scores[i], alone.held_out.scores[i], 10 * tolerance);
        disband(&team);
    }
}

static void teams_share_a_gram_matrix(void **state) {
    const dataset data = make_dataset(*state, 290, 2300, 4, 0.08, 0);
    check_teams(*state, &data, NAN, AMPLE, 1e-6);
}

static void teams_share_a_gram_matrix_on_disk(void **state) {
    const dataset data = make_dataset(*state, 700, 90, 3, 0.3, 0);
    check_teams(*state, &data, NAN, 1200000, 1e-6);
}

static void teams_pass_models_around(void **state) {
    const dataset data = make_dataset(*state, 100, 90, 4, 0.5, 1);
    check_teams(*state, &data, NAN, below_gram(&data), 0.01);
    check_teams(*state, &data, 10, 11000, 0.01); /* in batches of classes */
}

/* Each pass reports once. Here each rank holds classes that the other lacks. */
static void a_team_needs_few_more_passes(void **state) {
    const dataset data = make_dataset(*state, 1200, 1000, 4, 0.1, 0);
    training runs[2];
    for (size_t i = 0; i < EFV_COUNT(runs); i++) {
        runs[i] = (training){&data, 16, .memory = below_gram(&data)};
        fake_team team = {1 + i, train_rank, .user = &runs[i]};
        run_team(&team);
        assert_ok(team.ranks[0].context, team.ranks[0].status);
        disband(&team);
    }
    assert_in_range(runs[1].reports, 5, runs[0].reports * 4 / 3);
}

static void teams_stream_from_disk(void **state) {
    const dataset data = make_dataset(*state, 900, 1000, 4, 0.1, 0);
    const trained exact = fit(*state, &data, 16, AMPLE);
    training t = {&data, 16, .memory = 250000, .store_memory = 100000};
    fake_team team = {2, train_rank, .user = &t};
    run_team(&team);
    assert_ok(team.ranks[0].context, team.ranks[0].status);
    assert_same_model(&data, &t.models[1], &t.models[0]);
    assert_close(largest_score_gap(&data, &t.models[0], &exact), 0, 0.03);
    disband(&team);
}

static void teams_sum_newton_steps(void **state) {
    const dataset data = make_dataset(*state, 400, 20, 3, 0.5, 0);
    check_teams(*state, &data, 1000, below_gram(&data), 0.01);
}

static void teams_search_on_a_subset(void **state) {
    const dataset data = make_dataset(*state, 6200, 5, 2, 3, 0);
    check_teams(*state, &data, NAN, below_gram(&data), 0.01);
}

static void a_rank_may_have_no_vector(void **state) {
    const dataset data = make_dataset(*state, 2, 20, 2, 1, 0);
    check_teams(*state, &data, NAN, AMPLE, 1e-6);
    check_teams(*state, &data, NAN, below_gram(&data), 0.01);
    check_teams(*state, &data, 1e6, AMPLE, 0.01);
}

static void one_failure_ends_every_rank(void **state) {
    const dataset data = make_dataset(*state, 9, 20, 2, 1, 0);
    data.vectors[data.dimension] = NAN;
    fake_team team = {MOST_RANKS, train_rank, .user = &(training){&data, 1, .memory = AMPLE}};
    run_team(&team);
    for (const fake_rank *rank = team.ranks; rank < team.ranks + team.size; rank++)
        assert_fails(rank->context, rank->status, EFV_ERROR_INPUT, "NaN");
    disband(&team);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(teams_share_a_gram_matrix),  CONTEXT_TEST(teams_share_a_gram_matrix_on_disk),
        CONTEXT_TEST(teams_pass_models_around),   CONTEXT_TEST(a_team_needs_few_more_passes),
        CONTEXT_TEST(teams_stream_from_disk),     CONTEXT_TEST(teams_sum_newton_steps),
        CONTEXT_TEST(teams_search_on_a_subset),   CONTEXT_TEST(a_rank_may_have_no_vector),
        CONTEXT_TEST(one_failure_ends_every_rank)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
