/* From an image to its local descriptors. */
#pragma once

#include "extractor/grid/grid.h"

/* The features are in scratch memory of the caller's scope, which must be the image's. */
efv_status efv_describe(efv_context *context, efv_masked_image *image, const efv_sampling *sampling,
                        const efv_describe_request *request, efv_features *features);
