#include "extractor/image/masked.h"

#include "base/memory.h"

efv_status efv_masked_image_new(efv_context *context, const efv_array *pixels, size_t width,
                                size_t height, const efv_array *mask, const efv_box *boxes,
                                size_t box_count, efv_masked_image **image) {
    efv_masked_image *made;
    EFV_SCRATCH(context, made, 1);
    *made = (efv_masked_image){
        .width = width, .height = height, .boxes = boxes, .box_count = box_count};
    EFV_TRY(efv_pixels_view(context, pixels, "image", &made->pyramid.pixels));
    if (mask) {
        EFV_TRY(efv_pixels_view(context, mask, "mask", &made->mask));
        if (mask->shape[0] != height || mask->shape[1] != width)
            return EFV_FAIL(context, EFV_ERROR_INPUT,
                            "the mask is %zu x %zu pixels but the image is %zu x %zu; give a mask "
                            "of the image's size",
                            mask->shape[1], mask->shape[0], width, height);
    }
    for (size_t i = 0; boxes && i < box_count; i++)
        if (!(boxes[i].left <= boxes[i].right && boxes[i].top <= boxes[i].bottom))
            return EFV_FAIL(context, EFV_ERROR_INPUT,
                            "box %zu is (%g, %g, %g, %g); give it as left, top, right, bottom", i,
                            boxes[i].left, boxes[i].top, boxes[i].right, boxes[i].bottom);
    EFV_TRY(efv_pixels_measure(context, &made->pyramid.pixels));
    *image = made;
    return EFV_OK;
}
