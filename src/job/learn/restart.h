/* Starting a learning job again when its files change under it. */
#pragma once

#include "base/team.h"

typedef struct efv_attempts {
    const efv_input *inputs;
    size_t count, restarts;
    uint64_t versions; /* of the files, when this attempt began */
} efv_attempts;

efv_attempts efv_attempts_begin(const efv_context *context, const efv_input *inputs, size_t count);
bool efv_should_restart(efv_context *context, efv_attempts *attempts, efv_status status);

/* Runs `call`, a whole learning job, and ends it with efv_team_finish. If it fails, the run may
 * skip inputs, and one of their files has vanished or changed meanwhile, it is run again. */
#define EFV_RUN_RESTARTING(context, inputs, count, call)                                           \
    __extension__({                                                                                \
        efv_attempts attempts_ = efv_attempts_begin(context, inputs, count);                       \
        efv_status status_;                                                                        \
        do                                                                                         \
            status_ = efv_team_finish(context, call);                                              \
        while (efv_should_restart(context, &attempts_, status_));                                  \
        status_;                                                                                   \
    })
