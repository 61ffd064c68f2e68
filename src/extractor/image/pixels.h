/* What the numbers of an image mean. docs/descriptors.md states the rules. */
#pragma once

#include "base/array.h"

/* A sample v stands for (v - black) / span. */
typedef struct efv_intensity_range {
    float black, span;
} efv_intensity_range;

typedef struct efv_pixels {
    efv_array array; /* with its strides spelled out */
    size_t colours;  /* 1 or 3 */
    bool has_alpha;
    efv_intensity_range colour, alpha;
} efv_pixels;

/* Checks the shape of an image or mask, which `what` names, but reads no sample. */
efv_status efv_pixels_view(efv_context *context, const efv_array *array, const char *what,
                           efv_pixels *pixels);

/* Finds the ranges, and refuses samples that are not finite. */
efv_status efv_pixels_measure(efv_context *context, efv_pixels *pixels);

/* One channel of one row, unscaled. */
void efv_pixels_read(const efv_pixels *pixels, size_t y, size_t channel, float *to);
