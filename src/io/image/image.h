/* Image files, known by their content. Messages name the file. */
#pragma once

#include "base/memory.h"

typedef struct efv_image {
    efv_array pixels;     /* upright, as in efv_input: uint8, uint16 or float32 */
    size_t width, height; /* upright and at full size, which `pixels` may be below */
} efv_image;

/* The least factor by which a caller will scale an upright image of this size. A decoder may reduce
 * the image as far as that. */
typedef struct efv_reduction_hint {
    double (*scale)(const void *user, size_t width, size_t height);
    const void *user;
} efv_reduction_hint;

/* The pixels are in scratch memory of the caller's scope. `hint` may be NULL. */
efv_status efv_read_image(efv_context *context, const char *path, const efv_reduction_hint *hint,
                          efv_image *image);

/* For telling images from the other files of a folder: by the ending of the name, which includes
 * formats that efv_read_image refuses, and by the first bytes. */
bool efv_is_image_path(const char *path);
bool efv_starts_like_image(const char *path);

/* Contiguous uint8 RGB as the bytes of a file, for free(). */
efv_status efv_encode_png(efv_context *context, const efv_array *pixels, void **bytes,
                          size_t *size);
efv_status efv_encode_jpeg(efv_context *context, const efv_array *pixels, void **bytes,
                           size_t *size);
