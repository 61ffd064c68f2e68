#include "base/context.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

const char *efv_version(void) { return EFV_VERSION; }

void efv_drop_cache(efv_context *context) {
    if (context->cache)
        context->free_cache(context->cache);
    context->cache = NULL;
}

const char *efv_context_message(const efv_context *context) { return context->message; }

const char *efv_context_isa(const efv_context *context) { return efv_isa_name(context->isa); }

void efv_context_cancel(efv_context *context, bool cancelled) { context->cancelled = cancelled; }

void efv_context_observe(efv_context *context, const efv_observer *observer) {
    context->observer = observer ? *observer : (efv_observer){0};
}

void efv_context_join(efv_context *context, const efv_team *team) {
    context->team = team && team->size > 1 ? *team : (efv_team){.size = 1};
}

void efv_set_message(efv_context *context, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context->message, sizeof context->message, format, arguments);
    va_end(arguments);
}

void efv_prefix_message(efv_context *context, const char *format, ...) {
    char prefix[EFV_MESSAGE_SIZE / 2], cause[EFV_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(prefix, sizeof prefix, format, arguments);
    va_end(arguments);
    memcpy(cause, context->message, sizeof cause);
    efv_set_message(context, "%s: %s", prefix, cause);
}

void efv_extend_message(efv_context *context, const char *remark) {
    const size_t used = strlen(context->message);
    snprintf(context->message + used, sizeof context->message - used, " (%s)", remark);
}

void efv_set_system_message(efv_context *context, const char *action, const char *path) {
    efv_set_message(context, "cannot %s %s: %s", action, path, strerror(errno));
}

efv_status efv_check_cancelled(efv_context *context) {
    const efv_context *root = context->parent ? context->parent : context;
    return root->cancelled ? EFV_FAIL(context, EFV_ERROR_CANCELLED, "cancelled") : EFV_OK;
}

void efv_progress(efv_context *context, const char *stage, size_t done, size_t total) {
    if (!context->observer.progress)
        return;
    char text[160];
    if (context->phase)
        snprintf(text, sizeof text, "%s: %s", context->phase, stage);
    context->observer.progress(context->observer.user, context->phase ? text : stage, done, total);
}

void efv_notice(efv_context *context, const char *format, ...) {
    if (!context->observer.notice)
        return;
    char text[EFV_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    context->observer.notice(context->observer.user, text);
}

double efv_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
