/* An image with several views: its boxes, its quarter-turns, or both. Each is described as an image
 * of its own, and their rows are joined into one set. */
#pragma once

#include "extractor/extractor.h"

enum { EFV_MAX_VIEWS = EFV_MAX_CROPS * EFV_TURNS };

static inline bool efv_has_views(const efv_source *source, const efv_feed *feed) {
    return source->image && (source->image->by_box || feed->turned);
}

efv_status efv_views_count(efv_context *context, const efv_source *source, const efv_feed *feed,
                           efv_contents *contents);
efv_status efv_views_describe(efv_context *context, const efv_source *source, const efv_feed *feed,
                              const efv_describe_request *request, efv_features *features);
