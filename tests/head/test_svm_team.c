/* Teams of threads that meet at a barrier. */
#include <math.h>
#include <pthread.h>
#include <string.h>

#include "base/team.h"
#include "head/fixture.h"

enum { MOST_RANKS = 3 };

typedef struct member {
    struct team *team;
    efv_context *context;
    pthread_t thread;
    size_t memory, size; /* `size` and `data` are its offer to the current reduction */
    const void *data;
    trained model;
    efv_status status;
} member;

typedef struct team {
    size_t size;
    const dataset *data;
    double c;
    size_t reports; /* of progress, by rank 0 */
    pthread_barrier_t barrier;
    member members[MOST_RANKS];
} team;

/* Fails if the ranks disagree on the size, or if it is not called by a rank's own thread. */
static bool all_reduce(void *user, void *data, size_t count, efv_reduction reduction) {
    member *self = user;
    team *t = self->team;
    self->data = data;
    self->size = reduction == EFV_SUM_DOUBLES ? count * sizeof(double) : count;
    void *total = calloc(1, self->size + 1);
    pthread_barrier_wait(&t->barrier);
    bool ok = total && pthread_equal(pthread_self(), self->thread);
    for (const member *m = t->members; ok && m < t->members + t->size; m++) {
        ok = m->size == self->size;
        for (size_t i = 0; ok && i < count; i++)
            if (reduction == EFV_SUM_DOUBLES)
                ((double *)total)[i] += ((const double *)m->data)[i];
            else
                ((char *)total)[i] |= ((const char *)m->data)[i];
    }
    pthread_barrier_wait(&t->barrier);
    if (ok)
        memcpy(data, total, self->size);
    free(total);
    return ok;
}

static void *run_member(void *argument) {
    member *self = argument;
    self->thread = pthread_self();
    const efv_status status = try_training(self->context, self->team->data, self->team->c, AMPLE,
                                           self->memory, &self->model);
    self->status = efv_team_finish(self->context, status);
    return NULL;
}

static void count_report(void *user, const char *stage, size_t done, size_t total) {
    (void)stage, (void)done, (void)total;
    ++*(size_t *)user;
}

/* Only the last rank is held to `memory`. */
static void run_team(team *t, size_t memory) {
    pthread_t threads[MOST_RANKS];
    pthread_barrier_init(&t->barrier, NULL, (unsigned)t->size);
    for (size_t rank = 0; rank < t->size; rank++) {
        member *m = &t->members[rank];
        *m = (member){.team = t,
                      .context = efv_context_new(),
                      .memory = rank + 1 == t->size ? memory : AMPLE};
        assert_non_null(m->context);
        m->context->threads = 1 + rank % 2;
        if (rank == 0)
            efv_context_observe(m->context,
                                &(efv_observer){.progress = count_report, .user = &t->reports});
        efv_context_join(m->context, &(efv_team){rank, t->size, all_reduce, m});
        assert_int_equal(pthread_create(&threads[rank], NULL, run_member, m), 0);
    }
    for (size_t rank = 0; rank < t->size; rank++)
        pthread_join(threads[rank], NULL);
    pthread_barrier_destroy(&t->barrier);
}

static void disband(team *t) {
    for (size_t rank = 0; rank < t->size; rank++)
        efv_context_free(t->members[rank].context);
}

static void check_teams(efv_context *context, const dataset *data, double c, size_t memory,
                        double tolerance) {
    const trained alone = fit(context, data, c, memory);
    for (size_t size = 2; size <= MOST_RANKS; size++) {
        team t = {.size = size, .data = data, .c = c};
        run_team(&t, memory);
        for (const member *m = t.members; m < t.members + size; m++) {
            assert_ok(m->context, m->status);
            assert_same_model(data, &m->model, &t.members[0].model);
        }
        assert_true(t.members[0].model.c == alone.c);
        assert_close(largest_score_gap(data, &t.members[0].model, &alone), 0, tolerance);
        disband(&t);
    }
}

static void teams_share_a_gram_matrix(void **state) {
    const dataset data = make_dataset(*state, 290, 2300, 4, 0.08, 0);
    check_teams(*state, &data, NAN, AMPLE, 1e-6);
}

static void teams_pass_models_around(void **state) {
    const dataset data = make_dataset(*state, 100, 90, 4, 0.5, 1);
    check_teams(*state, &data, NAN, below_gram(&data), 0.01);
    check_teams(*state, &data, 10, 11000, 0.01); /* in batches of classes */
}

/* Each pass reports once. Here each rank holds classes that the other lacks. */
static void a_team_needs_few_more_passes(void **state) {
    const dataset data = make_dataset(*state, 1200, 1000, 4, 0.1, 0);
    team teams[] = {{.size = 1, .data = &data, .c = 16}, {.size = 2, .data = &data, .c = 16}};
    for (team *t = teams; t < teams + EFV_COUNT(teams); t++) {
        run_team(t, below_gram(&data));
        assert_ok(t->members[0].context, t->members[0].status);
        disband(t);
    }
    assert_in_range(teams[1].reports, 5, teams[0].reports * 4 / 3);
}

static void teams_sum_newton_steps(void **state) {
    const dataset data = make_dataset(*state, 400, 20, 3, 0.5, 0);
    check_teams(*state, &data, 1000, below_gram(&data), 0.01);
}

static void teams_search_on_a_subset(void **state) {
    const dataset data = make_dataset(*state, 6200, 5, 2, 3, 0);
    check_teams(*state, &data, NAN, 4 << 20, 0.01);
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
    team t = {.size = MOST_RANKS, .data = &data, .c = 1};
    run_team(&t, AMPLE);
    for (const member *m = t.members; m < t.members + t.size; m++)
        assert_fails(m->context, m->status, EFV_ERROR_INPUT, "NaN");
    disband(&t);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(teams_share_a_gram_matrix),    CONTEXT_TEST(teams_pass_models_around),
        CONTEXT_TEST(a_team_needs_few_more_passes), CONTEXT_TEST(teams_sum_newton_steps),
        CONTEXT_TEST(teams_search_on_a_subset),     CONTEXT_TEST(a_rank_may_have_no_vector),
        CONTEXT_TEST(one_failure_ends_every_rank)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
