#include "extractor/grid/grid.h"

#include <math.h>
#include <string.h>

#include "base/limits.h"

/* Whether more of an image counts towards the end of an axis or, failing that, whether it is
 * brighter there. A few pairs of opposite pixels decide. */
static bool leans_to_end(const efv_pixels *pixels, size_t axis) {
    enum { PAIRS = 8 };
    const size_t along = pixels->array.shape[axis], across = pixels->array.shape[1 - axis];
    double sum = 0;
    int counted = 0;
    for (size_t i = 0; i < (size_t)2 * PAIRS * PAIRS; i++) {
        const size_t near = i % PAIRS * along / 2 / PAIRS,
                     line = i / 2 / PAIRS * across / 2 / PAIRS;
        size_t place[2];
        double values[2];
        bool valid[2];
        place[1 - axis] = i / PAIRS % 2 ? across - 1 - line : line;
        for (size_t end = 0; end < 2; end++) {
            place[axis] = end ? along - 1 - near : near;
            valid[end] = efv_pixel_is_valid(pixels, place[0], place[1]);
            efv_read_doubles(
                efv_sample_at(&pixels->array, place[0], place[1], efv_band_channel(pixels, 0)),
                pixels->array.type, 0, 1, &values[end]);
        }
        counted += valid[1] - valid[0];
        sum += valid[0] && valid[1] ? values[1] - values[0] : 0;
    }
    if (counted)
        return counted > 0;
    return pixels->white_is_zero ? sum < 0 : sum > 0;
}

static efv_axis lay_axis(size_t size, size_t patch, size_t step, bool lean) {
    const size_t room = size - patch;
    return (efv_axis){size, room / step + 1, .offset = (room % step + lean) / 2, step, patch};
}

/* The patches that lie between two coordinates of an image `extent` pixels long. */
static efv_index_range patches_within(const efv_axis *axis, double low, double high,
                                      size_t extent) {
    const double zoom = (double)axis->size / (double)extent, slack = 1e-6;
    const double offset = (double)axis->offset, step = (double)axis->step;
    const double first = ceil((low * zoom - offset) / step - slack);
    const double end = floor((high * zoom - offset - (double)axis->patch) / step + slack) + 1;
    const double count = (double)axis->count;
    return (efv_index_range){(size_t)fmin(fmax(first, 0), count),
                             (size_t)fmin(fmax(end, 0), count)};
}

static void keep_boxes(const efv_masked_image *image, const efv_grid *grid, bool *kept) {
    for (const efv_box *box = image->boxes; box < image->boxes + image->box_count; box++) {
        const efv_index_range rows = patches_within(&grid->y, box->top, box->bottom, image->height);
        const efv_index_range columns =
            patches_within(&grid->x, box->left, box->right, image->width);
        for (size_t row = rows.first; row < rows.end && columns.first < columns.end; row++)
            memset(kept + row * grid->x.count + columns.first, true, columns.end - columns.first);
    }
}

/* The pixel of the image under a patch's centre. */
static size_t centre_pixel(const efv_axis *axis, size_t i, size_t extent) {
    return (2 * (axis->offset + i * axis->step) + axis->patch) * extent / (2 * axis->size);
}

static void keep_valid_centres(const efv_pixels *pixels, const efv_grid *grid, bool *kept) {
    for (size_t row = 0; row < grid->y.count; row++) {
        const uint8_t *valid =
            pixels->valid + centre_pixel(&grid->y, row, pixels->height) * pixels->valid_stride;
        for (size_t column = 0; column < grid->x.count; column++)
            *kept++ &= valid[centre_pixel(&grid->x, column, pixels->width)];
    }
}

static efv_status restrict_grid(efv_context *context, const efv_masked_image *image,
                                efv_grid *grid) {
    bool *kept;
    EFV_SCRATCH(context, kept, grid->x.count * grid->y.count);
    memset(kept, !image->boxes, grid->x.count * grid->y.count);
    grid->kept = kept;
    if (image->boxes)
        keep_boxes(image, grid, kept);
    if (image->pyramid.pixels.valid)
        keep_valid_centres(&image->pyramid.pixels, grid, kept);
    return EFV_OK;
}

efv_status efv_lay_grids(efv_context *context, const efv_masked_image *image,
                         const efv_sampling *sampling, efv_grids *grids) {
    EFV_TRY(efv_sampling_check(context, sampling));
    const double whole_width = (double)(sampling->square ?: image->width),
                 whole_height = (double)(sampling->square ?: image->height);
    double scale = sampling->square ? 1 : efv_working_scale(sampling, image->width, image->height);
    const double pixels = whole_width * whole_height * scale * scale;
    if (pixels > EFV_MAX_WORKING_PIXELS + 0.5)
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "the image would be described at %.0f pixels, and the limit is %d; lower "
                        "scale or max-pixels",
                        pixels, EFV_MAX_WORKING_PIXELS);

    /* A grid with an odd pixel to spare cannot be centred. If the image decides which way it leans,
     * it turns with the image, and posed patches are the same in every turn. */
    const bool leans[2] = {efv_is_posed(sampling) && leans_to_end(&image->pyramid.pixels, 0),
                           efv_is_posed(sampling) && leans_to_end(&image->pyramid.pixels, 1)};
    for (grids->count = 0; grids->count < sampling->levels; grids->count++) {
        const size_t width = (size_t)round(whole_width * scale);
        const size_t height = (size_t)round(whole_height * scale);
        if (width < sampling->patch || height < sampling->patch)
            break;
        efv_grid *grid = &grids->level[grids->count];
        const size_t step = sampling->step * (sampling->thin && !grids->count ? 2 : 1);
        *grid = (efv_grid){.x = lay_axis(width, sampling->patch, step, leans[1]),
                           .y = lay_axis(height, sampling->patch, step, leans[0])};
        if (image->boxes || image->pyramid.pixels.valid)
            EFV_TRY(restrict_grid(context, image, grid));
        scale *= sampling->level_factor;
    }
    return EFV_OK;
}

size_t efv_grid_count(const efv_grid *grid, efv_index_range rows, efv_index_range columns) {
    if (rows.first >= rows.end)
        return 0;
    if (!grid->kept)
        return (rows.end - rows.first) * (columns.end - columns.first);
    size_t count = 0;
    for (size_t row = rows.first; row < rows.end; row++)
        for (size_t column = columns.first; column < columns.end; column++)
            count += grid->kept[row * grid->x.count + column];
    return count;
}

efv_status efv_count_patches(efv_context *context, const efv_masked_image *image,
                             const efv_sampling *sampling, size_t *count) {
    EFV_SCOPE(context);
    efv_grids grids;
    EFV_TRY(efv_lay_grids(context, image, sampling, &grids));
    *count = 0;
    for (const efv_grid *grid = grids.level; grid < grids.level + grids.count; grid++)
        *count +=
            efv_rows_per_patch(sampling) * efv_grid_count(grid, (efv_index_range){0, grid->y.count},
                                                          (efv_index_range){0, grid->x.count});
    return EFV_OK;
}
