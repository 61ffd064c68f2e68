#include "extractor/source.h"

#include <math.h>
#include <stdio.h>

#include "base/device.h"
#include "extractor/image/intensity.h"
#include "extractor/views.h"
#include "io/file/path.h"

bool efv_input_is_image(const efv_input *input) {
    return input->kind == EFV_INPUT_PIXELS ||
           (input->kind == EFV_INPUT_FILE && input->path && !efv_is_descriptor_path(input->path));
}

efv_status efv_source_blame(efv_context *context, const efv_source *source, efv_status status) {
    if (status == EFV_ERROR_INPUT && source->input->path && source->input->set)
        efv_prefix_message(context, "%s, set %zu", source->input->path, source->input->set - 1);
    else if (status == EFV_ERROR_INPUT && source->input->path)
        efv_prefix_message(context, "%s", source->input->path);
    else if (status == EFV_ERROR_INPUT)
        efv_prefix_message(context, "input %zu", source->index);
    return status;
}

void efv_source_notice(efv_context *context, const efv_source *source, const char *text) {
    efv_source_blame(context, source, EFV_FAIL(context, EFV_ERROR_INPUT, "%s", text));
    efv_notice(context, "%s", context->message);
}

typedef struct reading {
    const efv_input *input;
    const efv_feed *feeds;
    size_t feed_count;
} reading;

static double largest_scale(const void *user, size_t width, size_t height) {
    const reading *r = user;
    double largest = 0;
    for (size_t i = 0; i < r->feed_count; i++) {
        const efv_feed *feed = &r->feeds[i];
        if (feed->crop && r->input->boxes) /* a box is cut from the image's own pixels */
            return 1;
        largest = fmax(largest, feed->extractor->scale(feed, width, height));
    }
    return largest;
}

static efv_status read_image(efv_context *context, const efv_source *source, reading r,
                             efv_image *image) {
    if (r.input->kind == EFV_INPUT_FILE)
        return efv_read_image(context, r.input->path, &(efv_reduction_hint){largest_scale, &r},
                              image);
    return efv_source_blame(context, source,
                            efv_image_from_array(context, &r.input->array, "image", image));
}

static efv_status open_image(efv_context *context, const efv_feed *feeds, size_t feed_count,
                             efv_source *source) {
    const efv_input *input = source->input;
    efv_image image, mask = {0};
    EFV_TRY(read_image(context, source, (reading){input, feeds, feed_count}, &image));
    if (input->mask_path)
        EFV_TRY(efv_read_mask(context, input->mask_path, &mask));
    else if (input->mask.rank)
        EFV_TRY(efv_source_blame(context, source,
                                 efv_image_from_array(context, &input->mask, "mask", &mask)));
    source->width = image.width;
    source->height = image.height;
    return efv_source_blame(context, source,
                            efv_masked_image_new(context, &image, feeds->radiometry,
                                                 mask.pixels.rank ? &mask : NULL, input->boxes,
                                                 input->box_count, feeds->crop, &source->image));
}

static efv_status check_kind(efv_context *context, bool images, const efv_input *input) {
    if (input->kind > EFV_INPUT_DESCRIPTORS || (input->kind == EFV_INPUT_FILE && !input->path))
        return EFV_FAIL(context, EFV_ERROR_USAGE, "an input needs a path, or a kind and an array");
    if (images && !efv_input_is_image(input))
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "this holds descriptors, where images are expected");
    if (!images && efv_input_is_image(input))
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "expected descriptors (an array, or a .npy, .npz, .fvecs, .bvecs or .csv "
                        "file), not an image");
    if (!images && (input->boxes || input->mask_path || input->mask.rank))
        return EFV_FAIL(context, EFV_ERROR_INPUT, "masks and boxes apply to images only");
    if (images && (input->array.device || input->mask.device))
        return EFV_FAIL(context, EFV_ERROR_INPUT, "pixels and masks must be in host memory");
    return efv_check_reachable(context, &input->array);
}

