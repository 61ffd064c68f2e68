#include "job/learn/restart.h"

#include "base/map.h"
#include "job/fingerprint.h"
#include "job/run.h"

enum { MOST_RESTARTS = 20 };

static uint64_t hash_versions(const efv_attempts *attempts) {
    uint64_t hash = 0;
    for (size_t i = 0; i < attempts->count; i++)
        efv_hash_file_versions(&attempts->inputs[i], &hash);
    return hash;
}

efv_attempts efv_attempts_begin(const efv_context *context, const efv_input *inputs, size_t count) {
    efv_attempts attempts = {inputs, count, 0, 0};
    if (efv_job_options_of(context)->skip_unreadable)
        attempts.versions = hash_versions(&attempts);
    return attempts;
}

bool efv_should_restart(efv_context *context, efv_attempts *attempts, efv_status status) {
    if (!efv_is_input_failure(status) || !efv_job_options_of(context)->skip_unreadable ||
        attempts->restarts++ == MOST_RESTARTS)
        return false;
    const uint64_t before = attempts->versions;
    attempts->versions = hash_versions(attempts);
    double changes = attempts->versions != before;
    if (efv_team_finish(context, efv_team_sum(context, &changes, 1)) != EFV_OK || changes == 0)
        return false;
    efv_notice(context, "starting again, since an input has changed: %s", context->message);
    return true;
}
