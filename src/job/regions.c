#include "job/regions.h"

#include <math.h>
#include <string.h>

#include "extractor/image/masked.h"
#include "extractor/source.h"
#include "io/file/path.h"
#include "io/file/text.h"

enum { JPEG_RINGING = 48 }; /* the most that compression leaves beside a white region */

/* The pixels of a cell along one axis, of which there is at least one. */
static size_t span(size_t cell, size_t cells, size_t pixels, size_t *end) {
    const size_t first = cell * pixels / cells;
    *end = EFV_MAX((cell + 1) * pixels / cells, first + 1);
    return first;
}

static uint8_t cover(const uint8_t *lit, const efv_image *mask, size_t rows, size_t columns,
                     size_t cell) {
    size_t right, bottom, count = 0;
    const size_t left = span(cell % columns, columns, mask->width, &right),
                 top = span(cell / columns, rows, mask->height, &bottom);
    for (size_t y = top; y < bottom; y++)
        for (size_t x = left; x < right; x++)
            count += lit[y * mask->width + x];
    return (uint8_t)efv_divide_up(UINT8_MAX * count, (right - left) * (bottom - top));
}

static efv_status read_mask(efv_context *context, const efv_input *region, const float sides[2],
                            efv_image *mask) {

    EFV_TRY(region->kind == EFV_INPUT_FILE
                ? efv_read_mask(context, region->path, mask)
                : efv_image_from_array(context, &region->array, "mask", mask));
    const double width = (double)mask->width, height = (double)mask->height;
    if (fabs(width * sides[1] - height * sides[0]) <= (double)sides[0] + sides[1]) /* by a pixel */
        return EFV_OK;
    return EFV_FAIL(context, EFV_ERROR_INPUT,
                    "its mask is %zu x %zu pixels but the image is %.0f x %.0f; give a mask of the "
                    "image's proportions",
                    mask->width, mask->height, sides[0], sides[1]);
}

efv_status efv_read_region(efv_context *context, const efv_dataset *dataset, size_t input,
                           const float sides[2], size_t rows, size_t columns, uint8_t *covered) {
    EFV_SCOPE(context);
    const efv_input *region = efv_dataset_region(dataset, input);
    const efv_source named = {&dataset->inputs[input], .index = input};
    efv_image mask;
    uint8_t *lit;
    memset(covered, 0, rows * columns);
    if (!region)
        return EFV_OK;
    EFV_TRY(efv_source_blame(context, &named, read_mask(context, region, sides, &mask)));
    EFV_SCRATCH(context, lit, mask.width * mask.height);
    memset(lit, 1, mask.width * mask.height);
    const bool lossy = region->path && efv_is_one_of(efv_path_ending(region->path), "jpg jpeg");
    EFV_TRY(efv_keep_lit(context, &mask, lossy ? JPEG_RINGING : 0, lit, mask.width));
    for (size_t cell = 0; cell < rows * columns; cell++)
        covered[cell] = cover(lit, &mask, rows, columns, cell);
    return EFV_OK;
}
