#include "base/throttle.h"

void efv_throttle_claim(efv_context *worker, size_t size) {
    efv_throttle *t = worker->throttle;
    if (!t)
        return;
    worker->held += size;
    if (worker->held <= t->allowance + worker->borrowed)
        return;
    const size_t more = worker->held - t->allowance - worker->borrowed;
    pthread_mutex_lock(&t->lock);
    if (worker->borrowed) {
        t->running_borrowers--;
        pthread_cond_broadcast(&t->changed);
    }
    /* Waiting borrowers go before newcomers, since finishing them frees memory. */
    while (t->lent + more > t->pool && (worker->borrowed ? t->running_borrowers : t->lent) > 0)
        pthread_cond_wait(&t->changed, &t->lock);
    t->lent += more;
    t->running_borrowers++;
    pthread_mutex_unlock(&t->lock);
    worker->borrowed += more;
}

void efv_throttle_repay(efv_context *worker) {
    efv_throttle *t = worker->throttle;
    if (!worker->borrowed)
        return;
    pthread_mutex_lock(&t->lock);
    t->lent -= worker->borrowed;
    t->running_borrowers--;
    pthread_cond_broadcast(&t->changed);
    pthread_mutex_unlock(&t->lock);
    worker->borrowed = 0;
}