efv_status efv_probe_images(efv_context *context, const efv_input *inputs, size_t count,
                            efv_probe *probe) {
    enum { MOST_PROBED = 8 };
    *probe = (efv_probe){0};
    size_t votes[2] = {0}; /* for alpha, and for a band */
    for (size_t i = 0, probed = 0; i < count && probed < MOST_PROBED; i++) {
        EFV_SCOPE(context);
        EFV_TRY(efv_check_cancelled(context));
        const efv_source source = {.input = &inputs[i]};
        efv_image image;
        efv_status status = check_kind(context, true, source.input);
        if (status != EFV_OK || (inputs[i].kind == EFV_INPUT_FILE && !efv_is_file(inputs[i].path)))
            continue; /* a pipe can be read only once */
        status = read_image(context, &source, (reading){.input = source.input}, &image);
        if (status == EFV_ERROR_MEMORY)
            return status;
        if (status != EFV_OK)
            continue;
        size_t found;
        bool tells;
        EFV_TRY(efv_image_bands(context, &image, &found, &tells));
        probe->deep = efv_sample_kind(image.pixels.type) != EFV_UINT8;
        /* Only whether an alpha channel is really a band needs more than one image to show. */
        const bool is_band = found == image.pixels.shape[2];
        votes[is_band] += tells;
        if (!probed++ || !image.has_alpha || (votes[1] > votes[0]) == is_band)
            probe->bands = found;
        if (!image.has_alpha)
            break;
    }
    return EFV_OK;
}

efv_status efv_source_remark(efv_context *context, const efv_source *source, const efv_feed *feed) {
    if (!source->image)
        return EFV_OK;
    char text[256];
    EFV_TRY(efv_judge_intensities(context, &source->image->pyramid.pixels, text, sizeof text));
    if (text[0])
        efv_source_notice(context, source, text);
    const efv_masked_image *image = source->image;
    const double own = feed->extractor->scale(feed, image->width, image->height),
                 most = feed->magnification.most;
    if (!image->by_box && most > 0 && (own < feed->magnification.least / 2 || own > 2 * most)) {
        snprintf(text, sizeof text,
                 "it is resized by %.3g, and the training images by about %.3g; if it has "
                 "their resolution, give --scale %.3g",
                 own, feed->magnification.typical, feed->magnification.typical);
        efv_source_notice(context, source, text);
    }
    return EFV_OK;
}

/* Where the extractor stands among the source's open ones, or else their count. */
static size_t find_open(const efv_source *source, const efv_extractor *extractor) {
    size_t i = 0;
    while (i < source->open_count && source->open[i].extractor != extractor)
        i++;
    return i;
}

efv_status efv_source_start(efv_context *context, const efv_feed *feeds, size_t feed_count,
                            efv_source *source) {
    for (const efv_feed *feed = feeds; feed < feeds + feed_count; feed++) {
        const efv_extractor *extractor = feed->extractor;
        const size_t i = find_open(source, extractor);
        if (efv_has_views(source, feed) && !source->kept)
            EFV_NEW(context, source->kept, EFV_MAX_VIEWS);
        if (efv_has_views(source, feed) || i < source->open_count)
            continue;
        source->open[source->open_count++].extractor = extractor;
        if (extractor->open)
            EFV_TRY(extractor->open(context, extractor, source, &source->open[i].state));
    }
    return EFV_OK;
}

efv_status efv_source_open(efv_context *context, const efv_feed *feeds, size_t feed_count,
                           const efv_input *input, size_t index, efv_source *source) {
    *source = (efv_source){.input = input, .index = index};
    const bool images = efv_feed_takes_images(feeds);
    EFV_TRY(efv_source_blame(context, source, check_kind(context, images, input)));
    if (images)
        EFV_TRY(open_image(context, feeds, feed_count, source));
    return efv_source_start(context, feeds, feed_count, source);
}

void efv_source_close(efv_source *source) {
    for (size_t view = 0; source->kept && view < EFV_MAX_VIEWS; view++)
        free(source->kept[view]);
    free((void *)source->kept);
    for (size_t i = 0; i < source->open_count; i++)
        if (source->open[i].state && source->open[i].extractor->close)
            source->open[i].extractor->close(source->open[i].state);
}

efv_status efv_source_count(efv_context *context, const efv_source *source, const efv_feed *feed,
                            efv_contents *contents) {
    if (efv_has_views(source, feed))
        return efv_views_count(context, source, feed, contents);
    void *state = source->open[find_open(source, feed->extractor)].state;
    return feed->extractor->count(context, source, state, feed, contents);
}

efv_status efv_source_describe(efv_context *context, const efv_source *source, const efv_feed *feed,
                               const efv_describe_request *request, efv_features *features) {
    if (efv_has_views(source, feed))
        return efv_views_describe(context, source, feed, request, features);
    void *state = source->open[find_open(source, feed->extractor)].state;
    return feed->extractor->describe(context, source, state, feed, request, features);
}
