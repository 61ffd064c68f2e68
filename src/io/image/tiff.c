/* TIFF files, through libtiff. This file decides what the samples of a picture mean. */
#include <math.h>
#include <string.h>

#include "base/array.h"
#include "base/number.h"
#include "io/file/text.h"
#include "io/image/colour.h"
#include "io/image/tiff_pages.h"
#include "io/image/tiff_samples.h"

/* Opens a page for reading its samples, and gives their photometric interpretation. */
static efv_status open_page(efv_tiff_file *file, uint64_t offset, efv_tiff_layout *layout,
                            uint16_t *model) {
    EFV_TRY(efv_tiff_turn_to(file, offset));
    EFV_TRY(efv_tiff_read_layout(file, layout));
    EFV_TRY(efv_tiff_check_length(file));
    if (!TIFFGetField(file->tiff, TIFFTAG_PHOTOMETRIC, model))
        *model = layout->samples < 3 ? PHOTOMETRIC_MINISBLACK : PHOTOMETRIC_RGB;
    if (*model == PHOTOMETRIC_YCBCR && layout->planes == 1 &&
        efv_tiff_short(file, TIFFTAG_COMPRESSION) == COMPRESSION_JPEG &&
        TIFFSetField(file->tiff, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB))
        *model = PHOTOMETRIC_RGB;
    return EFV_OK;
}

static void read_no_data(const efv_tiff_file *file, const efv_tiff_layout *layout) {
    efv_decoding *d = file->decoding;
    uint32_t length;
    const char *values = efv_tiff_values(file, EFV_GDAL_NO_DATA, &length);
    char text[64];
    snprintf(text, sizeof text, "%.*s", (int)EFV_MIN(length, sizeof text), values ? values : "");
    d->has_no_data = efv_parse_number(efv_trim(text), &d->no_data);
    /* The text has more digits or fewer than the samples that equal it. */
    if (layout->stored == EFV_FLOAT32 || layout->stored == EFV_FLOAT16) {
        const int digits = layout->stored == EFV_FLOAT32 ? 24 : 11;
        int exponent = 0;
        const double fraction = frexp(d->no_data, &exponent);
        d->no_data = ldexp(rint(ldexp(fraction, digits)), exponent - digits);
    }
}

/* Allocates the pixels, to which samples that do not fill their type will be stretched. */
static efv_status allocate_bands(efv_decoding *d, const efv_tiff_layout *layout, size_t bands,
                                 efv_tiff_target *target) {
    if (bands > EFV_MAX_BANDS || efv_product(efv_part_pixels(d), bands) > EFV_MAX_SAMPLES)
        return EFV_FAIL(d->context, EFV_ERROR_INPUT,
                        "the image has %zu bands of %zu x %zu, past the limit of %d bands or %d "
                        "samples; save fewer bands, or cut it into tiles",
                        bands, d->width, d->height, EFV_MAX_BANDS, EFV_MAX_SAMPLES);
    if (!efv_decoding_allocate(d, d->part.width, d->part.height, bands, layout->type))
        return EFV_ERROR_MEMORY;
    *target = (efv_tiff_target){.pixels = d->pixels, .scale = 1};
    if (layout->packed) {
        target->scale = (layout->bits < 8 ? UINT8_MAX : UINT16_MAX) / (exp2(layout->bits) - 1);
        d->no_data = round(d->no_data * target->scale);
    }
    d->colour = d->has_alpha = false;
    return EFV_OK;
}

/* Bytes are inverted here. For deeper samples, only the caller knows which value is black. */
static void handle_white_is_zero(efv_decoding *d) {
    d->white_is_zero = d->pixels.type != EFV_UINT8;
    if (d->white_is_zero)
        return;
    uint8_t *samples = (uint8_t *)d->pixels.data;
    const size_t count = efv_array_count(&d->pixels), channels = d->pixels.shape[2];
    for (size_t i = 0; i < count; i += channels)
        for (size_t c = 0; c + d->has_alpha < channels; c++)
            samples[i + c] = (uint8_t)~samples[i + c];
    d->no_data = UINT8_MAX - d->no_data;
}

