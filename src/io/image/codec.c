#include "io/image/codec.h"

#include <libexif/exif-data.h>
#include <string.h>

#include "base/array.h"
#include "base/limits.h"

efv_status efv_decoding_set_size(efv_decoding *decoding, size_t width, size_t height) {
    if (!width || !height)
        return EFV_FAIL_DAMAGED(decoding, "it has no pixels");
    if (!decoding->divisible && efv_product(width, height) > EFV_MAX_PIXELS)
        return EFV_FAIL(decoding->context, EFV_ERROR_INPUT,
                        "the image is %zu x %zu, past the limit of %d pixels; reduce it or cut it "
                        "into tiles",
                        width, height, EFV_MAX_PIXELS);
    decoding->width = width;
    decoding->height = height;
    decoding->part = (efv_rectangle){0, 0, width, height};
    return EFV_OK;
}

efv_rectangle efv_reversed_part(const efv_decoding *decoding, efv_rectangle part) {
    if (efv_reverses(decoding->orientation, 0))
        part.top = decoding->height - part.top - part.height;
    if (efv_reverses(decoding->orientation, 1))
        part.left = decoding->width - part.left - part.width;
    return part;
}

void efv_decoding_narrow(efv_decoding *decoding, size_t pixel_bytes) {
    const size_t pixels = efv_part_pixels(decoding);
    if (!decoding->divisible ||
        (pixels <= EFV_MAX_PIXELS && efv_product(pixels, pixel_bytes) <
                                         EFV_MIN(decoding->request->whole_below, EFV_MAX_SAMPLES)))
        return;
    efv_rectangle part = decoding->request->wanted;
    if (efv_swaps_sides(decoding->orientation))
        part = (efv_rectangle){part.top, part.left, part.height, part.width};
    if (part.left + part.width > decoding->width || part.top + part.height > decoding->height)
        part = (efv_rectangle){0, 0, 1, 1}; /* The caller will see that the file has changed. */
    decoding->part = efv_reversed_part(decoding, part);
}

void efv_explain_too_large(const efv_decoding *decoding, size_t size) {
    efv_set_message(decoding->context,
                    "this %s image needs %zuM in one piece, which the memory allowed does not "
                    "leave; raise --memory, or save it as a tiled TIFF",
                    decoding->format, (size >> 20) + 1);
}

void *efv_decoding_allocate(efv_decoding *decoding, size_t width, size_t height, size_t channels,
                            efv_type type) {
    const size_t size = efv_product(efv_product(width, height), channels * efv_type_size(type));
    void *data = efv_decoding_afford(decoding, size) == EFV_OK
                     ? efv_scratch(decoding->context, size, false)
                     : NULL;
    decoding->pixels = (efv_array){data, type, 3, {height, width, channels}, {0}, 0};
    decoding->colour = channels >= 3;
    decoding->has_alpha = channels % 2 == 0;
    return data;
}

efv_status efv_decoding_allocate_valid(efv_decoding *decoding) {
    if (decoding->valid)
        return EFV_OK;
    EFV_SCRATCH(decoding->context, decoding->valid, efv_part_pixels(decoding));
    memset(decoding->valid, true, efv_part_pixels(decoding));
    return EFV_OK;
}

efv_status efv_decoding_reserve(efv_decoding *decoding, size_t size) {
    EFV_TRY(efv_decoding_afford(decoding, size));
    return efv_scratch(decoding->context, size, false) ? EFV_OK : EFV_ERROR_MEMORY;
}

efv_status efv_decoding_read(efv_decoding *decoding, void *to, size_t size) {
    return fread(to, 1, size, decoding->file) == size ? efv_check_cancelled(decoding->context)
                                                      : EFV_FAIL_TRUNCATED(decoding);
}

efv_status efv_decoding_load(efv_decoding *decoding, uint8_t **bytes) {
    if (decoding->size > INT32_MAX)
        return EFV_FAIL_DAMAGED(decoding, "the file is larger than 2 GB");
    EFV_TRY(efv_decoding_afford(decoding, decoding->size));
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
