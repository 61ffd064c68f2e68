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

efv_status efv_decoding_load(efv_decoding *decoding, uint8_t **bytes) {
    if (decoding->size > INT32_MAX)
        return EFV_FAIL_DAMAGED(decoding, "the file is larger than 2 GB");
    uint8_t *whole;
    EFV_SCRATCH(decoding->context, whole, decoding->size);
    *bytes = whole;
    return fseek(decoding->file, 0, SEEK_SET) == 0 &&
                   fread(whole, 1, decoding->size, decoding->file) == decoding->size
               ? EFV_OK
               : EFV_FAIL_TRUNCATED(decoding);
}

/* libexif leaves out a tag that it cannot allocate, and does not say so. With these, errno does:
 * malloc alone may also set it when it succeeds. */
static void *resize_for_exif(void *memory, ExifLong size) {
    const int before = errno;
    void *resized = memory ? realloc(memory, size) : calloc(size, 1);
    errno = resized || !size ? before : ENOMEM;
    return resized;
}

static void *allocate_for_exif(ExifLong size) { return resize_for_exif(NULL, size); }

efv_status efv_decoding_read_exif(efv_decoding *decoding, const uint8_t *exif, size_t size) {
    static const char prefix[6] = "Exif\0";
    EFV_SCOPE(decoding->context);
    size = EFV_MIN(size, (size_t)UINT16_MAX); /* libexif reads no further */
    if (size < sizeof prefix || memcmp(exif, prefix, sizeof prefix) != 0) {
        uint8_t *prefixed;
        EFV_SCRATCH(decoding->context, prefixed, sizeof prefix + size);
        memcpy(prefixed, prefix, sizeof prefix);
        memcpy(prefixed + sizeof prefix, exif, size);
        exif = prefixed;
        size += sizeof prefix;
    }
    errno = 0;
    ExifMem *allocator = exif_mem_new(allocate_for_exif, resize_for_exif, free);
    ExifData *data = exif_data_new_mem(allocator);
    exif_mem_unref(allocator);
    if (data) {
        exif_data_unset_option(data, EXIF_DATA_OPTION_FOLLOW_SPECIFICATION);
        exif_data_load_data(data, exif, (unsigned)size);
        const ExifEntry *tag = exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
        const ExifByteOrder order = exif_data_get_byte_order(data);
        if (tag && tag->format == EXIF_FORMAT_SHORT && tag->size >= 2)
            decoding->orientation = exif_get_short(tag->data, order);
        if (tag && tag->format == EXIF_FORMAT_LONG && tag->size >= 4)
            decoding->orientation = exif_get_long(tag->data, order);
        exif_data_unref(data);
    }
    return data && errno != ENOMEM ? EFV_OK
                                   : EFV_FAIL(decoding->context, EFV_ERROR_MEMORY, "out of memory");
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
