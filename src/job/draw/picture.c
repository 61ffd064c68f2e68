/* Images as they are shown to people. Only here does an image choose its own range. */
#include <math.h>

#include "extractor/image/intensity.h"
#include "extractor/image/pyramid.h"
#include "io/image/image.h"
#include "job/draw/overlay.h"

static double display_scale(const void *user, size_t width, size_t height) {
    const efv_drawing *sides = user;
    const size_t side = EFV_MAX(width, height);
    return side > sides->most ? (double)sides->most / (double)side
                              : (double)efv_divide_up(sides->least, side);
}

/* Of separate bands, the first three are shown as colours, or the first alone as grey. */
static efv_status open_for_display(efv_context *context, const efv_image *image,
                                   efv_pixels *pixels) {
    efv_radiometry *radiometry;
    efv_intensity_summary *summary;
    size_t bands;
    EFV_SCRATCH(context, radiometry, 1);
    EFV_ASSIGN(summary, efv_scratch(context, sizeof *summary + 3 * sizeof *summary->ranges, true));
    efv_radiometry_init(0, radiometry);
    EFV_TRY(efv_image_bands(context, image, &bands, &(bool){0}));
    EFV_TRY(efv_radiometry_choose_bands(context,
                                        bands > 2 ? "1-3"
                                        : bands   ? "1"
                                                  : "auto",
                                        radiometry));
    EFV_TRY(efv_pixels_open(context, image, radiometry, pixels));
    EFV_TRY(efv_summarise_intensities(context, pixels, summary));
    if (!summary->fills_type)
        EFV_TRY(
            efv_learn_ranges(context, (const efv_intensity_summary *[]){summary}, 1, radiometry));
    return efv_choose_ranges(context, radiometry, pixels);
}

/* Resizes the image into `rgb`, which is height x width x 3. */
static efv_status resize(efv_context *context, const efv_image *image, size_t width, size_t height,
                         uint8_t *rgb) {
    efv_pyramid pyramid = {0};
    const efv_level *level;
    EFV_TRY(open_for_display(context, image, &pyramid.pixels));
    EFV_TRY(efv_pyramid_level(context, &pyramid, NULL, width, height, 0, true, 0, &level));
    for (size_t y = 0; y < height; y++)
        for (size_t x = 0; x < width; x++)
            for (const efv_plane *plane = level->planes; plane < level->planes + 3; plane++)
                *rgb++ = (uint8_t)lrintf(255 * efv_plane_row(plane, (ptrdiff_t)y)[x]);
    return EFV_OK;
}

efv_status efv_draw(efv_context *context, const char *path, const efv_drawing *drawing,
                    void **bytes, size_t *size) {
    if (drawing->least < 1 || drawing->least > drawing->most || drawing->most > UINT16_MAX)
        return EFV_FAIL(context, EFV_ERROR_USAGE, "a picture needs 1 <= least <= most <= 65535");
    if (drawing->explanation && !efv_result_array(drawing->explanation, "size"))
        return EFV_FAIL(context, EFV_ERROR_USAGE, "only an image's explanation can be drawn");
    EFV_SCOPE(context);
    efv_image image;
    EFV_TRY(efv_read_image(context, path, &(efv_reduction_hint){display_scale, drawing}, &image));
    const double scale = display_scale(drawing, image.width, image.height);
    const size_t width = (size_t)fmax(1, round(scale * (double)image.width));
    const size_t height = (size_t)fmax(1, round(scale * (double)image.height));
    uint8_t *rgb;
    EFV_SCRATCH(context, rgb, 3 * width * height);
    EFV_TRY_IN(context, resize(context, &image, width, height, rgb), "%s", path);
    if (drawing->explanation)
        EFV_TRY(efv_paint_overlay(context, drawing->explanation, rgb, width, height));
    const efv_array pixels = {rgb, EFV_UINT8, 3, .shape = {height, width, 3}};
    return (drawing->jpeg ? efv_encode_jpeg : efv_encode_png)(context, &pixels, bytes, size);
}
