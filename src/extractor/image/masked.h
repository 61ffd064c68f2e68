/* An image with the mask and boxes that say which parts of it count (section 6.1). */
#pragma once

#include "extractor/image/pyramid.h"

typedef struct efv_masked_image {
    efv_pyramid pyramid;
    size_t width, height; /* that positions and boxes refer to; the pixels may be a reduced copy */
    efv_pixels mask;      /* with no data if there is none */
    const efv_box *boxes;
    size_t box_count;
} efv_masked_image;

/* In scratch memory of the caller's scope. `pixels` and `mask` (NULL for none) are as in efv_input,
 * and are borrowed. */
efv_status efv_masked_image_new(efv_context *context, const efv_array *pixels, size_t width,
                                size_t height, const efv_array *mask, const efv_box *boxes,
                                size_t box_count, efv_masked_image **image);
