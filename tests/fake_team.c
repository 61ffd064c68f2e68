#include "fake_team.h"

#include <string.h>

#include "base/team.h"

/* Fails if the ranks disagree on the size, or if it is not called by a rank's own thread. */
static bool all_reduce(void *user, void *data, size_t count, efv_reduction reduction) {
    fake_rank *self = user;
    fake_team *t = self->team;
    self->data = data;
    self->size = reduction == EFV_SUM_DOUBLES ? count * sizeof(double) : count;
    void *total = calloc(1, self->size + 1);
    pthread_barrier_wait(&t->barrier);
    bool ok = total && pthread_equal(pthread_self(), self->thread);
    for (const fake_rank *m = t->ranks; ok && m < t->ranks + t->size; m++) {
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

static void *run_rank(void *argument) {
    fake_rank *self = argument;
    self->thread = pthread_self();
    self->status =
        efv_team_finish(self->context, self->team->work(self->context, self->team->user));
    return NULL;
}

void run_team(fake_team *team) {
    pthread_t threads[MOST_RANKS];
    pthread_barrier_init(&team->barrier, NULL, (unsigned)team->size);
    for (size_t i = 0; i < team->size; i++) {
        fake_rank *rank = &team->ranks[i];
        *rank = (fake_rank){.team = team, .context = efv_context_new()};
        assert_non_null(rank->context);
        rank->context->threads = 1 + i % 2;
        efv_context_join(rank->context, &(efv_team){i, team->size, all_reduce, rank});
        assert_int_equal(pthread_create(&threads[i], NULL, run_rank, rank), 0);
    }
    for (size_t i = 0; i < team->size; i++)
        pthread_join(threads[i], NULL);
    pthread_barrier_destroy(&team->barrier);
}

void disband(fake_team *team) {
    for (size_t i = 0; i < team->size; i++)
        efv_context_free(team->ranks[i].context);
}
