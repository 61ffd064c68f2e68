/* The files of recipes/, which the build embeds. */
#pragma once

typedef struct efv_preset {
    const char *name, *json;
} efv_preset;

/* Ends with a NULL name. */
extern const efv_preset efv_presets[];
