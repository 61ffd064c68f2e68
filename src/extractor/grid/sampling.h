/* How an image is sampled: its working size, its pyramid, the grid and the descriptor. */
#pragma once

#include "extractor/features.h"
#include "extractor/grid/descriptor/method.h"

enum { EFV_MAX_LEVELS = 16, EFV_MAX_STEP = 65536 };

typedef struct efv_sampling {
    size_t descriptor;
    /* An image is reduced to max_pixels, or enlarged to min_pixels but by at most max_zoom. */
    size_t min_pixels, max_pixels;
    double max_zoom;
    double scale; /* if above 0, the factor for every image, in place of those three */
    size_t levels;
    double level_factor; /* each level's side over that of the one before */
    double level_blur;   /* if not 0, levels are made by a Gaussian of this deviation */
    size_t patch, step;  /* in pixels of a level */
    bool thin;           /* double the step at the first level, which has half of all the pixels */
    bool root;           /* RootSIFT */
    bool position;       /* append x and y, from -1/2 to 1/2, after the projection */
    bool level;          /* with the position, append the level before it */
    bool mirror;         /* describe the mirror image too, in the same set */
    bool poses;          /* bring each patch to the standard pose of pose.h */
    size_t planes;       /* as in efv_pixels */
    size_t square;       /* if not 0, every image is squeezed to a square of this side */
} efv_sampling;

/* NULL past the end. */
const efv_descriptor_info *efv_descriptor(size_t index);

const efv_method *efv_method_of(efv_isa isa, size_t descriptor);

static inline bool efv_is_posed(const efv_sampling *sampling) {
    const efv_descriptor_info *descriptor = efv_descriptor(sampling->descriptor);
    return sampling->poses && descriptor && descriptor->posable;
}

/* How many rows each patch gives. A mirrored patch has the same standard pose, so it needs none. */
static inline size_t efv_rows_per_patch(const efv_sampling *sampling) {
    return sampling->mirror && !efv_is_posed(sampling) ? 2 : 1;
}

/* Refuses settings that the descriptor cannot follow, with EFV_ERROR_USAGE. */
efv_status efv_sampling_check(efv_context *context, const efv_sampling *sampling);

/* The factor by which an image of this size is scaled before it is described. */
double efv_working_scale(const efv_sampling *sampling, size_t width, size_t height);

/* A patch of an image with separate bands is described once for each plane or, by a colour
 * descriptor, for each three. Those rows are joined end to end, and matrices are averaged. */
size_t efv_plane_groups(const efv_sampling *sampling);

/* The type, dimension and side of the rows that a request gives. */
efv_rows efv_described_shape(const efv_sampling *sampling, const efv_describe_request *request);

static inline efv_rows efv_raw_shape(const efv_sampling *sampling) {
    return efv_described_shape(sampling, &(efv_describe_request){0});
}
