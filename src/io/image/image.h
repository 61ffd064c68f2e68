/* Image files, known by their content. Messages name the file. */
#pragma once

#include "base/memory.h"

enum { EFV_MAX_BANDS = 1024, EFV_MAX_SAMPLES = 2000000000 /* in all the bands of an image */ };

typedef struct efv_image {
    /* Upright, height x width x channels, with any strides. Samples keep the file's type and values
     * and never depend on the other pixels. The exceptions follow from what the file declares:
     * depths of 1 to 7 and 9 to 15 bits are stretched to fill uint8 and uint16; float16 becomes
     * float32; and palettes, CMYK, Lab and YCbCr become RGB. */
    efv_array pixels;
    size_t width, height; /* upright and at full size, which `pixels` may be below */

    bool colour;    /* the first three channels are red, green and blue */
    bool has_alpha; /* the last channel is opacity, not premultiplied; all others are bands */
    /* Intensity falls as a band's samples rise: once they are brought to 0..1, take 1 - x. The
     * file cannot say which value is black, as with 12 bits stored in 16. Never set for uint8. */
    bool white_is_zero;

    bool has_no_data;
    double no_data; /* a sample that equals this, or is NaN if this is, is not a measurement */
    /* Upright, height x width bytes with any strides, 0 where the file has no pixel or masks it.
     * The rank is 0 if there is no such place. It does not cover samples that equal `no_data`. */
    efv_array valid;
} efv_image;

/* The least factor by which a caller will scale an upright image of this size. A decoder may reduce
 * the image as far as that. */
typedef struct efv_reduction_hint {
    double (*scale)(const void *user, size_t width, size_t height);
    const void *user;
} efv_reduction_hint;

/* The pixels are in scratch memory of the caller's scope. `hint` may be NULL. Previews are passed
 * over, and a stack of slices or frames is refused. */
efv_status efv_read_image(efv_context *context, const char *path, const efv_reduction_hint *hint,
                          efv_image *image);

/* The same at full size, except that a palette image gives one channel of its indices. */
efv_status efv_read_mask(efv_context *context, const char *path, efv_image *image);

typedef struct efv_rectangle {
    size_t left, top, width, height;
} efv_rectangle;

typedef struct efv_part_request {
    efv_rectangle wanted; /* inside the upright image */
    size_t whole_below;   /* an image of fewer bytes is read whole instead */
    size_t most;          /* bytes that the pixels, or a decoder's buffer, may take */
    bool is_mask;
} efv_part_request;

typedef struct efv_image_part {
    efv_image image;
    efv_rectangle place;  /* that it shows, which holds the wanted one */
    size_t width, height; /* of the whole image */
} efv_image_part;

/* For images that may not fit in memory. TIFF, plain PNG and baseline JPEG files give just the
 * wanted part, and may have any number of pixels. Others are read whole, or refused. */
efv_status efv_read_image_part(efv_context *context, const char *path,
                               const efv_part_request *request, efv_image_part *part);

/* An upright array, as it lies in a file with this EXIF orientation. */
efv_array efv_as_stored(const efv_array *upright, unsigned orientation);

/* For telling images from the other files of a folder: by the ending of the name, which includes
 * formats that efv_read_image refuses, and by the first bytes. */
bool efv_is_image_path(const char *path);
bool efv_starts_like_image(const char *path);

/* Contiguous uint8 RGB as the bytes of a file, for free(). */
efv_status efv_encode_png(efv_context *context, const efv_array *pixels, void **bytes,
                          size_t *size);
efv_status efv_encode_jpeg(efv_context *context, const efv_array *pixels, void **bytes,
                           size_t *size);
