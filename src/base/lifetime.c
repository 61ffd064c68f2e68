/* Making a context, and releasing all that it has gathered. */
#include "base/device.h"
#include "base/machine.h"

efv_context *efv_context_new(void) {
    efv_context *context = calloc(1, sizeof *context);
    if (!context)
        return NULL;
    context->threads = efv_machine_cores();
    context->isa = efv_best_isa();
    context->team.size = 1;
    return context;
}

void efv_context_free(efv_context *context) {
    if (!context)
        return;
    efv_use_device(context, 0);
    efv_drop_cache(context);
    for (size_t i = 0; i < context->worker_count; i++)
        efv_scratch_free(&context->workers[i]);
    efv_scratch_free(context);
    free(context->workers);
    free(context->job_options);
    free(context);
}
