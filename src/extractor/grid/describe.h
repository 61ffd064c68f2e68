/* From an image to its local descriptors: working size, pyramid, grid, descriptor and projection.
 */
#pragma once

#include "kernel/linear.h"

enum { EFV_MAX_LEVELS = 64, EFV_MAX_STEP = 65536 };

typedef struct efv_sampling {
    size_t descriptor;
    /* An image is reduced to max_pixels, or enlarged to min_pixels but by at most max_zoom. */
    size_t min_pixels, max_pixels;
    double max_zoom;
    size_t levels;
    double level_factor; /* each level's side over that of the one before */
    double level_blur;   /* if not 0, levels are made by a Gaussian of this deviation */
    size_t patch, step;  /* in pixels of a level */
    bool root;           /* RootSIFT */
    bool position;       /* append x and y, from -1/2 to 1/2, after the projection */
    bool mirror;         /* describe the mirror image too, in the same set */
} efv_sampling;

typedef struct efv_descriptor_info {
    const char *name;
    const char *family; /* its natural one */
    size_t patch, step; /* defaults */
    size_t pca;         /* default; 0 for none */
    bool rooted;        /* it follows the sampling's `root` */
    bool binarised;     /* the projection, which it needs, is reduced to its signs */
    double degrees;     /* of freedom of a covariance, per pixel of the patch; else 0 */
} efv_descriptor_info;

/* NULL past the end. */
const efv_descriptor_info *efv_descriptor(size_t index);

/* Refuses settings that the descriptor cannot follow, with EFV_ERROR_USAGE. */
efv_status efv_sampling_check(efv_context *context, const efv_sampling *sampling);

/* The factor by which an image of this size is scaled before it is described. */
double efv_working_scale(const efv_sampling *sampling, size_t width, size_t height);

/* An image with what restricts its patches. Channels share one, and it keeps their common work. */
typedef struct efv_scene efv_scene;

/* In scratch memory of the caller's scope, as is all that efv_describe adds to it. `pixels` and
 * `mask` (NULL for none) are as in efv_input, and are borrowed. Positions and boxes refer to an
 * image of width x height, of which `pixels` may be a reduced decoding. */
efv_status efv_scene_new(efv_context *context, const efv_array *pixels, size_t width, size_t height,
                         const efv_array *mask, const efv_box *boxes, size_t box_count,
                         efv_scene **scene);

enum { EFV_MAX_CUTS = 15, EFV_MAX_CELLS = (EFV_MAX_CUTS + 1) * (EFV_MAX_CUTS + 1) };

/* Rising fractions of the height and width that cut an image into cells, numbered row by row. */
typedef struct efv_cuts {
    size_t y_count, x_count;
    double y[EFV_MAX_CUTS], x[EFV_MAX_CUTS];
} efv_cuts;

typedef struct efv_describe_request {
    const efv_projection *projection; /* NULL gives the raw descriptor, with no signs or position */
    bool unprojected;                 /* with no projection, append the position all the same */
    const efv_cuts *cuts;             /* NULL for one cell */
    bool positions;                   /* fill in `patches` */
    size_t sample;                    /* if not 0, only this many, by efv_stratified */
    uint64_t sample_key;
} efv_describe_request;

/* The centre and side of a patch, in the image's own pixels. */
typedef struct efv_patch {
    float x, y, size;
} efv_patch;

typedef struct efv_features {
    efv_rows rows; /* ordered by the cell of each patch's centre */
    const efv_patch *patches;
    size_t cell_starts[EFV_MAX_CELLS + 1];
} efv_features;

/* The type, dimension and side of the rows that a request gives. */
efv_rows efv_described_shape(const efv_sampling *sampling, const efv_describe_request *request);

static inline efv_rows efv_raw_shape(const efv_sampling *sampling) {
    return efv_described_shape(sampling, &(efv_describe_request){0});
}

/* How many rows an unsampled request gives, mirrored ones included, without describing them. */
efv_status efv_count_patches(efv_context *context, const efv_scene *scene,
                             const efv_sampling *sampling, size_t *count);

/* The features are in scratch memory of the caller's scope, which must be the scene's. */
efv_status efv_describe(efv_context *context, efv_scene *scene, const efv_sampling *sampling,
                        const efv_describe_request *request, efv_features *features);
