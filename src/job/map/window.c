#include "job/map/window.h"

#include <stdio.h>

#include "model/places.h"

static size_t whole_pixels(double length) { return (size_t)fmin(fmax(round(length), 1), 1e12); }

/* This image's pixels for each one of a training image: 1, unless the setting "scale" has been
 * changed since training. */
static double resolution(const efv_model *model) {
    for (const efv_feed *feed = model->feeds; feed < model->feeds + model->recipe.channel_count;
         feed++)
        if (feed->magnification.typical > 0 && feed->sampling->scale > 0)
            return feed->magnification.typical / feed->sampling->scale;
    return 1;
}

/* A model that scores places takes an image like those of training whole, as a prediction does. */
static bool is_one_frame(efv_context *context, const efv_frames *frames) {
    const efv_image_size trained = frames->model->image_size;
    const double width = (double)frames->image.width, height = (double)frames->image.height;
    const double slack = 1.25 * resolution(frames->model);
    if (width <= slack * (double)trained.widest && height <= slack * (double)trained.tallest)
        return true;
    const double proportion = width / height * (double)trained.height / (double)trained.width;
    if (fabs(proportion - 1) < 0.02 && width < 16 * (double)trained.width) {
        char text[192];
        snprintf(text, sizeof text,
                 "it is covered by windows of %zu x %zu; if it shows no more than a training "
                 "image does, give --window whole",
                 trained.width, trained.height);
        efv_source_notice(context, &(efv_source){.input = frames->input}, text);
    }
    return false;
}

efv_status efv_choose_window(efv_context *context, const efv_frames *frames,
                             const efv_map_options *options, efv_window *window) {
    const efv_model *model = frames->model;
    const efv_image_size trained = model->image_size;
    const double width = (double)trained.width * resolution(model),
                 height = (double)trained.height * resolution(model);
    *window = (efv_window){options->window_width, options->window_height, options->stride,
                           .exact = options->exact};
    const bool places = efv_model_scores_places(model);
    if (window->width == EFV_WHOLE_IMAGE ||
        (places && !window->width && !window->height && is_one_frame(context, frames))) {
        window->width = frames->image.width;
        window->height = frames->image.height;
    } else if (window->width) {
        const double proportion = trained.width ? height / width : 1;
        window->height = window->height ?: whole_pixels((double)window->width * proportion);
    } else if (window->height) {
        return EFV_FAIL(context, EFV_ERROR_USAGE, "a window with a height needs a width too");
    } else if (trained.width) {
        window->width = whole_pixels(width);
        window->height = whole_pixels(height);
    } else {
        return EFV_FAIL(context, EFV_ERROR_USAGE,
                        "the model is too old to know the size of its training images; give that "
                        "as --window, such as --window 256x256");
    }
    if (window->stride > EFV_MAX(window->width, window->height))
        return EFV_FAIL(context, EFV_ERROR_USAGE,
                        "a stride of %zu would leave gaps between windows of %zu x %zu",
                        window->stride, window->width, window->height);

    if (!places &&
        (2 * frames->image.width < window->width || 2 * frames->image.height < window->height)) {
        char text[192];
        snprintf(text, sizeof text,
                 "it fills less than half of a window of %zu x %zu; if its resolution is lower "
                 "than that of the training images, give --window",
                 window->width, window->height);
        efv_source_notice(context, &(efv_source){.input = frames->input}, text);
    }

    /* A window is described at as many pixels as a training image was. */
    const double area = (double)window->width * (double)window->height;
    for (size_t i = 0; i < model->recipe.channel_count; i++) {
        const efv_sampling *sampling = model->feeds[i].sampling;
        window->scales[i] = trained.width
                                ? efv_working_scale(sampling, trained.width, trained.height) *
                                      sqrt(width * height / area)
                                : efv_working_scale(sampling, window->width, window->height);
    }
    return EFV_OK;
}
