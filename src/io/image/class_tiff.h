/* A TIFF file in which each pixel is the number of a class. */
#pragma once

#include "io/image/georeference.h"

typedef struct efv_class_image {
    /* int32, rows x columns, over the upright image. In the file, -1 becomes the number after the
     * last class, and anything lower the no-data value, which is the largest of its type. */
    efv_array classes;
    size_t width, height, class_count;
    const char *const *names;
    uint8_t colours[256][3]; /* for a file of bytes, which has them as its palette */
    efv_georeference georeference;
} efv_class_image;

/* The bytes of the file, for free(). */
efv_status efv_encode_class_tiff(efv_context *context, const efv_class_image *image, void **bytes,
                                 size_t *size);