/* Each page is a channel. A palette there is only the colour in which a viewer shows it. */
static efv_status read_channels(efv_tiff_file *file, const efv_tiff_pages *pages,
                                const efv_tiff_layout *first, uint16_t model) {
    efv_decoding *d = file->decoding;
    efv_tiff_target target;
    EFV_TRY(allocate_bands(d, first, pages->count * first->samples, &target));
    for (size_t i = 0; i < pages->count; i++, target.first += first->samples) {
        efv_tiff_layout layout;
        uint16_t ignored;
        EFV_TRY(open_page(file, pages->offsets[i], &layout, &ignored));
        if (layout.samples != first->samples || layout.bits != first->bits ||
            layout.type != first->type)
            return EFV_FAIL_DAMAGED(d, "its channels differ in their type of sample");
        EFV_TRY(efv_tiff_read_samples(file, &layout, &target));
    }
    if (model == PHOTOMETRIC_MINISWHITE)
        handle_white_is_zero(d);
    return EFV_OK;
}

static efv_status read_indexed(efv_tiff_file *file, const efv_tiff_layout *layout) {
    efv_decoding *d = file->decoding;
    const uint16_t *maps[3];
    if (layout->type != EFV_UINT8 ||
        !TIFFGetField(file->tiff, TIFFTAG_COLORMAP, &maps[0], &maps[1], &maps[2]))
        return EFV_FAIL_DAMAGED(d, "its palette is missing, or has over 256 colours");
    efv_palette palette = {.count = (size_t)1 << layout->bits};
    bool wide = false; /* The standard asks for 16-bit colours, but some programs store 8. */
    for (size_t i = 0; i < 3 * palette.count; i++)
        wide |= maps[i % 3][i / 3] > UINT8_MAX;
    for (size_t i = 0; i < palette.count; i++)
        for (size_t c = 0; c < 4; c++)
            palette.colours[i][c] = c < 3 ? (uint8_t)(maps[c][i] >> (wide ? 8 : 0)) : UINT8_MAX;

    uint8_t *indices;
    EFV_ASSIGN(indices, efv_allocate_indices(d, &palette));
    const efv_tiff_target target = {
        {indices, EFV_UINT8, 3, {d->part.height, d->part.width, 1}, {0}, 0}, .scale = 1};
    EFV_TRY(efv_tiff_read_samples(file, layout, &target));
    /* The no-data value is an index, whose colour other indices may share. */
    for (size_t i = 0; i < efv_part_pixels(d) && d->has_no_data; i++)
        if (indices[i] == d->no_data) {
            EFV_TRY(efv_decoding_allocate_valid(d));
            d->valid[i] = false;
        }
    d->has_no_data = false;
    return efv_apply_palette(d, &palette);
}

/* Gives the place of the first sample that is marked as alpha, or else 0. */
static size_t find_alpha(const efv_tiff_file *file, const efv_tiff_layout *layout, size_t colours,
                         bool *premultiplied) {
    uint16_t count = 0, *kinds;
    TIFFGetFieldDefaulted(file->tiff, TIFFTAG_EXTRASAMPLES, &count, &kinds);
    for (size_t i = 0; i < count; i++)
        if (kinds[i] != EXTRASAMPLE_UNSPECIFIED && layout->samples + i >= count + colours) {
            *premultiplied = kinds[i] == EXTRASAMPLE_ASSOCALPHA;
            return layout->samples + i - count;
        }
    /* OpenCV writes RGBA without the tag that explains the fourth sample. */
    return file->untagged_extra && colours == 3 && layout->samples == 4 && layout->bits == 8 ? 3
                                                                                             : 0;
}

/* The first `colours` samples follow the colour model. The rest are bands, or alpha. */
static efv_status read_direct(efv_tiff_file *file, const efv_tiff_layout *layout, uint16_t model,
                              size_t colours) {
    efv_decoding *d = file->decoding;
    bool premultiplied = false;
    const size_t alpha = find_alpha(file, layout, colours, &premultiplied);
    const bool lab = colours == 3 && model != PHOTOMETRIC_RGB, cmyk = colours == 4;
    const bool narrow = layout->type == EFV_UINT8 || layout->type == EFV_UINT16;
    if (!narrow && (cmyk || ((lab || premultiplied) && layout->type < EFV_FLOAT32)))
        return EFV_FAIL_DAMAGED(d, "its type of sample does not suit its colour model");
    efv_tiff_target target;
    EFV_TRY(allocate_bands(d, layout, layout->samples, &target));
    target.alpha = alpha;
    EFV_TRY(efv_tiff_read_samples(file, layout, &target));
    d->colour = colours >= 3;
    d->has_alpha = alpha;
    d->has_no_data &= !lab && !cmyk;
    if (premultiplied && !lab)
        efv_divide_by_alpha(&d->pixels, colours);
    if (lab)
        efv_lab_to_rgb(&d->pixels, model == PHOTOMETRIC_ICCLAB);
    if (cmyk)
        efv_cmyk_to_rgb(d, false);
    if (model == PHOTOMETRIC_MINISWHITE)
        handle_white_is_zero(d);
    return EFV_OK;
}

