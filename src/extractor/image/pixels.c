#include "extractor/image/pixels.h"

#include <math.h>
#include <string.h>

#include "base/limits.h"

efv_status efv_image_from_array(efv_context *context, const efv_array *array, const char *what,
                                efv_image *image) {
    if (array->rank != 2 && array->rank != 3)
        return EFV_FAIL(
            context, EFV_ERROR_INPUT,
            "the %s has %zu axes; give it as height x width or height x width x channels", what,
            array->rank);
    EFV_TRY_IN(context, efv_array_check(context, array), "the %s", what);
    const efv_array view = efv_array_strided(array);
    const size_t height = view.shape[0], width = view.shape[1], channels = view.shape[2];
    /* An array with its channels first would pass for a sliver of an image with many bands. */
    if (channels < 1 || channels > EFV_MAX_BANDS ||
        (channels > 4 && channels > height && height <= EFV_MAX_PLANES))
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "the %s has shape %zu x %zu x %zu; its last axis must hold the channels, "
                        "1 to %d of them",
                        what, height, width, channels, EFV_MAX_BANDS);
    if (!height || !width)
        return EFV_FAIL(context, EFV_ERROR_INPUT, "the %s has no pixels", what);
    if (efv_product(height, width) > EFV_MAX_PIXELS)
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "the %s has %zu x %zu pixels; reduce it to at most %d", what, width, height,
                        EFV_MAX_PIXELS);
    *image = (efv_image){view, width, height, .colour = channels == 3 || channels == 4,
                         .has_alpha = channels == 2 || channels == 4};
    return EFV_OK;
}

efv_status efv_find_opaque(efv_context *context, const efv_array *array, double *opaque) {
    EFV_SCOPE(context);
    double *row, largest = 0;
    EFV_SCRATCH(context, row, array->shape[1]);
    const double settled = array->type == EFV_UINT8 ? 0 : 255;
    for (size_t y = 0; y < array->shape[0] && largest <= settled; y++) {
        efv_read_channel(array, y, array->shape[2] - 1, row);
        for (size_t x = 0; x < array->shape[1]; x++)
            largest = row[x] > largest ? row[x] : largest;
    }
    *opaque = largest == 0                              ? 0
              : array->type != EFV_UINT8 && largest < 2 ? 1
              : largest <= 255                          ? 255
                                                        : 65535;
    return EFV_OK;
}

efv_status efv_image_bands(efv_context *context, const efv_image *image, size_t *bands,
                           bool *tells) {
    EFV_SCOPE(context);
    const efv_array array = efv_array_strided(&image->pixels);
    size_t solid = 0, between = 0; /* pixels that are opaque, and neither that nor clear */
    double *row, opaque = 0;
    bool varies = false;
    EFV_SCRATCH(context, row, array.shape[1]);
    if (image->has_alpha)
        EFV_TRY(efv_find_opaque(context, &array, &opaque));
    for (size_t y = 0; opaque > 0 && y < array.shape[0]; y++) {
        efv_read_channel(&array, y, array.shape[2] - 1, row);
        for (size_t x = 0; x < array.shape[1]; x++) {
            solid += row[x] == opaque;
            between += row[x] != 0 && row[x] != opaque;
            varies |= row[x] != row[0];
        }
    }
    /* Measurements seldom reach the top of a deep type, as alpha does wherever it is opaque. */
    const bool measured = 2 * between > array.shape[0] * array.shape[1] ||
                          (array.type != EFV_UINT8 && between > 50 * solid);
    const bool alpha = image->has_alpha && !(varies && measured);
    *tells = opaque > 0;
    *bands = efv_bands_described(array.shape[2] - alpha, image->colour);
    return EFV_OK;
}

efv_status efv_pixels_need_valid(efv_context *context, efv_pixels *pixels) {
    if (!pixels->valid) {
        EFV_SCRATCH(context, pixels->valid, pixels->width * pixels->height);
        memset(pixels->valid, 1, pixels->width * pixels->height);
        pixels->valid_stride = pixels->width;
    }
    return EFV_OK;
}

