/* An image's samples, with the bands and the pixels that count. */
#pragma once

#include "base/array.h"
#include "extractor/image/radiometry.h"

/* More bands than this are averaged with their neighbours before they are described. */
enum { EFV_MAX_PLANES = 16 };

typedef struct efv_pixels {
    efv_array array;        /* with its strides spelled out */
    size_t width, height;   /* at full size, of which `array` may be a reduced decoding */
    size_t bands;           /* in use */
    const uint16_t *chosen; /* their channels, or NULL for the first ones */
    size_t planes;          /* that are described side by side; 0 for a grey or RGB picture */
    double opaque;          /* the last channel's value for full opacity; 0 if there is no alpha */
    bool white_is_zero;
    const efv_intensity_range *ranges; /* for each band; set by efv_choose_ranges */

    /* Height x width bytes, zero for a pixel that is masked or holds no data; NULL if none is. */
    uint8_t *valid;
    size_t valid_stride;
    bool filled; /* such pixels are painted over before the image is described */
} efv_pixels;

/* Checks an image or mask in the caller's memory, which `what` names. Its last channel of two or
 * four is taken for alpha. */
efv_status efv_image_from_array(efv_context *context, const efv_array *array, const char *what,
                                efv_image *image);

/* The value of full opacity in the last channel. It is zero if that channel is zero everywhere,
 * which is how many programs save an alpha that they do not use. */
efv_status efv_find_opaque(efv_context *context, const efv_array *array, double *opaque);

/* The `bands` of a model trained on images like this. An alpha channel that is seldom clear or
 * opaque counts as a band, since four-band images are often saved as RGBA. One that is zero
 * everywhere `tells` nothing either way. */
efv_status efv_image_bands(efv_context *context, const efv_image *image, size_t *bands,
                           bool *tells);

/* Picks the bands, and finds the pixels that hold no data. What it allocates, here and below, is
 * in scratch memory of the caller's scope. */
efv_status efv_pixels_open(efv_context *context, const efv_image *image,
                           const efv_radiometry *radiometry, efv_pixels *pixels);

/* Gives the pixels a `valid` map if they have none. */
efv_status efv_pixels_need_valid(efv_context *context, efv_pixels *pixels);

static inline size_t efv_band_channel(const efv_pixels *pixels, size_t band) {
    return pixels->chosen ? pixels->chosen[band] : band;
}

static inline const void *efv_sample_at(const efv_array *array, size_t y, size_t x,
                                        size_t channel) {
    return (const char *)array->data + (ptrdiff_t)y * array->strides[0] +
           (ptrdiff_t)x * array->strides[1] + (ptrdiff_t)channel * array->strides[2];
}

/* One channel of one row, unscaled. */
static inline void efv_read_channel(const efv_array *array, size_t y, size_t channel, double *to) {
    efv_read_doubles(efv_sample_at(array, y, 0, channel), array->type, array->strides[1],
                     array->shape[1], to);
}

/* Takes a place in `array`. */
static inline bool efv_pixel_is_valid(const efv_pixels *pixels, size_t y, size_t x) {
    if (!pixels->valid)
        return true;
    if (pixels->array.shape[1] != pixels->width) {
        y = (2 * y + 1) * pixels->height / (2 * pixels->array.shape[0]);
        x = (2 * x + 1) * pixels->width / (2 * pixels->array.shape[1]);
    }
    return pixels->valid[y * pixels->valid_stride + x];
}
