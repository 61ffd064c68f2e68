#include "images.h"

#include <math.h>
#include <string.h>

efv_array test_image(efv_context *context, size_t width, size_t height, size_t channels,
                     uint64_t seed) {
    uint8_t *bytes = test_memory(context, width * height, channels), *next = bytes;
    efv_random random = {.key = seed};
    for (size_t y = 0; y < height; y++)
        for (size_t x = 0; x < width; x++)
            for (size_t c = 0; c < channels; c++) {
                const size_t wave = (7 * x + (11 + 5 * c) * y) % 128;
                const size_t noise = efv_random_below(&random, 64);
                if (3 * x < width && 3 * y < height)
                    *next++ = (uint8_t)(250 - 90 * c);
                else if (3 * y > 2 * height && 2 * x > width)
                    *next++ = (uint8_t)(100 + (noise < 8));
                else
                    *next++ = (uint8_t)(wave + noise + (x > y ? 64 : 0));
            }
    return (efv_array){bytes, EFV_UINT8, 3, {height, width, channels}, {0}, 0};
}

efv_sampling sampling_of(const char *name, size_t levels) {
    size_t index = 0;
    while (strcmp(efv_descriptor(index)->name, name) != 0)
        index++;
    return (efv_sampling){.descriptor = index,
                          .levels = levels,
                          .level_factor = M_SQRT1_2,
                          .patch = efv_descriptor(index)->patch,
                          .step = efv_descriptor(index)->step};
}

efv_status open_masked(efv_context *context, const efv_array *pixels, size_t width, size_t height,
                       const efv_array *mask, const efv_box *boxes, size_t box_count,
                       efv_masked_image **masked) {
    static efv_radiometry eight_bits;
    efv_radiometry_init(0, &eight_bits);
    efv_image image, lights;
    EFV_TRY(efv_image_from_array(context, pixels, "image", &image));
    if (mask)
        EFV_TRY(efv_image_from_array(context, mask, "mask", &lights));
    image.width = width;
    image.height = height;
    return efv_masked_image_new(context, &image, &eight_bits, mask ? &lights : NULL, boxes,
                                box_count, false, masked);
}

efv_masked_image *masked_of(efv_context *context, const efv_array *pixels) {
    efv_masked_image *masked = NULL;
    assert_ok(context, open_masked(context, pixels, pixels->shape[1], pixels->shape[0], NULL, NULL,
                                   0, &masked));
    return masked;
}

efv_features describe_all(efv_context *context, efv_masked_image *masked,
                          const efv_sampling *sampling) {
    efv_features features;
    assert_ok(context, efv_describe(context, masked, sampling,
                                    &(efv_describe_request){.positions = true}, &features));
    return features;
}

const efv_level *level_of(efv_context *context, efv_masked_image *masked, const efv_level *parent,
                          size_t width, size_t height, bool colour) {
    const efv_level *level = NULL;
    assert_ok(context, efv_pyramid_level(context, &masked->pyramid, parent, width, height, 0,
                                         colour, 0, &level));
    return level;
}

void assert_same_rows(const efv_rows *a, const efv_rows *b) {
    assert_int_equal(a->count, b->count);
    assert_int_equal(a->stride, b->stride);
    assert_true(memcmp(a->data, b->data, a->count * a->stride) == 0);
}
