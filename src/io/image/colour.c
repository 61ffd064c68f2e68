#include "io/image/colour.h"

#include <math.h>

#include "base/array.h"

static size_t palette_channels(const efv_decoding *decoding, const efv_palette *palette) {
    bool grey = true, opaque = true;
    for (size_t i = 0; i < palette->count && !decoding->is_mask; i++) {
        const uint8_t *colour = palette->colours[i];
        grey &= colour[0] == colour[1] && colour[0] == colour[2];
        opaque &= colour[3] == UINT8_MAX;
    }
    return !opaque ? 4 : grey ? 1 : 3;
}

uint8_t *efv_allocate_indices(efv_decoding *decoding, const efv_palette *palette) {
    return efv_decoding_allocate(decoding, decoding->part.width, decoding->part.height,
                                 palette_channels(decoding, palette), EFV_UINT8);
}

efv_status efv_apply_palette(efv_decoding *decoding, const efv_palette *palette) {
    uint8_t *samples = (uint8_t *)decoding->pixels.data;
    const size_t channels = decoding->pixels.shape[2];
    /* Going backwards, no colour overwrites an index that is still needed. */
    for (size_t i = efv_part_pixels(decoding); i-- > 0 && !decoding->is_mask;) {
        const size_t index = samples[i];
        if (index >= palette->count)
            return EFV_FAIL_DAMAGED(decoding, "a pixel lies outside the palette");
        for (size_t c = 0; c < channels; c++)
            samples[i * channels + c] = palette->colours[index][c];
    }
    return EFV_OK;
}

/* red = (1 - cyan)(1 - black), and so on. */
#define REMOVE_INK(sample, full)                                                                   \
    for (size_t i = 0; i < count; i++) {                                                           \
        const __typeof__(sample) *from = (const sample *)pixels->data + i * channels;              \
        __typeof__(sample) *to = (sample *)pixels->data + i * (channels - 1);                      \
        const uint32_t flip = inverted ? 0 : (full), white = from[3] ^ flip;                       \
        for (size_t c = 0; c < 3; c++)                                                             \
            to[c] = (sample)(((from[c] ^ flip) * white + (full) / 2) / (full));                    \
        for (size_t c = 4; c < channels; c++)                                                      \
            to[c - 1] = from[c];                                                                   \
    }

void efv_cmyk_to_rgb(efv_decoding *decoding, bool inverted) {
    efv_array *pixels = &decoding->pixels;
    const size_t count = pixels->shape[0] * pixels->shape[1], channels = pixels->shape[2]--;
    if (pixels->type == EFV_UINT8) {
        REMOVE_INK(uint8_t, UINT8_MAX)
    } else {
        REMOVE_INK(uint16_t, UINT16_MAX)
    }
}

static double full_scale(const efv_array *pixels) {
    return pixels->type == EFV_UINT8 ? UINT8_MAX : pixels->type == EFV_UINT16 ? UINT16_MAX : 1;
}

static void get(const efv_array *pixels, size_t first, size_t count, double *values) {
    const size_t size = efv_type_size(pixels->type);
    efv_read_doubles((const char *)pixels->data + first * size, pixels->type, (ptrdiff_t)size,
                     count, values);
}

/* Integers are cut off at their full scale, and rounded down. */
static void put(const efv_array *pixels, size_t index, double value) {
    if (pixels->type == EFV_UINT8)
        ((uint8_t *)pixels->data)[index] = (uint8_t)fmin(value, UINT8_MAX);
    else if (pixels->type == EFV_UINT16)
        ((uint16_t *)pixels->data)[index] = (uint16_t)fmin(value, UINT16_MAX);
    else if (pixels->type == EFV_FLOAT32)
        ((float *)pixels->data)[index] = (float)value;
    else
        ((double *)pixels->data)[index] = value;
}

/* With f = (L* + 16) / 116, the tristimulus values relative to white are
 *     X = g(f + a* / 500),  Y = g(f),  Z = g(f - b* / 200),
 * where g(t) = t^3 above 6/29 and 108/841 (t - 4/29) below. The matrix takes them to linear sRGB.
 * It adapts TIFF's white, D50, to that of sRGB by Bradford's method, so each row sums to 1. */
static void lab_to_srgb(const double *lab, double *rgb) {
    static const double matrix[3][3] = {
        {3.02173, -1.61687, -0.40486}, {-0.94375, 1.91614, 0.02761}, {0.06937, -0.22899, 1.15962}};
    const double f = (lab[0] + 16) / 116;
    double xyz[3] = {f + lab[1] / 500, f, f - lab[2] / 200};
    for (size_t c = 0; c < 3; c++)
        xyz[c] = xyz[c] > 6.0 / 29 ? xyz[c] * xyz[c] * xyz[c] : 108.0 / 841 * (xyz[c] - 4.0 / 29);
    for (size_t c = 0; c < 3; c++) {
        const double linear = matrix[c][0] * xyz[0] + matrix[c][1] * xyz[1] + matrix[c][2] * xyz[2];
        rgb[c] = linear <= 0           ? 0
                 : linear >= 1         ? 1
                 : linear <= 0.0031308 ? 12.92 * linear
                                       : 1.055 * powf((float)linear, 1 / 2.4f) - 0.055;
    }
}

void efv_lab_to_rgb(const efv_array *pixels, bool offset) {
    const size_t count = efv_array_count(pixels);
    const bool integers = pixels->type < EFV_FLOAT16;
    const double full = full_scale(pixels), half = (full + 1) / 2;
    for (size_t i = 0; i < count; i += pixels->shape[2]) {
        double lab[3], rgb[3];
        get(pixels, i, 3, lab);
        lab[0] *= integers ? 100 / full : 1;
        for (size_t c = 1; c < 3 && integers; c++)
            lab[c] = (lab[c] - (offset ? half : lab[c] >= half ? 2 * half : 0)) * 128 / half;
        lab_to_srgb(lab, rgb);
        for (size_t c = 0; c < 3; c++)
            put(pixels, i + c, rgb[c] * full + (integers ? 0.5 : 0));
    }
}

void efv_divide_by_alpha(const efv_array *pixels, size_t colours) {
    const size_t count = efv_array_count(pixels), channels = pixels->shape[2];
    for (size_t i = 0; i < count; i += channels) {
        double alpha, value;
        get(pixels, i + channels - 1, 1, &alpha);
        for (size_t c = 0; c < colours && alpha > 0; c++) {
            get(pixels, i + c, 1, &value);
            put(pixels, i + c, value * full_scale(pixels) / alpha);
        }
    }
}
