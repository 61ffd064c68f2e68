/* The colours of pictures. */
#pragma once

#include "efv/map.h"

typedef struct efv_colour {
    uint8_t rgb[3];
} efv_colour;

#define EFV_COLOUR(hex) ((efv_colour){{(hex) >> 16, (hex) >> 8 & 255, (hex)&255}})
#define EFV_PAPER EFV_COLOUR(0xffffff)
#define EFV_INK EFV_COLOUR(0x1f2328)
#define EFV_FAINT_INK EFV_COLOUR(0x656d76)
#define EFV_BLANK EFV_COLOUR(0xeceef1) /* where there is no data */

/* Whether it is no class, or that of the places where nothing shows. Pictures leave those grey. */
bool efv_is_background(const efv_model *model, int32_t class_index);

/* A class has the same one in every map of a model. It may be EFV_PLACE_NO_CLASS. */
efv_colour efv_class_colour(const efv_model *model, int32_t class_index);

/* Goes from `a` to `b` as the share goes from 0 to 1. */
static inline efv_colour efv_mix(efv_colour a, efv_colour b, float share) {
    for (size_t i = 0; i < 3; i++)
        a.rgb[i] = (uint8_t)(a.rgb[i] + share * (float)(b.rgb[i] - a.rgb[i]) + 0.5f);
    return a;
}
