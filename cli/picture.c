#include "picture.h"

#include <math.h>

#include "base/array.h"
#include "io/image/image.h"

typedef struct bounds {
    size_t least, most;
} bounds;

static double display_scale(const void *user, size_t width, size_t height) {
    const bounds *sides = user;
    const size_t side = EFV_MAX(width, height);
    return side > sides->most ? (double)sides->most / (double)side
                              : (double)efv_divide_up(sides->least, side);
}

/* Adds the mean of source rows [top, bottom) to one row of the picture. Alpha is left out. */
static void average_rows(const efv_array *source, size_t top, size_t bottom, float *line,
                         size_t width, float *rgb) {
    const size_t columns = source->shape[1];
    for (size_t y = top; y < bottom; y++)
        for (size_t colour = 0; colour < 3; colour++) {
            const ptrdiff_t offset =
                (ptrdiff_t)y * source->strides[0] +
                (source->shape[2] < 3 ? 0 : (ptrdiff_t)colour) * source->strides[2];
            efv_read_floats((const char *)source->data + offset, source->type, source->strides[1],
                            columns, line);
            for (size_t x = 0; x < width; x++) {
                const size_t left = x * columns / width;
                const size_t right = EFV_MAX((x + 1) * columns / width, left + 1);
                float sum = 0;
                for (size_t i = left; i < right; i++)
                    sum += line[i];
                rgb[3 * x + colour] += sum / (float)((right - left) * (bottom - top));
            }
        }
}

/* Types other than bytes rarely fill their range, so they are stretched. */
static void to_bytes(const float *values, size_t count, bool stretch, uint8_t *bytes) {
    float low = 0, high = stretch ? 0 : 255;
    for (size_t i = 0; stretch && i < count; i++)
        if (isfinite(values[i])) {
            low = fminf(low, values[i]);
            high = fmaxf(high, values[i]);
        }
    for (size_t i = 0; i < count; i++)
        bytes[i] = (uint8_t)lrintf(255 * fminf(fmaxf((values[i] - low) / (high - low), 0), 1));
}

efv_status cli_read_picture(efv_context *context, const char *path, size_t least, size_t most,
                            cli_picture *picture) {
    const bounds sides = {least, most};
    efv_image image;
    EFV_TRY(efv_read_image(context, path, &(efv_reduction_hint){display_scale, &sides}, &image));
    const double scale = display_scale(&sides, image.width, image.height);
    const size_t width = (size_t)fmax(1, round(scale * (double)image.width));
    const size_t height = (size_t)fmax(1, round(scale * (double)image.height));
    *picture = (cli_picture){NULL, width, height};
    EFV_SCRATCH(context, picture->rgb, 3 * width * height);

    EFV_SCOPE(context);
    const efv_array source = efv_array_strided(&image.pixels);
    float *line, *rgb;
    EFV_SCRATCH(context, line, source.shape[1]);
    EFV_SCRATCH_ZEROED(context, rgb, 3 * width * height);
    for (size_t y = 0; y < height; y++) {
        const size_t top = y * source.shape[0] / height, next = (y + 1) * source.shape[0] / height;
        average_rows(&source, top, EFV_MAX(next, top + 1), line, width, rgb + 3 * width * y);
    }
    to_bytes(rgb, 3 * width * height, source.type != EFV_UINT8, picture->rgb);
    return EFV_OK;
}
