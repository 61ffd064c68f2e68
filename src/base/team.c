#include "base/team.h"

#include <string.h>

#include "base/memory.h"

static efv_status reduce(efv_context *context, void *data, size_t count, efv_reduction reduction) {
    if (context->team.all_reduce(context->team.user, data, count, reduction))
        return EFV_OK;
    context->team_failed = true;
    return EFV_FAIL(context, EFV_ERROR_SYSTEM, "lost contact with the other processes");
}

/* Gives every rank the status and message of the lowest rank that has failed. */
static efv_status agree(efv_context *context, efv_status status) {
    double failures = status != EFV_OK;
    EFV_TRY(reduce(context, &failures, 1, EFV_SUM_DOUBLES));
    if (failures == 0)
        return EFV_OK;
    struct {
        efv_status status;
        char message[EFV_MESSAGE_SIZE];
    } report = {0};
    for (size_t rank = 0; report.status == EFV_OK; rank++) {
        if (rank == context->team.rank && status != EFV_OK) {
            report.status = status;
            memcpy(report.message, context->message, sizeof report.message);
        }
        EFV_TRY(reduce(context, &report, sizeof report, EFV_OR_BYTES));
    }
    context->team_failed = true;
    return EFV_FAIL(context, report.status, "%s", report.message);
}

static efv_status step(efv_context *context, void *data, size_t count, efv_reduction reduction) {
    if (context->team.size == 1)
        return EFV_OK;
    EFV_TRY(agree(context, EFV_OK));
    return reduce(context, data, count, reduction);
}

efv_status efv_team_sum(efv_context *context, double *values, size_t count) {
    return step(context, values, count, EFV_SUM_DOUBLES);
}

efv_status efv_team_gather(efv_context *context, void *bytes, size_t size) {
    return step(context, bytes, size, EFV_OR_BYTES);
}

efv_status efv_team_least(efv_context *context, size_t *value) {
    EFV_SCOPE(context);
    size_t *values;
    EFV_SCRATCH_ZEROED(context, values, context->team.size);
    values[context->team.rank] = *value;
    EFV_TRY(efv_team_gather(context, values, context->team.size * sizeof *values));
    for (size_t rank = 0; rank < context->team.size; rank++)
        *value = EFV_MIN(*value, values[rank]);
    return EFV_OK;
}

efv_status efv_team_finish(efv_context *context, efv_status status) {
    if (context->team.size > 1 && !context->team_failed)
        status = agree(context, status);
    context->team_failed = false;
    efv_drop_cache(context);
    return status;
}
