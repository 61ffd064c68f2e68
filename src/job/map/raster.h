/* An image or mask that may be too large for memory, and is then read in parts. */
#pragma once

#include "io/image/image.h"

enum { EFV_LARGEST_BLOCK = 256 << 20 }; /* bytes of pixels that are read at once */

typedef struct efv_raster {
    size_t width, height; /* both 0 for a mask that is absent */
    size_t pixel_bytes;
    const char *path; /* NULL if `whole` has it all */
    efv_part_request request;
    efv_image whole;
} efv_raster;

static inline const char *efv_image_path(const efv_input *input) {
    return input->kind == EFV_INPUT_FILE ? input->path : NULL;
}

/* Opens an input's image, or its mask. A file that takes under half of `memory` is read whole, into
 * scratch memory of the caller's scope. */
efv_status efv_raster_open(efv_context *context, const efv_input *input, bool mask, size_t memory,
                           efv_raster *raster);

/* What an open raster holds, and what reading a part takes for each pixel. */
size_t efv_raster_held(const efv_raster *raster);
static inline size_t efv_raster_cost(const efv_raster *raster) {
    return raster->path ? raster->pixel_bytes + 2 : 0; /* with two maps of valid pixels */
}

/* Gives at least the wanted pixels, if need be in scratch memory of the caller's scope. */
efv_status efv_raster_read(efv_context *context, const efv_raster *raster, efv_rectangle wanted,
                           efv_image_part *part);

/* A view of some of a part's pixels. The rectangle refers to the whole image. */
efv_image efv_part_view(const efv_image_part *part, efv_rectangle rectangle);

/* The sides of the parts in which to read all of it, with `memory` for each. */
efv_rectangle efv_raster_block(const efv_raster *raster, size_t memory);

/* Every `step`th pixel of every `step`th row, in scratch memory of the caller's scope. It stands
 * for the image in what must be decided for all its parts alike, such as its range. */
efv_status efv_raster_sample(efv_context *context, const efv_raster *raster, size_t step,
                             size_t memory, efv_image *sample);

/* A step that gives enough pixels for that. */
size_t efv_raster_step(const efv_raster *raster);
