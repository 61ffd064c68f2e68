/* Reading the JSON that the library returns. */
#pragma once

#include <stdio.h>

#include "io/file/json.h"

static inline efv_status cli_parse_json(efv_context *context, const char *text, json_t **value) {
    json_error_t error;
    *value = json_loads(text, 0, &error);
    return *value ? EFV_OK : EFV_FAIL(context, EFV_ERROR_MEMORY, "bad result: %s", error.text);
}

static inline efv_status cli_print_json(efv_context *context, const json_t *value) {
    EFV_FREED char *text = value ? json_dumps(value, JSON_INDENT(2)) : NULL;
    if (!text)
        return EFV_OUT_OF_MEMORY(context);
    puts(text);
    return EFV_OK;
}

/* NaN where the member is absent or null. */
static inline double cli_number(const json_t *object, const char *key) {
    const json_t *member = json_object_get(object, key);
    return json_is_number(member) ? json_number_value(member) : NAN;
}

/* Empty where the member is absent or null. */
static inline const char *cli_string(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}
