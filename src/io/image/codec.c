#include "io/image/codec.h"

#include <libexif/exif-data.h>
#include <string.h>

#include "base/array.h"
#include "base/limits.h"

efv_status efv_decoding_set_size(efv_decoding *decoding, size_t width, size_t height) {
    if (!width || !height)
        return EFV_FAIL_DAMAGED(decoding, "it has no pixels");
    if (efv_product(width, height) > EFV_MAX_PIXELS)
        return EFV_FAIL(decoding->context, EFV_ERROR_INPUT,
                        "the image is %zu x %zu, past the limit of %d pixels; reduce it or cut it "
                        "into tiles",
                        width, height, EFV_MAX_PIXELS);
    decoding->width = width;
    decoding->height = height;
    return EFV_OK;
}

void *efv_decoding_allocate(efv_decoding *decoding, size_t width, size_t height, size_t channels,
                            efv_type type) {
    void *data =
        efv_scratch(decoding->context, width * height * channels * efv_type_size(type), false);
    decoding->pixels = (efv_array){data, type, 3, {height, width, channels}, {0}, 0};
    return data;
}

efv_status efv_decoding_read(efv_decoding *decoding, void *to, size_t size) {
    return fread(to, 1, size, decoding->file) == size ? efv_check_cancelled(decoding->context)
                                                      : EFV_FAIL_TRUNCATED(decoding);
}

efv_status efv_decoding_load(efv_decoding *decoding, uint8_t **bytes) {
    if (decoding->size > INT32_MAX)
        return EFV_FAIL_DAMAGED(decoding, "the file is larger than 2 GB");
    EFV_SCRATCH(decoding->context, *bytes, decoding->size);
    return efv_decoding_read(decoding, *bytes, decoding->size);
}

efv_status efv_decoding_read_exif(efv_decoding *decoding, const uint8_t *exif, size_t size) {
    static const char prefix[6] = "Exif\0";
    const size_t missing = size >= 4 && memcmp(exif, prefix, 4) == 0 ? 0 : sizeof prefix;
    size = EFV_MIN(size, (size_t)UINT16_MAX); /* libexif reads no further */
    uint8_t *prefixed;
    EFV_SCRATCH(decoding->context, prefixed, sizeof prefix + size);
    memcpy(prefixed, prefix, missing);
    memcpy(prefixed + missing, exif, size);
    errno = 0;
    ExifData *data = exif_data_new_from_data(prefixed, (unsigned)(missing + size));
    const ExifEntry *tag =
        data ? exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : NULL;
    if (tag && tag->format == EXIF_FORMAT_SHORT && tag->size >= 2)
        decoding->orientation = exif_get_short(tag->data, exif_data_get_byte_order(data));
    exif_data_unref(data);
    /* libexif leaves out a tag that it cannot allocate, and only errno tells. */
    return !decoding->orientation && errno == ENOMEM ? EFV_FAIL_NO_MEMORY(decoding) : EFV_OK;
}

efv_status efv_decoding_apply_palette(efv_decoding *decoding, const uint8_t *rgb, size_t count) {
    size_t channels = 1;
    for (size_t i = 0; i < count; i++)
        if (rgb[3 * i] != rgb[3 * i + 1] || rgb[3 * i] != rgb[3 * i + 2])
            channels = 3;
    const uint8_t *indices = decoding->pixels.data;
    const size_t width = decoding->width, height = decoding->height;
    uint8_t *to;
    EFV_ASSIGN(to, efv_decoding_allocate(decoding, width, height, channels, EFV_UINT8));
    for (size_t i = 0; i < width * height; i++) {
        if (indices[i] >= count)
            return EFV_FAIL_DAMAGED(decoding, "a pixel lies outside the palette");
        for (size_t c = 0; c < channels; c++)
            *to++ = rgb[3 * (size_t)indices[i] + c];
    }
    return EFV_OK;
}

#define REMOVE_INK(sample, full)                                                                   \
    for (size_t i = 0; i < count; i++) {                                                           \
        const __typeof__(sample) *from = (const sample *)pixels->data + i * channels;              \
        __typeof__(sample) *to = (sample *)pixels->data + i * (channels - 1);                      \
        const uint32_t flip = inverted ? 0 : (full), white = from[3] ^ flip;                       \
        for (size_t c = 0; c < 3; c++)                                                             \
            to[c] = (sample)(((from[c] ^ flip) * white + (full) / 2) / (full));                    \
        if (channels == 5)                                                                         \
            to[3] = from[4];                                                                       \
    }

void efv_decoding_remove_ink(efv_decoding *decoding, bool inverted) {
    efv_array *pixels = &decoding->pixels;
    const size_t count = pixels->shape[0] * pixels->shape[1], channels = pixels->shape[2]--;
    if (pixels->type == EFV_UINT8) {
        REMOVE_INK(uint8_t, UINT8_MAX)
    } else {
        REMOVE_INK(uint16_t, UINT16_MAX)
    }
}

efv_status efv_encode_with(efv_context *context, bool (*write)(const efv_array *pixels, FILE *file),
                           size_t longest_side, const efv_array *pixels, void **bytes,
                           size_t *size) {
    const size_t *shape = pixels->shape;
    if (pixels->type != EFV_UINT8 || pixels->rank != 3 || shape[2] != 3 || !shape[0] || !shape[1] ||
        EFV_MAX(shape[0], shape[1]) > longest_side || !efv_array_is_contiguous(pixels))
        return EFV_FAIL(context, EFV_ERROR_USAGE,
                        "a picture to write must be contiguous 8-bit RGB with sides of 1 to %zu",
                        longest_side);
    EFV_FREED char *made = NULL;
    FILE *file = open_memstream(&made, size);
    const bool written = file && write(pixels, file);
    if ((file && fclose(file) != 0) || !written || !made)
        return EFV_FAIL(context, EFV_ERROR_MEMORY, "out of memory");
    *bytes = EFV_TAKE(made);
    return EFV_OK;
}
