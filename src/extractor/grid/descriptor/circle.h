/* The eight neighbours of a pixel on a circle of radius 1, which LBP and LHS share. They run
 * anticlockwise from the right, as in scikit-image, and the diagonal ones are bilinear. */
#pragma once

#include "extractor/grid/descriptor/phases.h"

enum { NEIGHBOURS = 8, CIRCLE_PATCH = 3 };

#define CIRCLE_PATCHES .min_patch = CIRCLE_PATCH, .max_patch = CIRCLE_PATCH, .patch_multiple = 1

typedef struct circle {
    phases pixels;
    size_t centre, around[NEIGHBOURS];
} circle;

static inline efv_status prepare_circle(efv_context *context, const efv_strip *strip,
                                        const void **shared) {
    static const uint8_t x[NEIGHBOURS] = {2, 2, 1, 0, 0, 0, 1, 2};
    static const uint8_t y[NEIGHBOURS] = {1, 0, 0, 0, 1, 2, 2, 2};
    circle *made;
    EFV_SCRATCH(context, made, 1);
    EFV_TRY(deal_strip(context, strip, NULL, &made->pixels));
    made->centre = pixel_offset(&made->pixels, 1, 1);
    for (size_t n = 0; n < NEIGHBOURS; n++)
        made->around[n] = pixel_offset(&made->pixels, x[n], y[n]);
    *shared = made;
    return EFV_OK;
}

/* Each neighbour minus the centre, for the LANES patches that start at `first`. */
SIMD_INLINE void circle_differences(const circle *offsets, const float *first, vfloat *to) {
    const float corner = 0.5f, side = 0.70710678f - 0.5f;
    const vfloat centre = vload(first + offsets->centre);
    UNROLLED for (size_t n = 0; n < NEIGHBOURS; n++) to[n] =
        vload(first + offsets->around[n]) - centre;
    UNROLLED for (size_t n = 1; n < NEIGHBOURS; n += 2) to[n] =
        corner * to[n] + side * (to[n - 1] + to[(n + 1) % NEIGHBOURS]);
}

SIMD_INLINE size_t mirrored_neighbour(size_t n) { return (NEIGHBOURS / 2 - n) % NEIGHBOURS; }