/* Counts for each pixel of a row the bands that hold no data. */
static void count_gaps(const efv_image *image, const efv_pixels *pixels, size_t y, double *row,
                       uint16_t *gaps) {
    const efv_array *array = &pixels->array;
    const size_t width = array->shape[1];
    const double no_data = image->has_no_data ? image->no_data : NAN;
    /* The limit of float32, which is a usual choice, is often declared with too few digits. */
    const double slack = fabs(no_data) > 1e38 ? 1e-3 * fabs(no_data) : 0;
    memset(gaps, 0, width * sizeof *gaps);
    for (size_t band = 0; band < pixels->bands; band++) {
        efv_read_channel(array, y, efv_band_channel(pixels, band), row);
        for (size_t x = 0; x < width; x++)
            gaps[x] += !isfinite(row[x]) | (fabs(row[x] - no_data) <= slack);
    }
}

/* Images with such pixels are never decoded at a reduced size. */
static efv_status find_no_data(efv_context *context, const efv_image *image, efv_pixels *pixels) {
    const efv_array *array = &pixels->array, present = efv_array_strided(&image->valid);
    if (!image->valid.rank && !image->has_no_data && array->type < EFV_FLOAT16)
        return EFV_OK;
    double *row;
    uint16_t *gaps;
    EFV_SCRATCH(context, row, array->shape[1]);
    EFV_SCRATCH(context, gaps, array->shape[1]);
    /* 8-bit images have no value to spare, so there a single band may equal it by chance. */
    const size_t enough = array->type == EFV_UINT8 ? pixels->bands : 1;
    for (size_t y = 0; y < array->shape[0]; y++) {
        EFV_TRY(efv_check_cancelled(context));
        count_gaps(image, pixels, y, row, gaps);
        for (size_t x = 0; x < array->shape[1]; x++)
            if (gaps[x] >= enough ||
                (present.rank && !*(const uint8_t *)efv_sample_at(&present, y, x, 0))) {
                EFV_TRY(efv_pixels_need_valid(context, pixels));
                pixels->valid[y * pixels->valid_stride + x] = 0;
                pixels->filled = true;
            }
    }
    return EFV_OK;
}

static efv_status check_bands(efv_context *context, const efv_radiometry *radiometry,
                              size_t count) {
    for (size_t i = 0; i < radiometry->chosen_count; i++)
        if (radiometry->chosen[i] >= count)
            return EFV_FAIL(context, EFV_ERROR_INPUT, "there is no band %d: the image has %zu",
                            radiometry->chosen[i] + 1, count);
    if (radiometry->chosen_count || count == radiometry->bands ||
        (!radiometry->bands && (count == 1 || count == 3)))
        return EFV_OK;
    if (radiometry->bands)
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "the image has %zu band%s, where %zu are expected%s", count,
                        count == 1 ? "" : "s", radiometry->bands,
                        count > radiometry->bands ? "; choose them with --bands" : "");
    return EFV_FAIL(
        context, EFV_ERROR_INPUT,
        "the image has %zu bands, where grey or RGB is expected; choose one or three with --bands",
        count);
}

efv_status efv_pixels_open(efv_context *context, const efv_image *image,
                           const efv_radiometry *radiometry, efv_pixels *pixels) {
    const efv_array array = efv_array_strided(&image->pixels);
    const size_t channels = array.shape[2], chosen = radiometry->chosen_count;
    const bool alpha = image->has_alpha && !chosen && channels != radiometry->bands;
    EFV_TRY(check_bands(context, radiometry, channels - alpha));
    *pixels = (efv_pixels){array,
                           image->width,
                           image->height,
                           .bands = chosen ? chosen : channels - alpha,
                           .chosen = chosen ? radiometry->chosen : NULL,
                           .planes = EFV_MIN(radiometry->bands, (size_t)EFV_MAX_PLANES),
                           .white_is_zero = image->white_is_zero};
    if (alpha)
        EFV_TRY(efv_find_opaque(context, &array, &pixels->opaque));
    return find_no_data(context, image, pixels);
}
