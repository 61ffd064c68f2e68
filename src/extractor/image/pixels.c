#include "extractor/image/pixels.h"

#include <math.h>

#include "base/limits.h"
#include "base/memory.h"
#include "extractor/image/resample.h"

efv_status efv_pixels_view(efv_context *context, const efv_array *array, const char *what,
                           efv_pixels *pixels) {
    if (array->rank != 2 && array->rank != 3)
        return EFV_FAIL(
            context, EFV_ERROR_INPUT,
            "the %s has %zu axes; give it as height x width or height x width x channels", what,
            array->rank);
    EFV_TRY_IN(context, efv_array_check(context, array), "the %s", what);
    const efv_array view = efv_array_strided(array);
    const size_t height = view.shape[0], width = view.shape[1], channels = view.shape[2];
    if (channels < 1 || channels > 4)
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "the %s has shape %zu x %zu x %zu; its last axis must hold 1 to 4 channels "
                        "(grey or RGB, then alpha)",
                        what, height, width, channels);
    if (!height || !width)
        return EFV_FAIL(context, EFV_ERROR_INPUT, "the %s has no pixels", what);
    if (efv_product(height, width) > EFV_MAX_PIXELS)
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "the %s has %zu x %zu pixels; reduce it to at most %d", what, width, height,
                        EFV_MAX_PIXELS);
    *pixels = (efv_pixels){
        .array = view, .colours = channels < 3 ? 1 : 3, .has_alpha = channels % 2 == 0};
    return EFV_OK;
}

void efv_pixels_read(const efv_pixels *pixels, size_t y, size_t channel, float *to) {
    const efv_array *array = &pixels->array;
    const ptrdiff_t offset =
        (ptrdiff_t)y * array->strides[0] + (ptrdiff_t)channel * array->strides[2];
    efv_read_floats((const char *)array->data + offset, array->type, array->strides[1],
                    array->shape[1], to);
}

static efv_intensity_range choose_range(efv_type type, const efv_extent *seen) {
    const bool real = type >= EFV_FLOAT16;
    /* Interpolation leaves real numbers a little outside their range. */
    const float slack = real ? 0.25f : 0, reach = fmaxf(seen->high, -seen->low);

    float white = 255;
    if (real && reach <= 1 + slack)
        white = 1;
    else if (real && reach < 16 && seen->fractions)
        white = reach;
    else if (reach > 0 && reach <= 65535 && !seen->deep)
        white = 65535;
    else
        /* With every second depth, a dark image would too often pass for a shallower one. */
        for (int bits = 12; reach > white * (1 + slack) + (seen->low < 0); bits += 4)
            white = bits < 124 ? ldexpf(1, bits) - 1 : reach;

    if (seen->low >= -slack * seen->high)
        return (efv_intensity_range){0, white};
    return (efv_intensity_range){-white, 2 * white};
}

static efv_status refuse_row(efv_context *context, const float *row, size_t y) {
    size_t x = 0;
    while (fabsf(row[x]) < EFV_LARGEST_SAMPLE)
        x++;
    return EFV_FAIL(context, EFV_ERROR_INPUT,
                    "the pixel in row %zu, column %zu is %g; replace it with an intensity", y, x,
                    row[x]);
}

efv_status efv_pixels_measure(efv_context *context, efv_pixels *pixels) {
    const efv_array *array = &pixels->array;
    if (array->type == EFV_UINT8 || array->type == EFV_BOOL) {
        pixels->colour = pixels->alpha =
            (efv_intensity_range){0, array->type == EFV_BOOL ? 1 : 255};
        return EFV_OK;
    }

    EFV_SCOPE(context);
    const efv_resampler *kernels = EFV_ISA_SELECT(context->isa, efv_resampler);
    efv_extent colour = {0}, alpha = {0};
    float *row;
    EFV_SCRATCH_ZEROED(context, row, array->shape[1] + EFV_MARGIN);
    for (size_t y = 0; y < array->shape[0]; y++) {
        EFV_TRY(efv_check_cancelled(context));
        for (size_t channel = 0; channel < array->shape[2]; channel++) {
            efv_pixels_read(pixels, y, channel, row);
            if (!kernels->survey(row, array->shape[1],
                                 channel < pixels->colours ? &colour : &alpha))
                return refuse_row(context, row, y);
        }
    }
    pixels->colour = choose_range(array->type, &colour);
    pixels->alpha = choose_range(array->type, &alpha);
    return EFV_OK;
}
