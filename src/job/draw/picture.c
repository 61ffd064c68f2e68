#include "job/draw/picture.h"

#include <math.h>
#include <string.h>

#include "extractor/image/intensity.h"
#include "extractor/image/pyramid.h"

static double display_scale(const void *user, size_t width, size_t height) {
    const efv_drawing *sides = user;
    const size_t side = EFV_MAX(width, height);
    return side > sides->most ? (double)sides->most / (double)side
                              : (double)efv_divide_up(sides->least, side);
}

/* Of separate bands, the first three are shown as colours, or the first alone as grey. Those that
 * a model has chosen come first, unless it is NULL. */
static efv_status open_for_display(efv_context *context, const efv_image *image,
                                   const efv_model *model, efv_radiometry *radiometry,
                                   efv_pixels *pixels) {
    efv_intensity_summary *summary;
    size_t bands;

    EFV_ASSIGN(summary, efv_scratch(context, sizeof *summary + 3 * sizeof *summary->ranges, true));
    efv_radiometry_init(0, radiometry);
    EFV_TRY(efv_image_bands(context, image, &bands, &(bool){0}));
    EFV_TRY(efv_radiometry_choose_bands(context,
                                        bands > 2 ? "1-3"
                                        : bands   ? "1"
                                                  : "auto",
                                        radiometry));
    if (model && model->radiometry.chosen_count) {
        radiometry->chosen_count = model->radiometry.chosen_count > 2 ? 3 : 1;
        memcpy(radiometry->chosen, model->radiometry.chosen, 3 * sizeof *radiometry->chosen);
    }
    EFV_TRY(efv_pixels_open(context, image, radiometry, pixels));
    EFV_TRY(efv_summarise_intensities(context, pixels, summary));
    if (!summary->fills_type)
        EFV_TRY(
            efv_learn_ranges(context, (const efv_intensity_summary *[]){summary}, 1, radiometry));
    return efv_choose_ranges(context, radiometry, pixels);
}

static efv_status resize(efv_context *context, const efv_pixels *pixels, const efv_canvas *canvas) {
    const size_t width = (size_t)canvas->width, height = (size_t)canvas->height;
    efv_pyramid pyramid = {.pixels = *pixels};
    const efv_level *level;
    EFV_TRY(efv_pyramid_level(context, &pyramid, NULL, width, height, 0, true, 0, &level));
    for (size_t y = 0; y < height; y++) {
        efv_colour *row = efv_canvas_at(canvas, 0, (int)y);
        for (size_t c = 0; c < 3; c++) {
            const float *values = efv_plane_row(&level->planes[c], (ptrdiff_t)y);
            for (size_t x = 0; x < width; x++)
                row[x].rgb[c] = (uint8_t)lrintf(255 * values[x]);
        }
        for (size_t x = 0; pixels->valid && x < width; x++)
            if (!efv_pixel_is_valid(pixels, (2 * y + 1) * pixels->array.shape[0] / (2 * height),
                                    (2 * x + 1) * pixels->array.shape[1] / (2 * width)))
                row[x] = EFV_BLANK;
    }
    return EFV_OK;
}

/* Fills a rectangle of the canvas. `sample` has the range of the whole image. */
static efv_status show_part(efv_context *context, const efv_raster *raster,
                            const efv_radiometry *radiometry, const efv_pixels *sample,
                            const efv_canvas *canvas, efv_rectangle to) {
    EFV_SCOPE(context);
    const size_t width = (size_t)canvas->width, height = (size_t)canvas->height;
    efv_rectangle from = {.left = to.left * raster->width / width,
                          .top = to.top * raster->height / height};
    from.width = efv_divide_up((to.left + to.width) * raster->width, width) - from.left;
    from.height = efv_divide_up((to.top + to.height) * raster->height, height) - from.top;
    efv_image_part part;
    efv_pixels pixels;
    EFV_TRY(efv_raster_read(context, raster, from, &part));
    const efv_image image = efv_part_view(&part, from);
    EFV_TRY(efv_pixels_open(context, &image, radiometry, &pixels));
    EFV_TRY(efv_follow_sample(context, sample, &pixels));
    const efv_canvas view =
        efv_canvas_part(canvas, (int)to.left, (int)to.top, (int)to.width, (int)to.height);
    return resize(context, &pixels, &view);
}

efv_status efv_show_image(efv_context *context, const efv_frames *frames,
                          const efv_canvas *canvas) {
    EFV_SCOPE(context);
    const efv_raster *raster = &frames->image;
    const size_t width = (size_t)canvas->width, height = (size_t)canvas->height;
    efv_radiometry *radiometry;
    efv_image image;
    efv_pixels sample;
    EFV_SCRATCH(context, radiometry, 1);
    EFV_TRY(
        efv_raster_sample(context, raster, efv_raster_step(raster), frames->memory / 4, &image));
    EFV_TRY(open_for_display(context, &image, frames->model, radiometry, &sample));
    const efv_rectangle block = efv_raster_block(raster, frames->memory / 4);
    const size_t across = EFV_MAX(block.width * width / raster->width, 1),
                 down = EFV_MAX(block.height * height / raster->height, 1);
    for (size_t top = 0; top < height; top += down)
        for (size_t left = 0; left < width; left += across) {
            if (raster->path)
                efv_progress(context, "drawing", top, height);
            const efv_rectangle to = {left, top, EFV_MIN(across, width - left),
                                      EFV_MIN(down, height - top)};
            EFV_TRY(show_part(context, raster, radiometry, &sample, canvas, to));
        }
    return EFV_OK;
}

efv_status efv_draw(efv_context *context, const char *path, const efv_drawing *drawing,
                    void **bytes, size_t *size) {
    if (drawing->least < 1 || drawing->least > drawing->most || drawing->most > UINT16_MAX)
        return EFV_FAIL(context, EFV_ERROR_USAGE, "a picture needs 1 <= least <= most <= 65535");

    EFV_SCOPE(context);
    efv_image image;
    EFV_TRY(efv_read_image(context, path, &(efv_reduction_hint){display_scale, drawing}, &image));
    const double scale = display_scale(drawing, image.width, image.height);
    const size_t width = (size_t)fmax(1, round(scale * (double)image.width));
    const size_t height = (size_t)fmax(1, round(scale * (double)image.height));
    efv_canvas canvas = {NULL, (int)width, (int)height, (int)width};
    efv_radiometry *radiometry;
    efv_pixels shown;
    EFV_SCRATCH(context, canvas.pixels, width * height);
    EFV_SCRATCH(context, radiometry, 1);
    EFV_TRY_IN(context, open_for_display(context, &image, NULL, radiometry, &shown), "%s", path);
    EFV_TRY_IN(context, resize(context, &shown, &canvas), "%s", path);
    const efv_array pixels = {canvas.pixels, EFV_UINT8, 3, .shape = {height, width, 3}};
    return (drawing->jpeg ? efv_encode_jpeg : efv_encode_png)(context, &pixels, bytes, size);
}
