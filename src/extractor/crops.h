/* An image with several boxes. Each is described as an image of its own, and their rows are joined
 * into one set. */
#pragma once

#include "extractor/extractor.h"

efv_status efv_crops_count(efv_context *context, const efv_source *source, const efv_feed *feed,
                           efv_contents *contents);
efv_status efv_crops_describe(efv_context *context, const efv_source *source, const efv_feed *feed,
                              const efv_describe_request *request, efv_features *features);
