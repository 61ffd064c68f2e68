#include "base/parallel.h"

#include <pthread.h>
#include <string.h>

#include "base/memory.h"

typedef struct loop {
    size_t count, slots;
    efv_task *task, *commit;
    void *job;

    pthread_mutex_t lock; /* guards all that follows */
    pthread_cond_t changed;
    size_t started, committed;
    bool *finished; /* by slot */
    size_t failed_index;
    efv_status status;
    const efv_context *culprit;
} loop;

typedef struct thread {
    loop *loop;
    efv_context *worker;
    pthread_t id;
} thread;

static efv_status run_scoped(efv_context *context, efv_task *task, size_t index, void *job) {
    EFV_SCOPE(context);
    EFV_TRY(efv_check_cancelled(context));
    return task(context, index, job);
}

/* Called with the lock held, which it gives up while the task runs. */
static void run_unlocked(loop *l, efv_context *context, efv_task *task, size_t index) {
    pthread_mutex_unlock(&l->lock);
    const efv_status status = run_scoped(context, task, index, l->job);
    pthread_mutex_lock(&l->lock);
    if (status != EFV_OK && index < l->failed_index) {
        l->failed_index = index;
        l->status = status;
        l->culprit = context;
    }
    pthread_cond_broadcast(&l->changed);
}

/* `committer` is the caller's context on the calling thread, and NULL on the others. */
static void take_part(loop *l, efv_context *worker, efv_context *committer) {
    pthread_mutex_lock(&l->lock);
    while (l->status == EFV_OK && (committer ? l->committed : l->started) < l->count) {
        if (committer && l->finished[l->committed % l->slots]) {
            l->finished[l->committed % l->slots] = false;
            run_unlocked(l, committer, l->commit, l->committed);
            l->committed++;
        } else if (l->started < l->count && (!l->commit || l->started < l->committed + l->slots)) {
            const size_t index = l->started++;
            run_unlocked(l, worker, l->task, index);
            l->finished[index % l->slots] = true;
        } else {
            pthread_cond_wait(&l->changed, &l->lock);
        }
    }
    pthread_mutex_unlock(&l->lock);
}

static void *thread_main(void *argument) {
    const thread *self = argument;
    take_part(self->loop, self->worker, NULL);
    return NULL;
}

static efv_status prepare_workers(efv_context *context, size_t count) {
    const size_t known = context->worker_count;
    EFV_RESERVE(context, context->workers, context->worker_count, count);
    memset(context->workers + known, 0, (context->worker_count - known) * sizeof(efv_context));
    for (size_t i = 0; i < count; i++) {
        efv_context *worker = &context->workers[i];
        worker->parent = context;
        worker->threads = worker->team.size = 1;
        worker->isa = context->isa;
        worker->device = context->device;
        worker->module = context->module;
        worker->memory = efv_memory_budget(context) / count;
    }
    return EFV_OK;
}

efv_status efv_parallel_ordered(efv_context *context, size_t count, size_t slots, efv_task *task,
                                efv_task *commit, void *job) {
    const size_t wanted = EFV_MIN(context->threads, count);
    if (wanted <= 1) {
        for (size_t index = 0; index < count; index++) {
            EFV_TRY(run_scoped(context, task, index, job));
            if (commit)
                EFV_TRY(run_scoped(context, commit, index, job));
        }
        return EFV_OK;
    }

    EFV_SCOPE(context);
    loop l = {.count = count,
              .slots = slots,
              .task = task,
              .commit = commit,
              .job = job,
              .lock = PTHREAD_MUTEX_INITIALIZER,
              .changed = PTHREAD_COND_INITIALIZER,
              .failed_index = SIZE_MAX};
    thread *threads;
    EFV_SCRATCH_ZEROED(context, l.finished, slots);
    EFV_SCRATCH(context, threads, wanted);
    EFV_TRY(prepare_workers(context, wanted));

    /* If the system refuses a thread, those that did start do its share. */
    size_t running = 1;
    for (; running < wanted; running++) {
        threads[running] = (thread){.loop = &l, .worker = &context->workers[running]};
        if (pthread_create(&threads[running].id, NULL, thread_main, &threads[running]) != 0)
            break;
    }
    take_part(&l, &context->workers[0], commit ? context : NULL);
    while (running > 1)
        pthread_join(threads[--running].id, NULL);
    pthread_cond_destroy(&l.changed);
    pthread_mutex_destroy(&l.lock);

    if (l.culprit && l.culprit != context)
        efv_set_message(context, "%s", l.culprit->message);
    return l.status;
}

efv_status efv_parallel_for(efv_context *context, size_t count, efv_task *task, void *job) {
    return efv_parallel_ordered(context, count, 1, task, NULL, job);
}
