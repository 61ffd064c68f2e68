/* HEIC and AVIF files, through the system's libheif. It is loaded when the first such file is met:
 * its video codecs would slow every start, and some builds link the GPL x265, which a wheel must
 * not carry. */
#include <dlfcn.h>
#include <libheif/heif.h>
#include <pthread.h>
#include <string.h>

#include "io/image/codec.h"

// clang-format off
#define FUNCTIONS(X)                                                                               \
    X(context_alloc) X(context_free) X(context_read_from_memory_without_copy)                      \
    X(context_get_number_of_top_level_images) X(context_get_primary_image_handle)                  \
    X(image_handle_get_width) X(image_handle_get_height) X(image_handle_has_alpha_channel)         \
    X(image_handle_get_luma_bits_per_pixel) X(image_handle_release) X(decode_image)                \
    X(image_get_width) X(image_get_height) X(image_get_bits_per_pixel_range)                       \
    X(image_get_plane_readonly) X(image_release)
// clang-format on

#define DECLARE(name) __typeof__(heif_##name) *(name);
#define FIND(name) found = found && (heif.name = dlsym(library, "heif_" #name));

static struct {
    FUNCTIONS(DECLARE)
    void (*set_threads)(struct heif_context *, int); /* NULL before libheif 1.13 */
    bool loaded;
} heif;

static void load(void) {
    void *library = dlopen("libheif.so.1", RTLD_NOW | RTLD_LOCAL);
    bool found = library;
    FUNCTIONS(FIND)
    if (!found)
        return;
    heif.set_threads = dlsym(library, "heif_context_set_max_decoding_threads");
    heif.context_free(heif.context_alloc()); /* The first context loads the codecs. */
    heif.loaded = true;
}

static efv_status check(efv_decoding *d, struct heif_error error) {
    if (error.code == heif_error_Ok)
        return EFV_OK;
    if (error.subcode == heif_suberror_End_of_data)
        return EFV_FAIL_TRUNCATED(d);
    return EFV_FAIL_DAMAGED(d, error.message);
}

/* Samples of 10 or 12 bits are stretched to 16. */
static efv_status copy_pixels(efv_decoding *d, const struct heif_image *image, size_t channels,
                              bool deep) {
    const enum heif_channel all = heif_channel_interleaved;
    int stride;
    const uint8_t *from = heif.image_get_plane_readonly(image, all, &stride);
    const int bits = heif.image_get_bits_per_pixel_range(image, all);
    if (!from || bits < 8 || bits > 16)
        return EFV_FAIL_DAMAGED(d, "its type of sample is unknown");
    EFV_TRY(efv_decoding_set_size(d, (size_t)heif.image_get_width(image, all),
                                  (size_t)heif.image_get_height(image, all)));
    void *to;
    EFV_ASSIGN(
        to, efv_decoding_allocate(d, d->width, d->height, channels, deep ? EFV_UINT16 : EFV_UINT8));
    const size_t count = d->width * channels;
    const uint32_t full = (1U << bits) - 1;
    for (size_t y = 0; y < d->height; y++, from += stride) {
        if (!deep)
            memcpy((uint8_t *)to + y * count, from, count);
        for (size_t i = 0; i < count && deep; i++)
            ((uint16_t *)to)[y * count + i] =
                (uint16_t)((((const uint16_t *)from)[i] * 65535U + full / 2) / full);
    }
    return EFV_OK;
}

/* libheif turns and crops the picture as the file says, which overrides any EXIF orientation. */
static efv_status read_picture(efv_decoding *d, const struct heif_image_handle *handle) {
    static const enum heif_chroma layouts[2][2] = {
        {heif_chroma_interleaved_RGB, heif_chroma_interleaved_RGBA},
        {heif_chroma_interleaved_RRGGBB_LE, heif_chroma_interleaved_RRGGBBAA_LE}};
    EFV_TRY(efv_decoding_set_size(d, (size_t)heif.image_handle_get_width(handle),
                                  (size_t)heif.image_handle_get_height(handle)));
    const bool alpha = heif.image_handle_has_alpha_channel(handle);
    const bool deep = heif.image_handle_get_luma_bits_per_pixel(handle) > 8;
    EFV_TRY(efv_decoding_reserve(d, d->width * d->height * (deep ? 16 : 8)));
    struct heif_image *image;
    EFV_TRY(check(
        d, heif.decode_image(handle, &image, heif_colorspace_RGB, layouts[deep][alpha], NULL)));
    const efv_status status = copy_pixels(d, image, alpha ? 4 : 3, deep);
    heif.image_release(image);
    return status;
}

static efv_status read_file(efv_decoding *d, struct heif_context *file, const uint8_t *bytes) {
    if (heif.set_threads)
        heif.set_threads(file, 0);
    EFV_TRY(check(d, heif.context_read_from_memory_without_copy(file, bytes, d->size, NULL)));
    if (heif.context_get_number_of_top_level_images(file) > 1)
        return EFV_FAIL_STACK(d);
    struct heif_image_handle *handle;
    EFV_TRY(check(d, heif.context_get_primary_image_handle(file, &handle)));
    const efv_status status = read_picture(d, handle);
    heif.image_handle_release(handle);
    return status;
}

/* Whether the file names one of these four-letter brands, as its main one or a compatible one. */
static bool has_brand(const uint8_t *start, const char *brands) {
    if (memcmp(start, "\0\0\0", 3) != 0 || memcmp(start + 4, "ftyp", 4) != 0)
        return false;
    for (size_t at = 8; at + 4 <= EFV_MIN(start[3], (size_t)EFV_SIGNATURE_SIZE); at += 4)
        if (memmem(brands, strlen(brands), start + at, 4))
            return true;
    return false;
}

static efv_status decode(efv_decoding *d) {
    uint8_t *bytes;
    EFV_TRY(efv_decoding_load(d, &bytes));
    if (d->size < EFV_SIGNATURE_SIZE)
        return EFV_FAIL_TRUNCATED(d);
    if (has_brand(bytes, "avis msf1 hevc hevx"))
        return EFV_FAIL_STACK(d);
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    if (!heif.loaded)
        return EFV_FAIL(d->context, EFV_ERROR_INPUT,
                        "reading %s images needs libheif; install it (the package libheif1), or "
                        "convert the image to PNG or JPEG",
                        d->format);
    struct heif_context *file = heif.context_alloc();
    const efv_status status = read_file(d, file, bytes);
    heif.context_free(file);
    return status;
}

static bool is_avif(const uint8_t *start) { return has_brand(start, "avif avis"); }

static bool is_heic(const uint8_t *start) { return has_brand(start, "heic heix mif1 msf1"); }

const efv_codec efv_avif = {"AVIF", "avif", is_avif, .decode = decode};
const efv_codec efv_heic = {"HEIC", "heic heif hif", is_heic, .decode = decode};
