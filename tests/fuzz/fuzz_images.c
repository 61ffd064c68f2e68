#include "base/array.h"
#include "harness.h"
#include "io/array/npy.h"
#include "io/image/image.h"

efv_status fuzz(efv_context *context, char *data, size_t size) {
    efv_image image;
    put_file("image", data, size);
    EFV_TRY(efv_read_image(context, "image", NULL, &image));
    const efv_array *pixels = &image.pixels;
    REQUIRE(pixels->shape[0] == image.height && pixels->shape[1] == image.width);
    REQUIRE(pixels->shape[2] >= 1 && pixels->shape[2] <= 4);
    char *copy;
    EFV_SCRATCH(context, copy, efv_array_count(pixels) * efv_type_size(pixels->type));
    efv_array_gather(pixels, copy);
    return EFV_OK;
}
