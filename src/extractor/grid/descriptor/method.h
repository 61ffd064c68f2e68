/* What a descriptor must provide. Each is one constant record in a *_simd.c file of its own, and
 * one line in sampling.c. */
#pragma once

#include "extractor/image/plane.h"
#include "family/family.h"

typedef struct efv_descriptor_info {
    const char *name;
    const efv_family *family; /* its natural one */
    size_t patch, step;       /* defaults */
    size_t pca;               /* default; 0 for none */
    bool rooted;              /* it follows the sampling's `root` */
    bool binarised;           /* the projection, which it needs, is reduced to its signs */
    bool posable;             /* it follows the sampling's `poses` */
    double degrees;           /* of freedom of a covariance, per pixel of the patch; else 0 */
} efv_descriptor_info;

enum { EFV_MAX_PATCH = 256 };

/* Some whole rows of one level's grid of patches. All patches lie inside the planes. */
typedef struct efv_strip {
    const efv_plane *planes;
    size_t patch, step;
    bool root;        /* RootSIFT */
    size_t left, top; /* the first patch's corner */
    size_t columns, rows;
} efv_strip;

typedef struct efv_method {
    efv_descriptor_info info;
    efv_row_type type;
    size_t dimension; /* 0 for one entry for each pixel of the patch */
    size_t side;
    /* For a descriptor that can be posed: it is a square of `cells` x `cells` equal runs of
     * entries, or of its pixels. If `oriented`, each run is a histogram of eight orientations. */
    size_t cells;
    bool oriented;
    bool colour;
    bool proportions; /* its entries sum to 1 */
    bool local; /* `prepare` works only around the patches, not along whole rows of the level */
    size_t min_patch, max_patch, patch_multiple;

    /* Does the work that the strip's patches share, in scratch memory of the caller's scope. */
    efv_status (*prepare)(efv_context *context, const efv_strip *strip, const void **shared);
    /* Describes `count` patches that lie side by side, as packed rows. A patch's bits must not
     * depend on which others are written with it. */
    void (*write)(const efv_strip *strip, const void *shared, size_t row, size_t column,
                  size_t count, void *to);
    /* Turns packed rows into those of the mirrored patches. */
    void (*mirror)(size_t patch, const void *from, size_t count, void *to);
} efv_method;
