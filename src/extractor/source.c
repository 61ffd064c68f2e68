#include "extractor/source.h"

#include <math.h>

#include "base/device.h"
#include "io/array/descriptor_file.h"
#include "io/image/image.h"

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

typedef struct feed_list {
    const efv_feed *feeds;
    size_t count;
} feed_list;

static double largest_scale(const void *user, size_t width, size_t height) {
    const feed_list *list = user;
    double largest = 0;
    for (const efv_feed *feed = list->feeds; feed < list->feeds + list->count; feed++)
        largest = fmax(largest, feed->extractor->scale(feed, width, height));
    return largest;
}

static efv_status open_image(efv_context *context, feed_list feeds, efv_source *source) {
    const efv_input *input = source->input;
    efv_image image = {
        .pixels = input->array, .width = input->array.shape[1], .height = input->array.shape[0]};
    efv_image mask = {.pixels = input->mask};
    if (input->kind == EFV_INPUT_FILE)
        EFV_TRY(efv_read_image(context, input->path, &(efv_reduction_hint){largest_scale, &feeds},
                               &image));
    if (input->mask_path)
        EFV_TRY(efv_read_image(context, input->mask_path, NULL, &mask));
    return efv_source_blame(context, source,
                            efv_masked_image_new(context, &image.pixels, image.width, image.height,
                                                 mask.pixels.rank ? &mask.pixels : NULL,
                                                 input->boxes, input->box_count, &source->image));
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

/* Where the extractor stands among the source's open ones, or else their count. */
static size_t find_open(const efv_source *source, const efv_extractor *extractor) {
    size_t i = 0;
    while (i < source->open_count && source->open[i].extractor != extractor)
        i++;
    return i;
}

efv_status efv_source_open(efv_context *context, const efv_feed *feeds, size_t feed_count,
                           const efv_input *input, size_t index, efv_source *source) {
    *source = (efv_source){.input = input, .index = index};
    const bool images = efv_feed_takes_images(feeds);
    EFV_TRY(efv_source_blame(context, source, check_kind(context, images, input)));
    if (images)
        EFV_TRY(open_image(context, (feed_list){feeds, feed_count}, source));
    for (const efv_feed *feed = feeds; feed < feeds + feed_count; feed++) {
        const efv_extractor *extractor = feed->extractor;
        const size_t i = find_open(source, extractor);
        if (i < source->open_count)
            continue;
        source->open[source->open_count++].extractor = extractor;
        if (extractor->open)
            EFV_TRY(extractor->open(context, extractor, source, &source->open[i].state));
    }
    return EFV_OK;
}

void efv_source_close(efv_source *source) {
    for (size_t i = 0; i < source->open_count; i++)
        if (source->open[i].state && source->open[i].extractor->close)
            source->open[i].extractor->close(source->open[i].state);
}

efv_status efv_source_count(efv_context *context, const efv_source *source, const efv_feed *feed,
                            efv_contents *contents) {
    void *state = source->open[find_open(source, feed->extractor)].state;
    return feed->extractor->count(context, source, state, feed, contents);
}

efv_status efv_source_describe(efv_context *context, const efv_source *source, const efv_feed *feed,
                               const efv_describe_request *request, efv_features *features) {
    void *state = source->open[find_open(source, feed->extractor)].state;
    return feed->extractor->describe(context, source, state, feed, request, features);
}
