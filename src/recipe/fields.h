/* The table of a recipe's settings, which serves --help, recipe files, Python's keywords and the
 * model file, and the value of one of them as JSON. */
#pragma once

#include "recipe/recipe.h"

/* A field's traits are those of efv_setting_traits, and these. */
enum {
    EFV_PUBLIC_TRAITS = 255,
    EFV_WHOLE_RECIPE = 1 << 8, /* not kept per channel */
    EFV_LEARNED = 1 << 9,      /* a vocabulary cannot be reused under another value */
    EFV_FREE_TEXT = 1 << 10,
    EFV_FOR_GRID = 1 << 11 /* a network's channels pass over it */
};

typedef struct efv_field {
    efv_option option;
    size_t offset;
    unsigned traits;
    double least, most;
    const char *(*choice)(size_t index); /* NULL where the option's argument lists them */
} efv_field;

/* NULL past the end. */
const efv_field *efv_field_at(size_t index);
efv_status efv_field_find(efv_context *context, const char *name, const efv_field **found);

/* The JSON form of a setting's text, checked. */
efv_status efv_field_parse(efv_context *context, const char *name, const char *text,
                           json_t **value);

efv_status efv_field_set(efv_context *context, const efv_field *field, const json_t *value,
                         efv_recipe *recipe, size_t channel);
/* NULL if memory runs out. */
json_t *efv_field_get(const efv_field *field, const efv_recipe *recipe, size_t channel);

/* The name of the first setting with this trait in which the recipes differ, or NULL. */
const char *efv_first_difference(const efv_recipe *a, const efv_recipe *b, unsigned trait);
