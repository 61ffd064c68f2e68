#include "base/array.h"
#include "harness.h"
#include "io/array/npy.h"
#include "io/image/image.h"

efv_status fuzz(efv_context *context, char *data, size_t size) {
    efv_image image;
    put_file("image", data, size);
    EFV_TRY(size % 4 ? efv_read_image(context, "image", NULL, &image)
                     : efv_read_mask(context, "image", &image));
    const efv_array *pixels = &image.pixels;
    REQUIRE(pixels->shape[0] == image.height && pixels->shape[1] == image.width);
    REQUIRE(pixels->shape[2] >= (image.colour ? 3U : 1U) + image.has_alpha);
    REQUIRE(pixels->shape[2] <= EFV_MAX_BANDS);
    char *copy;
    EFV_SCRATCH(context, copy, efv_array_count(pixels) * efv_type_size(pixels->type));
    efv_array_gather(pixels, copy);
    if (image.valid.rank) {
        REQUIRE(image.valid.shape[0] == image.height && image.valid.shape[1] == image.width);
        efv_array_gather(&image.valid, copy);
    }
    return EFV_OK;
}
