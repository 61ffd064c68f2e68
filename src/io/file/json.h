/* Jansson in our idiom. Its constructors return NULL, and its setters fail, when memory runs out.
 */
#pragma once

#include <jansson.h>
#include <math.h>

#include "base/memory.h"

/* `EFV_JSON value = ...;` is released when it goes out of scope. */
__attribute__((unused)) static inline void efv_json_cleanup(json_t **value) { json_decref(*value); }
#define EFV_JSON EFV_CLEANUP(efv_json_cleanup) json_t *

#define EFV_OUT_OF_MEMORY(context) EFV_FAIL(context, EFV_ERROR_MEMORY, "out of memory")

/* JSON has no NaN, so that becomes null. */
static inline json_t *efv_json_number(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

/* Writes text for free(), and releases the JSON, which may be NULL for lack of memory. */
static inline efv_status efv_json_to_text(efv_context *context, json_t *json, char **text) {
    /* json_dumps can lose part of a key when its buffer fails to grow, so we bring our own. */
    EFV_JSON released = json;
    EFV_FREED char *written = NULL;
    const size_t size = json ? json_dumpb(json, NULL, 0, JSON_INDENT(1)) : 0;
    EFV_NEW(context, written, size + 1);
    if (!size || json_dumpb(json, written, size, JSON_INDENT(1)) != size)
        return EFV_OUT_OF_MEMORY(context);
    *text = EFV_TAKE(written);
    return EFV_OK;
}
