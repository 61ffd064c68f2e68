/* The state of a run, and how failures, progress and notices leave the library. */
#pragma once

#include <stdatomic.h>

#include "base/common.h"
#include "base/isa.h"

typedef struct efv_scratch_block {
    void *memory;
    size_t size;
} efv_scratch_block;

struct efv_context {
    size_t threads;
    efv_isa isa;
    size_t memory;            /* bytes that a job may hold; read it through efv_memory_budget */
    const char *spill_prefix; /* how the paths of temporary files start, or NULL */
    struct efv_job_options *job_options; /* those that only whole jobs read; NULL or for free() */
    size_t device;                       /* as in efv_array */
    const struct efv_device_module *module;
    struct efv_card *card; /* this context's own queue and buffers, once it has used the device */
    efv_observer observer;
    const char *phase; /* a prefix for the stage in progress reports, or NULL */
    efv_team team;
    bool team_failed; /* every rank has already learned of the current failure */

    atomic_bool cancelled;
    const efv_context *parent; /* of a worker */
    efv_context *workers;      /* kept between parallel loops for their scratch blocks */
    size_t worker_count;

    efv_scratch_block *scratch;
    size_t scratch_used, scratch_capacity;
    struct efv_throttle *throttle; /* set while a worker runs a task of a map */
    size_t held, borrowed;         /* bytes of that task, as base/throttle.h counts them */

    void *cache; /* what a job keeps for all its workers, such as open files */
    void (*free_cache)(void *cache);

    char message[EFV_MESSAGE_SIZE];
};

/* Returns a failure to the caller. */
#define EFV_TRY(call)                                                                              \
    do {                                                                                           \
        const efv_status tried_ = (call);                                                          \
        if (tried_ != EFV_OK)                                                                      \
            return tried_;                                                                         \
    } while (0)

void efv_set_message(efv_context *context, const char *format, ...) EFV_PRINTF(2);
void efv_prefix_message(efv_context *context, const char *format, ...) EFV_PRINTF(2);

/* Sets the message and yields the status. A macro, so that static analysis sees the status. */
#define EFV_FAIL(context, status, ...) (efv_set_message(context, __VA_ARGS__), (status))

/* Like EFV_TRY, and puts "<formatted text>: " before the message. */
#define EFV_TRY_IN(context, call, ...)                                                             \
    do {                                                                                           \
        const efv_status tried_ = (call);                                                          \
        if (tried_ != EFV_OK)                                                                      \
            return efv_prefix_message(context, __VA_ARGS__), tried_;                               \
    } while (0)

void efv_set_system_message(efv_context *context, const char *action, const char *path);

/* "cannot <action> <path>: <errno's text>" */
#define EFV_FAIL_SYSTEM(context, action, path)                                                     \
    (efv_set_system_message(context, action, path), EFV_ERROR_SYSTEM)

/* Adds a remark, such as a remedy, to the end of the message. */
void efv_extend_message(efv_context *context, const char *remark);

/* Parallel loops check this between tasks; long serial loops must call it themselves. */
efv_status efv_check_cancelled(efv_context *context);

/* Both are silent on a worker's context, except that a map holds notices until their turn. */
void efv_progress(efv_context *context, const char *stage, size_t done, size_t total);
void efv_notice(efv_context *context, const char *format, ...) EFV_PRINTF(2);

/* Called when a job ends, so that the next one reads its files afresh. */
void efv_drop_cache(efv_context *context);

/* Seconds on a monotonic clock. */
double efv_now(void);
