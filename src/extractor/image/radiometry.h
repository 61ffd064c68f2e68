/* What the numbers in a model's images mean: which bands count, and which values are black and
 * white. It is learned from the training set and holds for every input, so that no image's own
 * content decides its scale. docs/images.md states the rules. */
#pragma once

#include "io/image/image.h"

/* A sample v stands for the intensity (v - black) / (white - black), clipped to 0..1. */
typedef struct efv_intensity_range {
    double black, white;
} efv_intensity_range;

typedef enum efv_range_origin {
    EFV_RANGE_FULL_SCALE, /* that of 8-bit images, or of deeper ones that fill their type */
    EFV_RANGE_LEARNED,
    EFV_RANGE_GIVEN,
    EFV_RANGE_PENDING /* the training set is still being surveyed */
} efv_range_origin;

typedef struct efv_radiometry {
    size_t bands; /* how many are described side by side; 0 for grey or RGB pictures */
    size_t chosen_count;
    uint16_t chosen[EFV_MAX_BANDS]; /* the user's choice of an image's bands, from 0 */
    efv_range_origin origin;
    efv_type type;                             /* of the training images, by efv_sample_kind */
    efv_intensity_range ranges[EFV_MAX_BANDS]; /* efv_range_count of them */
} efv_radiometry;

static inline size_t efv_range_count(const efv_radiometry *radiometry) {
    return radiometry->bands ? radiometry->bands : 3;
}

/* Bits count as 8-bit samples, and all floats as one kind. */
static inline efv_type efv_sample_kind(efv_type type) {
    return type == EFV_BOOL ? EFV_UINT8 : type >= EFV_FLOAT16 ? EFV_FLOAT32 : type;
}

/* That of a model trained on 8-bit images. */
void efv_radiometry_init(size_t bands, efv_radiometry *radiometry);

/* These take the text of the settings "bands" and "range", and leave "auto" alone. */
efv_status efv_radiometry_choose_bands(efv_context *context, const char *text,
                                       efv_radiometry *radiometry);
efv_status efv_radiometry_give_range(efv_context *context, const char *text,
                                     efv_radiometry *radiometry);

/* The `bands` of a model that uses this many of an image's: one is grey, and three are RGB unless
 * the file has said otherwise. */
static inline size_t efv_bands_described(size_t count, bool colour) {
    return count == 1 || (count == 3 && colour) ? 0 : count;
}

/* Whether an image takes the stored ranges or else the full scale of its type, or why it can take
 * neither. `fills_type` says that its samples use that full scale. */
efv_status efv_radiometry_decide(efv_context *context, const efv_radiometry *radiometry,
                                 efv_type type, bool fills_type, bool *stored);
