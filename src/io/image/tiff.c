/* The first page of a TIFF file, in its own depth. */
#include <math.h>
#include <string.h>
#include <tiffio.h>

#include "base/array.h"
#include "io/image/codec.h"

/* Before 4.5, libtiff has only handlers for the whole process, which are not ours to set. */
#define HAS_OWN_HANDLERS (TIFFLIB_VERSION >= 20221213)

enum { MOST_SAMPLES = 16, LARGEST_SPARE_TILE = 1 << 26 };

typedef struct reader {
    efv_decoding *decoding;
    TIFF *tiff;
    char cause[256];  /* libtiff's first complaint */
    bool past_end;    /* it asked for more than the file holds */
    bool unannounced; /* there is an extra sample but no tag for it, as OpenCV writes alpha */

    uint16_t photometric, bits, format, samples, planes, alpha;
    efv_type stored; /* unless the samples are packed */
    bool packed;
} reader;

static tmsize_t read_bytes(thandle_t user, void *to, tmsize_t size) {
    reader *r = user;
    const size_t got = fread(to, 1, (size_t)size, r->decoding->file);
    r->past_end |= got < (size_t)size;
    return (tmsize_t)got;
}

static toff_t seek(thandle_t user, toff_t offset, int whence) {
    FILE *file = ((reader *)user)->decoding->file;
    return fseeko(file, (off_t)offset, whence) == 0 ? (toff_t)ftello(file) : (toff_t)-1;
}

static toff_t file_size(thandle_t user) { return ((reader *)user)->decoding->size; }

static int leave_open(thandle_t user) { return (void)user, 0; }

#if HAS_OWN_HANDLERS
static int on_error(TIFF *tiff, void *user, const char *module, const char *format,
                    va_list values) {
    (void)tiff, (void)module;
    reader *r = user;
    if (!r->cause[0])
        vsnprintf(r->cause, sizeof r->cause, format, values);
    return true;
}

/* The JPEG and fax decoders only warn when they make pixels up. */
static int on_warning(TIFF *tiff, void *user, const char *module, const char *format,
                      va_list values) {
    (void)tiff, (void)module;
    reader *r = user;
    char text[sizeof r->cause];
    vsnprintf(text, sizeof text, format, values);
    r->unannounced |= strstr(text, "ExtraSamples doesn't match") != NULL;
    if (!r->cause[0] && (strstr(text, "remature") || strstr(text, "Line length mismatch") ||
                         (strstr(text, "Corrupt") && !strstr(text, "extraneous"))))
        memcpy(r->cause, text, sizeof text);
    return true;
}

static TIFF *open_tiff(reader *r) {
    TIFFOpenOptions *options = TIFFOpenOptionsAlloc();
    if (!options)
        return NULL;
    TIFFOpenOptionsSetErrorHandlerExtR(options, on_error, r);
    TIFFOpenOptionsSetWarningHandlerExtR(options, on_warning, r);
    TIFF *tiff = TIFFClientOpenExt("TIFF", "rm", r, read_bytes, read_bytes, seek, leave_open,
                                   file_size, NULL, NULL, options);
    TIFFOpenOptionsFree(options);
    return tiff;
}
#else
static TIFF *open_tiff(reader *r) {
    return TIFFClientOpen("TIFF", "rm", r, read_bytes, read_bytes, seek, leave_open, file_size,
                          NULL, NULL);
}
#endif

static efv_status failure(const reader *r) {
    return r->past_end ? EFV_FAIL_TRUNCATED(r->decoding)
                       : EFV_FAIL_DAMAGED(r->decoding, r->cause[0] ? r->cause : "libtiff fails");
}

static uint16_t short_tag(const reader *r, uint32_t tag) {
    uint16_t value = 0;
    TIFFGetFieldDefaulted(r->tiff, tag, &value);
    return value;
}

static size_t long_tag(const reader *r, uint32_t tag) {
    uint32_t value = 0;
    TIFFGetFieldDefaulted(r->tiff, tag, &value);
    return value;
}