/* For the colour models that libtiff turns into 8-bit RGB itself, such as YCbCr. */
static efv_status read_converted(efv_tiff_file *file) {
    efv_decoding *d = file->decoding;
    d->divisible = false; /* libtiff converts only whole images reliably. */
    EFV_TRY(efv_decoding_set_size(d, d->width, d->height));
    uint32_t *pixels;
    EFV_ASSIGN(pixels, efv_decoding_allocate(d, d->width, d->height, 4, EFV_UINT8));
    if (!TIFFReadRGBAImageOriented(file->tiff, (uint32_t)d->width, (uint32_t)d->height, pixels,
                                   (int)d->orientation, true) ||
        file->cause[0])
        return EFV_FAIL_TIFF(file);
    d->pixels = efv_array_strided(&d->pixels);
    d->pixels.shape[2] = 3;
    d->has_alpha = false;
    return EFV_OK;
}

static efv_status read_page(efv_tiff_file *file, const efv_tiff_layout *layout, uint16_t model) {
    switch (model) {
    case PHOTOMETRIC_PALETTE:
        return read_indexed(file, layout);
    case PHOTOMETRIC_MINISWHITE:
    case PHOTOMETRIC_MINISBLACK:
        return read_direct(file, layout, model, 1);
    case PHOTOMETRIC_RGB:
    case PHOTOMETRIC_CIELAB:
    case PHOTOMETRIC_ICCLAB:
        return read_direct(file, layout, model, layout->samples >= 3 ? 3 : 1);
    case PHOTOMETRIC_SEPARATED:
        return read_direct(file, layout, model, layout->samples >= 4 ? 4 : 1);
    default:
        return read_converted(file);
    }
}

/* GDAL's internal mask is a page that is 0 where the picture has no data. */
static efv_status read_valid(efv_tiff_file *file, uint64_t offset) {
    efv_decoding *d = file->decoding;
    efv_tiff_layout layout;
    uint16_t ignored;
    EFV_TRY(open_page(file, offset, &layout, &ignored));
    if (layout.type != EFV_UINT8)
        return EFV_FAIL_DAMAGED(d, "its mask has over 8 bits");
    EFV_TRY(efv_decoding_allocate_valid(d));
    EFV_SCOPE(d->context);
    uint8_t *mask;
    EFV_SCRATCH(d->context, mask, efv_part_pixels(d));
    const efv_tiff_target target = {
        {mask, EFV_UINT8, 3, {d->part.height, d->part.width, 1}, {0}, 0}, .scale = 1};
    EFV_TRY(efv_tiff_read_samples(file, &layout, &target));
    for (size_t i = 0; i < efv_part_pixels(d); i++)
        d->valid[i] &= mask[i] != 0;
    return EFV_OK;
}

static efv_status read_picture(efv_tiff_file *file) {
    efv_tiff_pages pages;
    efv_tiff_layout layout;
    uint16_t model;
    EFV_TRY(efv_tiff_find_pages(file, &pages));
    EFV_TRY(open_page(file, pages.offsets[0], &layout, &model));
    file->decoding->orientation = efv_tiff_short(file, TIFFTAG_ORIENTATION);
    read_no_data(file, &layout);
    const size_t channels = model == PHOTOMETRIC_PALETTE ? 3 : pages.count * layout.samples;
    efv_decoding_narrow(file->decoding, channels * efv_type_size(layout.type));
    EFV_TRY(pages.count > 1 ? read_channels(file, &pages, &layout, model)
                            : read_page(file, &layout, model));
    return pages.mask ? read_valid(file, pages.mask) : EFV_OK;
}

static efv_status decode(efv_decoding *decoding) {
    efv_tiff_file file;
    EFV_TRY(efv_tiff_open(decoding, &file));
    const efv_status status = read_picture(&file);
    TIFFClose(file.tiff);
    return status;
}

static bool recognises(const uint8_t *start) {
    const bool little = memcmp(start, "II", 2) == 0;
    const uint8_t version = start[little ? 2 : 3];
    return (little || memcmp(start, "MM", 2) == 0) && !start[little ? 3 : 2] &&
           (version == TIFF_VERSION_CLASSIC || version == TIFF_VERSION_BIG);
}

const efv_codec efv_tiff = {"TIFF", "tif tiff", recognises, decode, .reads_parts = true};
