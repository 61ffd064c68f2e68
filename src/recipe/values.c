/* The value of one field of a recipe: checking and storing it, reading it back, and comparing. */
#include "recipe/fields.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/number.h"

/* The name of a choice, which has length 0 past the last one. */
static const char *choice_name(const efv_field *field, size_t index, size_t *length) {
    const char *name = field->choice ? field->choice(index) : field->option.argument;
    for (; !field->choice && name && index > 0; index--)
        name = strchr(name, '|') ? strchr(name, '|') + 1 : NULL;
    *length = name ? strcspn(name, "|") : 0;
    return name;
}

static efv_status store_choice(efv_context *context, const efv_field *field, const char *text,
                               size_t *place) {
    char known[256] = "";
    for (size_t index = 0, length;; index++) {
        const char *name = choice_name(field, index, &length);
        if (!name)
            return EFV_FAIL(context, EFV_ERROR_USAGE, "'%s' is not one of %s", text, known);
        if (strlen(text) == length && strncmp(text, name, length) == 0) {
            *place = index;
            return EFV_OK;
        }
        const size_t used = strlen(known);
        snprintf(known + used, sizeof known - used, "%s%.*s", index ? ", " : "", (int)length, name);
    }
}

static efv_status store_number(efv_context *context, const efv_field *field, const json_t *value,
                               void *place) {
    const bool whole = field->option.type == EFV_OPTION_INTEGER;
    const double number = json_is_number(value) ? json_number_value(value) : NAN;
    if (!(number >= field->least && number <= field->most) || (whole && number != floor(number))) {
        char given[64];
        if (json_is_string(value))
            snprintf(given, sizeof given, "'%.40s'", json_string_value(value));
        else
            snprintf(given, sizeof given, isnan(number) ? "the value" : "%.15g", number);
        return EFV_FAIL(context, EFV_ERROR_USAGE, "%s is not a %s from %.15g to %.15g", given,
                        whole ? "whole number" : "number", field->least, field->most);
    }
    if (whole)
        *(size_t *)place = (size_t)number;
    else
        *(double *)place = number;
    return EFV_OK;
}

/* A recipe file may write "0,4095" as the list [0, 4095], and "2" as a number. */
static efv_status store_text(efv_context *context, const json_t *value, char *place) {
    char written[EFV_SETTING_TEXT + 2] = "";
    const size_t brackets = json_is_array(value);
    size_t length = json_string_length(value);
    if (!json_is_string(value))
        length = json_dumpb(value, written, sizeof written, JSON_COMPACT | JSON_ENCODE_ANY) -
                 2 * brackets;
    if (length >= EFV_SETTING_TEXT)
        return EFV_FAIL(context, EFV_ERROR_USAGE, "the value must be a short text");
    memset(place, 0, EFV_SETTING_TEXT);
    memcpy(place, json_is_string(value) ? json_string_value(value) : written + brackets, length);
    return EFV_OK;
}

/* A flag that may be "auto" is stored as a size_t instead. */
static bool is_bool(const efv_field *field) {
    return field->option.type == EFV_OPTION_FLAG &&
           strcmp(field->option.default_value, "auto") != 0;
}

static efv_status store(efv_context *context, const efv_field *field, const json_t *value,
                        void *place) {
    const char *text = json_string_value(value);
    if (field->traits & EFV_FREE_TEXT)
        return store_text(context, value, place);
    if (text && strcmp(text, "auto") == 0 && strcmp(field->option.default_value, "auto") == 0) {
        if (field->option.type == EFV_OPTION_REAL)
            *(double *)place = NAN;
        else
            *(size_t *)place = EFV_AUTO;
        return EFV_OK;
    }
    if (field->option.type == EFV_OPTION_FLAG) {
        if (!json_is_boolean(value))
            return EFV_FAIL(context, EFV_ERROR_USAGE, "the value must be true or false");
        if (is_bool(field))
            *(bool *)place = json_is_true(value);
        else
            *(size_t *)place = json_is_true(value);
        return EFV_OK;
    }
    if (field->option.type != EFV_OPTION_TEXT)
        return store_number(context, field, value, place);
    if (!text)
        return EFV_FAIL(context, EFV_ERROR_USAGE, "the value must be a text");
    return store_choice(context, field, text, place);
}

static size_t field_offset(const efv_field *field, size_t channel) {
    if (field->traits & EFV_WHOLE_RECIPE)
        return field->offset;
    return offsetof(efv_recipe, channels) + channel * sizeof(efv_channel_recipe) + field->offset;
}

efv_status efv_field_set(efv_context *context, const efv_field *field, const json_t *value,
                         efv_recipe *recipe, size_t channel) {
    EFV_TRY_IN(context, store(context, field, value, (char *)recipe + field_offset(field, channel)),
               "%s", field->option.name);
    return EFV_OK;
}

json_t *efv_field_get(const efv_field *field, const efv_recipe *recipe, size_t channel) {
    const void *place = (const char *)recipe + field_offset(field, channel);
    if (is_bool(field))
        return json_boolean(*(const bool *)place);
    if (field->traits & EFV_FREE_TEXT)
        return json_string(place);
    if (field->option.type == EFV_OPTION_REAL)
        return isnan(*(const double *)place) ? json_string("auto")
                                             : json_real(*(const double *)place);
    size_t value = *(const size_t *)place, length;
    if (value == EFV_AUTO)
        return json_string("auto");
    if (field->option.type == EFV_OPTION_FLAG)
        return json_boolean(value);
    if (field->option.type == EFV_OPTION_INTEGER)
        return json_integer((json_int_t)value);
    const char *name = choice_name(field, value, &length);
    return json_stringn(name, length);
}

static bool differs(const efv_field *field, const efv_recipe *a, const efv_recipe *b,
                    size_t channel) {
    const size_t offset = field_offset(field, channel);
    const size_t size = field->traits & EFV_FREE_TEXT           ? EFV_SETTING_TEXT
                        : is_bool(field)                        ? sizeof(bool)
                        : field->option.type == EFV_OPTION_REAL ? sizeof(double)
                                                                : sizeof(size_t);
    return memcmp((const char *)a + offset, (const char *)b + offset, size) != 0;
}

const char *efv_first_difference(const efv_recipe *a, const efv_recipe *b, unsigned trait) {
    const efv_field *field;
    for (size_t index = 0; (field = efv_field_at(index)); index++)
        for (size_t i = 0; i < a->channel_count; i++)
            if (field->traits & trait && differs(field, a, b, i))
                return field->option.name;
    return NULL;
}

efv_status efv_field_parse(efv_context *context, const char *name, const char *text,
                           json_t **value) {
    const efv_field *field;
    EFV_TRY(efv_field_find(context, name, &field));
    double number;
    EFV_JSON parsed = NULL;
    if (strcmp(text, "true") == 0 || strcmp(text, "false") == 0)
        parsed = json_boolean(text[0] == 't');
    else if (field->option.type != EFV_OPTION_TEXT && efv_parse_number(text, &number) &&
             isfinite(number))
        parsed = json_real(number);
    else
        parsed = json_string_nocheck(text);
    if (!parsed)
        return EFV_OUT_OF_MEMORY(context);
    efv_channel_recipe room_for_any_value;
    EFV_TRY_IN(context, store(context, field, parsed, &room_for_any_value), "%s", name);
    *value = EFV_TAKE(parsed);
    return EFV_OK;
}