/* For colour spaces that libtiff can turn into 8-bit RGB, such as YCbCr and Lab. */
static efv_status read_converted(reader *r) {
    efv_decoding *d = r->decoding;
    uint32_t *pixels;
    EFV_ASSIGN(pixels, efv_decoding_allocate(d, d->width, d->height, 4, EFV_UINT8));
    if (!TIFFReadRGBAImageOriented(r->tiff, (uint32_t)d->width, (uint32_t)d->height, pixels,
                                   (int)d->orientation, true) ||
        r->cause[0])
        return failure(r);
    d->pixels = efv_array_strided(&d->pixels);
    d->pixels.shape[2] = 3;
    return EFV_OK;
}

static efv_status choose_types(reader *r, efv_type *type) {
    static const struct {
        uint16_t format;
        efv_type type;
    } types[] = {{SAMPLEFORMAT_UINT, EFV_UINT8},     {SAMPLEFORMAT_UINT, EFV_UINT16},
                 {SAMPLEFORMAT_UINT, EFV_UINT32},    {SAMPLEFORMAT_UINT, EFV_UINT64},
                 {SAMPLEFORMAT_INT, EFV_INT8},       {SAMPLEFORMAT_INT, EFV_INT16},
                 {SAMPLEFORMAT_INT, EFV_INT32},      {SAMPLEFORMAT_INT, EFV_INT64},
                 {SAMPLEFORMAT_IEEEFP, EFV_FLOAT16}, {SAMPLEFORMAT_IEEEFP, EFV_FLOAT32},
                 {SAMPLEFORMAT_IEEEFP, EFV_FLOAT64}};
    const bool small = r->format == SAMPLEFORMAT_UINT && r->bits <= 16;
    *type = !small ? EFV_FLOAT32 : r->bits <= 8 ? EFV_UINT8 : EFV_UINT16;
    if ((r->photometric == PHOTOMETRIC_PALETTE && *type != EFV_UINT8) ||
        (r->photometric == PHOTOMETRIC_SEPARATED && !small))
        return EFV_FAIL_DAMAGED(r->decoding, "its depth is too great for a palette or CMYK");
    r->packed = small && r->bits % 8;
    for (size_t i = 0; i < EFV_COUNT(types); i++)
        if (types[i].format == r->format && 8 * efv_type_size(types[i].type) == r->bits) {
            r->stored = types[i].type;
            return EFV_OK;
        }
    return r->packed ? EFV_OK : EFV_FAIL_DAMAGED(r->decoding, "its type of sample is unknown");
}

static void put(const efv_array *pixels, size_t index, float value) {
    if (pixels->type == EFV_UINT8)
        ((uint8_t *)pixels->data)[index] = (uint8_t)value;
    else if (pixels->type == EFV_UINT16)
        ((uint16_t *)pixels->data)[index] = (uint16_t)value;
    else
        ((float *)pixels->data)[index] = value;
}

static float get(const efv_array *pixels, size_t index) {
    return pixels->type == EFV_UINT8    ? ((const uint8_t *)pixels->data)[index]
           : pixels->type == EFV_UINT16 ? ((const uint16_t *)pixels->data)[index]
                                        : ((const float *)pixels->data)[index];
}

static float full_scale(const efv_array *pixels) {
    return pixels->type == EFV_UINT8 ? UINT8_MAX : pixels->type == EFV_UINT16 ? UINT16_MAX : 1;
}

/* Moves `count` pixels of one plane to the image, from pixel `first` on. */
static void place_row(const reader *r, const uint8_t *row, size_t count, size_t plane, size_t first,
                      float *values) {
    const efv_array *pixels = &r->decoding->pixels;
    const size_t channels = pixels->shape[2], step = r->samples / r->planes, size = r->bits / 8;
    if (!r->packed && r->stored == pixels->type && step == channels) {
        memcpy((char *)pixels->data + first * channels * size, row, count * channels * size);
        return;
    }
    const bool scaled = r->packed && r->photometric != PHOTOMETRIC_PALETTE;
    const double scale = scaled ? full_scale(pixels) / (exp2(r->bits) - 1) : 1;
    for (size_t sample = 0; sample < EFV_MIN(step, channels); sample++) {
        for (size_t x = 0; x < count && r->packed; x++)
            values[x] = (float)(efv_packed_sample(row, x * step + sample, r->bits) * scale + 0.5);
        if (!r->packed)
            efv_read_floats(row + sample * size, r->stored, (ptrdiff_t)(step * size), count,
                            values);
        for (size_t x = 0; x < count; x++)
            put(pixels, (first + x) * channels + plane + sample, values[x]);
    }
}

