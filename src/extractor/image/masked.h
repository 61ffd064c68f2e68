/* An image with the mask and boxes that say which parts of it count. */
#pragma once

#include "extractor/image/pyramid.h"

enum { EFV_MAX_CROPS = 256, EFV_TURNS = 4 };

typedef struct efv_masked_image {
    efv_pyramid pyramid;
    size_t left, top, width, height; /* the part of the whole image that it shows */
    /* Unless NULL, only what lies in these boxes counts. They refer to the whole image. */
    const efv_box *boxes;
    size_t box_count;
    bool by_box; /* each is to be described by itself, through efv_masked_image_crop */
} efv_masked_image;

/* In scratch memory of the caller's scope. The arguments are borrowed, and `mask` may be NULL.
 * With `crop`, a box is described as if it had been cut out, and masked pixels are painted over.
 * Without, the whole image is described, and both only choose among its patches (section 6.1). */
efv_status efv_masked_image_new(efv_context *context, const efv_image *image,
                                const efv_radiometry *radiometry, const efv_image *mask,
                                const efv_box *boxes, size_t box_count, bool crop,
                                efv_masked_image **made);

/* Clears the bytes of the pixels that a mask hides: those that are at most `black` in every band,
 * or fully transparent. */
efv_status efv_keep_lit(efv_context *context, const efv_image *mask, double black, uint8_t *valid,
                        size_t stride);

/* A view of the whole pixels that a box shares with the image. False if there are none. */
bool efv_masked_image_crop(const efv_masked_image *image, efv_box box, efv_masked_image *part);

/* Turns a view clockwise by a quarter, with its mask and boxes, which are copied to scratch memory
 * of the caller's scope. Its top left corner becomes the origin. */
efv_status efv_masked_image_turn(efv_context *context, efv_masked_image *image);
