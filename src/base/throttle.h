/* Makes the workers of a map wait for each other when their inputs are too large to hold at once.
 *
 * Each worker has an allowance of memory. It borrows what it needs beyond that from a pool, and
 * repays at the end of its task. If the pool is too small, it waits until no other borrower is
 * running and then goes ahead alone, so there is no deadlock and no input is refused. */
#pragma once

#include <pthread.h>

#include "base/context.h"

typedef struct efv_throttle {
    size_t allowance, pool;
    pthread_mutex_t lock; /* guards all that follows */
    pthread_cond_t changed;
    size_t lent, running_borrowers;
} efv_throttle;

/* Counts `size` more bytes as held by the worker's task, and may wait first. On a context with no
 * throttle it does nothing. base/memory.h calls it; so should code that is about to make a library
 * allocate much. */
void efv_throttle_claim(efv_context *worker, size_t size);

/* Ends a task, once the worker holds no more than its allowance. */
void efv_throttle_repay(efv_context *worker);
