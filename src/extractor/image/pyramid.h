/* The levels of an image, each made once however many channels ask for it. */
#pragma once

#include "extractor/image/pixels.h"
#include "extractor/image/plane.h"

typedef struct efv_level {
    efv_plane planes[3]; /* red, green and blue, or the one grey plane three times */
    size_t first_plane, plane_count;
    double blur; /* the Gaussian's deviation in the parent's pixels; 0 for the cubic */
    const struct efv_level *parent; /* that it was made from; NULL for the pixels */
    const struct efv_level *next;   /* in the pyramid's list */
} efv_level;

typedef struct efv_pyramid {
    efv_pixels pixels;
    const efv_level *levels;
} efv_pyramid;

/* Finds a level, or makes it in scratch memory of the caller's scope. Separate bands are taken one
 * at a time or, for `colour`, three at a time, and `group` counts those; for a picture it is 0. */
efv_status efv_pyramid_level(efv_context *context, efv_pyramid *pyramid, const efv_level *parent,
                             size_t width, size_t height, double blur, bool colour, size_t group,
                             const efv_level **level);
