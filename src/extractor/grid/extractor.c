/* The grid as an extractor. What its channels share is the image's pyramid. */
#include "extractor/grid/describe.h"
#include "extractor/source.h"

static double scale(const efv_feed *feed, size_t width, size_t height) {
    return efv_working_scale(feed->sampling, width, height);
}

static efv_rows shape(const efv_feed *feed, const efv_describe_request *request) {
    return efv_described_shape(feed->sampling, request);
}

static efv_status count(efv_context *context, const efv_source *source, void *state,
                        const efv_feed *feed, efv_contents *contents) {
    (void)state;
    *contents = (efv_contents){
        .rows = efv_raw_shape(feed->sampling),
        .magnification =
            feed->sampling->square ? 0 : scale(feed, source->image->width, source->image->height)};
    return efv_source_blame(
        context, source,
        efv_count_patches(context, source->image, feed->sampling, &contents->rows.count));
}

static efv_status describe(efv_context *context, const efv_source *source, void *state,
                           const efv_feed *feed, const efv_describe_request *request,
                           efv_features *features) {
    (void)state;
    return efv_source_blame(
        context, source, efv_describe(context, source->image, feed->sampling, request, features));
}

const efv_extractor efv_grid_extractor = {
    .scale = scale, .shape = shape, .count = count, .describe = describe};
