/* A team whose ranks are threads that meet at a barrier. */
#pragma once

#include <pthread.h>

#include "support.h"

enum { MOST_RANKS = 3 };

typedef struct fake_rank {
    struct fake_team *team;
    efv_context *context;
    efv_status status;
    pthread_t thread;
    const void *data; /* its offer to the current reduction */
    size_t size;
} fake_rank;

typedef struct fake_team {
    size_t size;
    efv_status (*work)(efv_context *context, void *user); /* must assert nothing */
    void *user;
    pthread_barrier_t barrier;
    fake_rank ranks[MOST_RANKS];
} fake_team;

/* Runs `work` and then efv_team_finish on every rank. Odd ranks have two threads, the others one.
 * The contexts, with their messages and scratch memory, last until the team is disbanded. */
void run_team(fake_team *team);
void disband(fake_team *team);
