/* Moves the samples of a TIFF page, however they are stored, into an array of pixels. */
#pragma once

#include "io/image/tiff_file.h"

typedef struct efv_tiff_layout {
    size_t samples, planes; /* for each pixel; `planes` is 1 or `samples` */
    unsigned bits;
    bool packed;     /* the samples do not fill whole bytes */
    efv_type stored; /* of a sample that is not packed */
    efv_type type;   /* of a sample in the array */
} efv_tiff_layout;

/* Describes the current page. */
efv_status efv_tiff_read_layout(const efv_tiff_file *file, efv_tiff_layout *layout);

/* Refuses a page whose strips or tiles cannot hold what it declares, before memory is taken. */
efv_status efv_tiff_check_length(const efv_tiff_file *file);

typedef struct efv_tiff_target {
    efv_array pixels; /* contiguous, and of the layout's type */
    size_t first;     /* the channel for the page's first sample; those past the last are dropped */
    size_t alpha;     /* the sample that goes to the last channel instead, or 0 for none */
    double scale;     /* for packed samples */
} efv_tiff_target;

/* The pixels of absent strips or tiles become 0, and are marked as not valid in the decoding. */
efv_status efv_tiff_read_samples(efv_tiff_file *file, const efv_tiff_layout *layout,
                                 const efv_tiff_target *target);