/* Strips are read as tiles that are as wide as the image. */
static efv_status read_tiles(reader *r, size_t channels, efv_type type) {
    efv_decoding *d = r->decoding;
    TIFF *tiff = r->tiff;
    const bool tiled = TIFFIsTiled(tiff);
    const size_t width = tiled ? long_tag(r, TIFFTAG_TILEWIDTH) : d->width;
    const size_t height = long_tag(r, tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP);
    const size_t stride = efv_divide_up(width * (r->samples / r->planes) * r->bits, 8);
    const size_t size = efv_product(stride, tiled ? height : EFV_MIN(height, d->height));
    if (!size || size > LARGEST_SPARE_TILE + 4 * d->width * d->height * r->samples * r->bits / 8)
        return EFV_FAIL_DAMAGED(d, "its tiles do not fit its size");
    if (!efv_decoding_allocate(d, d->width, d->height, channels, type))
        return EFV_ERROR_MEMORY;
    EFV_SCOPE(d->context);
    uint8_t *tile;
    float *values;
    EFV_SCRATCH_ZEROED(d->context, tile, size);
    EFV_SCRATCH(d->context, values, d->width);
    for (size_t plane = 0, index = 0; plane < EFV_MIN(r->planes, channels); plane++)
        for (size_t top = 0; top < d->height; top += height)
            for (size_t left = 0; left < d->width; left += width, index++) {
                EFV_TRY(efv_check_cancelled(d->context));
                const size_t rows = EFV_MIN(height, d->height - top);
                const tmsize_t got = (tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(
                    tiff, (uint32_t)index, tile, (tmsize_t)size);
                if (got < (tmsize_t)(rows * stride) || r->cause[0])
                    return failure(r);
                for (size_t y = 0; y < rows; y++)
                    place_row(r, tile + y * stride, EFV_MIN(width, d->width - left), plane,
                              (top + y) * d->width + left, values);
            }
    return EFV_OK;
}

static efv_status apply_palette(const reader *r) {
    const uint16_t *maps[3];
    if (!TIFFGetField(r->tiff, TIFFTAG_COLORMAP, &maps[0], &maps[1], &maps[2]))
        return EFV_FAIL_DAMAGED(r->decoding, "its palette is missing");
    const size_t count = (size_t)1 << r->bits;
    bool wide = false; /* The standard asks for 16-bit colours, but some programs store 8. */
    for (size_t i = 0; i < 3 * count; i++)
        wide |= maps[i % 3][i / 3] > UINT8_MAX;
    uint8_t palette[3 * 256];
    for (size_t i = 0; i < 3 * count; i++)
        palette[i] = (uint8_t)(maps[i % 3][i / 3] >> (wide ? 8 : 0));
    return efv_decoding_apply_palette(r->decoding, palette, count);
}

static void invert_grey(const efv_array *pixels) {
    const size_t count = efv_array_count(pixels), channels = pixels->shape[2];
    float white = full_scale(pixels);
    for (size_t i = 0; i < count && pixels->type == EFV_FLOAT32; i += channels)
        white = fmaxf(white, get(pixels, i));
    for (size_t i = 0; i < count; i += channels)
        put(pixels, i, white - get(pixels, i));
}

static void divide_by_alpha(const efv_array *pixels) {
    const size_t count = efv_array_count(pixels), channels = pixels->shape[2];
    const float full = full_scale(pixels), most = pixels->type == EFV_FLOAT32 ? INFINITY : full;
    for (size_t i = 0; i < count; i += channels) {
        const float alpha = get(pixels, i + channels - 1);
        for (size_t c = 0; c + 1 < channels && alpha > 0; c++) {
            const float value = get(pixels, i + c) * full / alpha;
            put(pixels, i + c, value > most ? most : value);
        }
    }
}

static efv_status read_samples(reader *r, size_t colours) {
    efv_decoding *d = r->decoding;
    uint16_t extra_count = 0, *extras;
    TIFFGetFieldDefaulted(r->tiff, TIFFTAG_EXTRASAMPLES, &extra_count, &extras);
    if (extra_count && r->samples > colours && r->photometric != PHOTOMETRIC_PALETTE)
        r->alpha = r->unannounced && r->samples == colours + 1 ? EXTRASAMPLE_UNASSALPHA : extras[0];
    /* To take the first of several bands for the image would lose the others unnoticed. */
    if (r->samples < colours ||
        (r->photometric <= PHOTOMETRIC_MINISBLACK && r->samples > 1 && !r->alpha))
        return EFV_FAIL(d->context, EFV_ERROR_INPUT,
                        "the TIFF image has %d bands, which it does not mark as grey, RGB or CMYK; "
                        "save it as one of those",
                        r->samples);
    efv_type type;
    EFV_TRY(choose_types(r, &type));
    EFV_TRY(read_tiles(r, colours + (r->alpha != 0), type));
    if (r->alpha == EXTRASAMPLE_ASSOCALPHA)
        divide_by_alpha(&d->pixels);
    if (r->photometric == PHOTOMETRIC_MINISWHITE)
        invert_grey(&d->pixels);
    if (r->photometric == PHOTOMETRIC_SEPARATED)
        efv_decoding_remove_ink(d, false);
    return r->photometric == PHOTOMETRIC_PALETTE ? apply_palette(r) : EFV_OK;
}

static efv_status read_page(reader *r) {
    efv_decoding *d = r->decoding;
    r->cause[0] = 0; /* The file opened, so any complaint so far was about metadata. */
    EFV_TRY(efv_decoding_set_size(d, long_tag(r, TIFFTAG_IMAGEWIDTH),
                                  long_tag(r, TIFFTAG_IMAGELENGTH)));
    d->orientation = short_tag(r, TIFFTAG_ORIENTATION);
    r->bits = short_tag(r, TIFFTAG_BITSPERSAMPLE);
    r->format = short_tag(r, TIFFTAG_SAMPLEFORMAT);
    r->format = r->format == SAMPLEFORMAT_VOID ? SAMPLEFORMAT_UINT : r->format;
    r->samples = short_tag(r, TIFFTAG_SAMPLESPERPIXEL);
    r->planes = short_tag(r, TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE ? r->samples : 1;
    if (!r->samples || r->samples > MOST_SAMPLES || long_tag(r, TIFFTAG_IMAGEDEPTH) > 1)
        return EFV_FAIL_DAMAGED(d, "it is a volume, or has too many bands");
    if (!TIFFGetField(r->tiff, TIFFTAG_PHOTOMETRIC, &r->photometric))
        r->photometric = r->samples < 3 ? PHOTOMETRIC_MINISBLACK : PHOTOMETRIC_RGB;
    if (r->photometric == PHOTOMETRIC_YCBCR && r->planes == 1 &&
        short_tag(r, TIFFTAG_COMPRESSION) == COMPRESSION_JPEG &&
        TIFFSetField(r->tiff, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB))
        r->photometric = PHOTOMETRIC_RGB;
    switch (r->photometric) {
    case PHOTOMETRIC_MINISWHITE:
    case PHOTOMETRIC_MINISBLACK:
    case PHOTOMETRIC_PALETTE:
        return read_samples(r, 1);
    case PHOTOMETRIC_RGB:
        return read_samples(r, 3);
    case PHOTOMETRIC_SEPARATED:
        return read_samples(r, 4);
    default:
        return read_converted(r);
    }
}

static efv_status decode(efv_decoding *decoding) {
    reader r = {.decoding = decoding};
    r.tiff = open_tiff(&r);
    if (!r.tiff)
        return failure(&r);
    /* libtiff leaves out a tag that it cannot allocate, with only a warning. */
    const efv_status status = errno == ENOMEM ? failure(&r) : read_page(&r);
    TIFFClose(r.tiff);
    return status;
}

static bool recognises(const uint8_t *start) {
    const bool little = memcmp(start, "II", 2) == 0;
    const uint8_t version = start[little ? 2 : 3];
    return (little || memcmp(start, "MM", 2) == 0) && !start[little ? 3 : 2] &&
           (version == TIFF_VERSION_CLASSIC || version == TIFF_VERSION_BIG);
}

const efv_codec efv_tiff = {"TIFF", recognises, decode};
