#include "extractor/image/masked.h"

#include <math.h>
#include <string.h>

#include "extractor/image/intensity.h"

efv_status efv_keep_lit(efv_context *context, const efv_image *mask, double black, uint8_t *valid,
                        size_t stride) {
    EFV_SCOPE(context);
    const efv_array array = efv_array_strided(&mask->pixels);
    const size_t bands = array.shape[2] - mask->has_alpha;
    double *row, opaque = 0;
    bool *lit;
    EFV_SCRATCH(context, row, mask->width);
    EFV_SCRATCH(context, lit, mask->width);
    if (mask->has_alpha)
        EFV_TRY(efv_find_opaque(context, &array, &opaque));
    for (size_t y = 0; y < mask->height; y++) {
        EFV_TRY(efv_check_cancelled(context));
        memset(lit, false, mask->width);
        for (size_t channel = 0; channel < bands + (opaque > 0); channel++) {
            efv_read_channel(&array, y, channel, row);
            for (size_t x = 0; x < mask->width; x++)
                lit[x] = channel < bands ? lit[x] || fabs(row[x]) > black : lit[x] && row[x] > 0;
        }
        for (size_t x = 0; x < mask->width; x++)
            valid[y * stride + x] &= lit[x];
    }
    return EFV_OK;
}

static efv_status apply_mask(efv_context *context, const efv_image *mask, efv_pixels *pixels) {
    if (mask->height != pixels->height || mask->width != pixels->width)
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "the mask is %zu x %zu pixels but the image is %zu x %zu; give a mask "
                        "of the image's size",
                        mask->width, mask->height, pixels->width, pixels->height);
    EFV_TRY(efv_pixels_need_valid(context, pixels));
    return efv_keep_lit(context, mask, 0, pixels->valid, pixels->valid_stride);
}

static size_t whole_pixel(float place, size_t origin, size_t size) {
    return (size_t)fmin(fmax(round((double)place) - (double)origin, 0), (double)size);
}

bool efv_masked_image_crop(const efv_masked_image *image, efv_box box, efv_masked_image *part) {
    const size_t left = whole_pixel(box.left, image->left, image->width),
                 top = whole_pixel(box.top, image->top, image->height);
    const size_t right = whole_pixel(box.right, image->left, image->width),
                 bottom = whole_pixel(box.bottom, image->top, image->height);
    if (left == right || top == bottom)
        return false;
    efv_pixels pixels = image->pyramid.pixels;
    efv_array *array = &pixels.array;
    /* The array may be a reduced decoding. */
    const size_t x = left * array->shape[1] / image->width,
                 y = top * array->shape[0] / image->height;
    array->data = efv_sample_at(array, y, x, 0);
    array->shape[0] = efv_divide_up(bottom * array->shape[0], image->height) - y;
    array->shape[1] = efv_divide_up(right * array->shape[1], image->width) - x;
    pixels.width = right - left;
    pixels.height = bottom - top;
    if (pixels.valid)
        pixels.valid += top * pixels.valid_stride + left;
    *part = (efv_masked_image){{.pixels = pixels},
                               image->left + left,
                               image->top + top,
                               pixels.width,
                               .height = pixels.height};
    return true;
}

efv_status efv_masked_image_turn(efv_context *context, efv_masked_image *image) {
    const efv_pixels before = image->pyramid.pixels;
    const size_t width = image->height, height = image->width;
    efv_pixels pixels = before;
    pixels.array.data = efv_sample_at(&before.array, before.array.shape[0] - 1, 0, 0);
    for (size_t axis = 0; axis < 2; axis++) {
        pixels.array.shape[axis] = before.array.shape[1 - axis];
        pixels.array.strides[axis] = axis ? -before.array.strides[0] : before.array.strides[1];
    }
    pixels.width = pixels.valid_stride = width;
    pixels.height = height;
    if (before.valid)
        EFV_SCRATCH(context, pixels.valid, width * height);
    for (size_t y = 0; before.valid && y < height; y++)
        for (size_t x = 0; x < width; x++)
            pixels.valid[y * width + x] = before.valid[(width - 1 - x) * before.valid_stride + y];
    efv_box *boxes = NULL;
    if (image->boxes)
        EFV_SCRATCH(context, boxes, image->box_count);
    for (size_t i = 0; boxes && i < image->box_count; i++) {
        const efv_box box = image->boxes[i];
        boxes[i] =
            (efv_box){(float)width - box.bottom, box.left, (float)width - box.top, box.right};
    }
    *image = (efv_masked_image){{.pixels = pixels},           0, 0, width, height, boxes,
                                .box_count = image->box_count};
    return EFV_OK;
}

/* Marks what lies in no box, so that it has no say in the range or in the checks of intensity. */
static efv_status mask_by_boxes(efv_context *context, efv_masked_image *image) {
    enum { INSIDE = 2 };
    efv_pixels *pixels = &image->pyramid.pixels;
    EFV_TRY(efv_pixels_need_valid(context, pixels));
    efv_masked_image part;
    for (size_t i = 0; i < image->box_count; i++)
        for (size_t y = 0; efv_masked_image_crop(image, image->boxes[i], &part) && y < part.height;
             y++)
            for (size_t x = 0; x < part.width; x++)
                part.pyramid.pixels.valid[y * pixels->valid_stride + x] |= INSIDE;
    for (size_t i = 0; i < image->width * image->height; i++)
        pixels->valid[i] = pixels->valid[i] > INSIDE;
    return EFV_OK;
}

efv_status efv_masked_image_new(efv_context *context, const efv_image *image,
                                const efv_radiometry *radiometry, const efv_image *mask,
                                const efv_box *boxes, size_t box_count, bool crop,
                                efv_masked_image **made) {
    for (size_t i = 0; boxes && i < box_count; i++)
        if (!(boxes[i].left <= boxes[i].right && boxes[i].top <= boxes[i].bottom))
            return EFV_FAIL(context, EFV_ERROR_INPUT,
                            "box %zu is (%g, %g, %g, %g); give it as left, top, right, bottom", i,
                            boxes[i].left, boxes[i].top, boxes[i].right, boxes[i].bottom);
    if (crop && boxes && box_count > EFV_MAX_CROPS)
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "there are %zu boxes, and at most %d can be cropped; use a mask", box_count,
                        EFV_MAX_CROPS);
    efv_masked_image *masked;
    EFV_SCRATCH(context, masked, 1);
    *masked = (efv_masked_image){.width = image->width,
                                 .height = image->height,
                                 .boxes = boxes,
                                 .box_count = box_count,
                                 .by_box = crop && boxes && box_count > 1};
    efv_pixels *pixels = &masked->pyramid.pixels;
    EFV_TRY(efv_pixels_open(context, image, radiometry, pixels));
    if (mask)
        EFV_TRY(apply_mask(context, mask, pixels));
    pixels->filled |= mask && crop;
    if (masked->by_box)
        EFV_TRY(mask_by_boxes(context, masked));
    else if (crop && boxes && box_count == 1)
        efv_masked_image_crop(masked, boxes[0], masked);
    *made = masked;
    return radiometry->origin == EFV_RANGE_PENDING ? EFV_OK
                                                   : efv_choose_ranges(context, radiometry, pixels);
}
