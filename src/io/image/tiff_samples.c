/* A strip is treated as a tile that is as wide as the image. */
#include "io/image/tiff_samples.h"

#include <string.h>

#include "base/array.h"

enum { LARGEST_WHOLE_STRIP = 1 << 24, LARGEST_SPARE_TILE = 1 << 26 };

efv_status efv_tiff_read_layout(const efv_tiff_file *file, efv_tiff_layout *layout) {
    static const struct {
        uint16_t format;
        efv_type type;
    } types[] = {{SAMPLEFORMAT_UINT, EFV_UINT8},     {SAMPLEFORMAT_UINT, EFV_UINT16},
                 {SAMPLEFORMAT_UINT, EFV_UINT32},    {SAMPLEFORMAT_UINT, EFV_UINT64},
                 {SAMPLEFORMAT_INT, EFV_INT8},       {SAMPLEFORMAT_INT, EFV_INT16},
                 {SAMPLEFORMAT_INT, EFV_INT32},      {SAMPLEFORMAT_INT, EFV_INT64},
                 {SAMPLEFORMAT_IEEEFP, EFV_FLOAT16}, {SAMPLEFORMAT_IEEEFP, EFV_FLOAT32},
                 {SAMPLEFORMAT_IEEEFP, EFV_FLOAT64}};
    const uint16_t bits = efv_tiff_short(file, TIFFTAG_BITSPERSAMPLE);
    const uint16_t samples = efv_tiff_short(file, TIFFTAG_SAMPLESPERPIXEL);
    const bool planar = efv_tiff_short(file, TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
    uint16_t format = efv_tiff_short(file, TIFFTAG_SAMPLEFORMAT);
    format = format == SAMPLEFORMAT_VOID ? SAMPLEFORMAT_UINT : format;
    *layout = (efv_tiff_layout){.samples = samples,
                                .planes = planar ? samples : 1,
                                .bits = bits,
                                .packed = format == SAMPLEFORMAT_UINT && bits < 16 && bits % 8,
                                .type = bits < 8 ? EFV_UINT8 : EFV_UINT16};
    for (size_t i = 0; i < EFV_COUNT(types); i++)
        if (types[i].format == format && 8 * efv_type_size(types[i].type) == bits) {
            layout->stored = types[i].type;
            layout->type = types[i].type == EFV_FLOAT16 ? EFV_FLOAT32 : types[i].type;
            return EFV_OK;
        }
    return layout->packed ? EFV_OK
                          : EFV_FAIL_DAMAGED(file->decoding, "its type of sample is unknown");
}

/* An upper bound on the bytes that one stored byte can become. */
static size_t most_expansion(uint16_t compression) {
    switch (compression) {
    case COMPRESSION_NONE:
        return 1;
    case COMPRESSION_PACKBITS:
    case COMPRESSION_LZW:
    case COMPRESSION_DEFLATE:
    case COMPRESSION_ADOBE_DEFLATE:
        return EFV_MOST_LZW_EXPANSION;
    default: /* Others can code a flat tile of any size in a few bytes, but not this much. */
        return 1 << 20;
    }
}

/* A sparse file, as GDAL writes, leaves out the tiles that hold no data. */
static bool is_absent(const efv_tiff_file *file, uint32_t tile) {
    return !TIFFGetStrileByteCount(file->tiff, tile) && !file->short_table;
}

efv_status efv_tiff_check_length(const efv_tiff_file *file) {
    efv_decoding *d = file->decoding;
    TIFF *tiff = file->tiff;
    const bool tiled = TIFFIsTiled(tiff);
    const uint32_t count = tiled ? TIFFNumberOfTiles(tiff) : TIFFNumberOfStrips(tiff);
    const size_t height = EFV_MIN(efv_tiff_long(file, TIFFTAG_ROWSPERSTRIP), d->height);
    const size_t expansion = most_expansion(efv_tiff_short(file, TIFFTAG_COMPRESSION));
    if (count > d->size || !height)
        return EFV_FAIL_TRUNCATED(d);
    bool any = false;
    for (uint32_t i = 0; i < count; i++) {
        if (is_absent(file, i))
            continue;
        const size_t top = i % efv_divide_up(d->height, height) * height;
        const uint64_t offset = TIFFGetStrileOffset(tiff, i);
        const uint64_t size =
            tiled ? TIFFTileSize64(tiff)
                  : TIFFVStripSize64(tiff, (uint32_t)EFV_MIN(height, d->height - top));
        if (!offset || offset >= d->size || size / expansion > d->size - offset)
            return EFV_FAIL_TRUNCATED(d);
        any = true;
    }
    return any ? EFV_OK : EFV_FAIL_DAMAGED(d, "it has no pixels");
}

static inline void copy_spaced(char *to, size_t to_step, const uint8_t *from, size_t from_step,
                               size_t count, size_t size) {
    for (size_t x = 0; x < count; x++)
        memcpy(to + x * to_step * size, from + x * from_step * size, size);
}

/* Some neighbouring pixels of a row as it is stored. */
typedef struct stored_run {
    const uint8_t *row;
    size_t first, count;
} stored_run;

/* Moves one sample of each of the pixels, which have `channels` channels from `to` on. */
static void move_sample(const efv_tiff_layout *layout, double scale, stored_run run, size_t sample,
                        char *to, size_t channels) {
    const size_t step = layout->samples / layout->planes, count = run.count,
                 first = run.first * step + sample;
    const uint8_t *from = run.row + first * (layout->bits / 8);
    if (layout->packed)
        for (size_t x = 0; x < count; x++) {
            const double value = efv_packed_sample(run.row, first + x * step, layout->bits) * scale;
            if (layout->type == EFV_UINT8)
                ((uint8_t *)to)[x * channels] = (uint8_t)(value + 0.5);
            else
                ((uint16_t *)to)[x * channels] = (uint16_t)(value + 0.5);
        }
    else if (layout->stored == EFV_FLOAT16)
        for (size_t x = 0; x < count; x++)
            efv_read_floats(from + x * step * 2, EFV_FLOAT16, 2, 1, (float *)to + x * channels);
    else if (layout->bits == 8) /* A constant size lets the compiler avoid a call for each. */
        copy_spaced(to, channels, from, step, count, 1);
    else if (layout->bits == 16)
        copy_spaced(to, channels, from, step, count, 2);
    else
        copy_spaced(to, channels, from, step, count, layout->bits / 8);
}

/* Moves pixels of one plane to the target, from its pixel `first` on. */
static void place_row(const efv_tiff_layout *layout, const efv_tiff_target *target, stored_run run,
                      size_t plane, size_t first) {
    const size_t channels = target->pixels.shape[2], step = layout->samples / layout->planes;
    const size_t size = efv_type_size(layout->type), alpha = target->alpha;
    char *to = (char *)target->pixels.data + first * channels * size;
    if (8 * size == layout->bits && step == channels && !plane && (!alpha || alpha + 1 == step)) {
        memcpy(to, run.row + run.first * channels * size, run.count * channels * size);
        return;
    }
    for (size_t i = 0; i < step; i++) {
        const size_t sample = plane + i;
        const size_t channel = !alpha || sample < alpha ? target->first + sample
                               : sample == alpha        ? channels - 1
                                                        : sample - 1;
        if (channel < channels)
            move_sample(layout, target->scale, run, i, to + channel * size, channels);
    }
}

typedef struct tiling {
    size_t width, height; /* of a tile */
    size_t stride;        /* bytes in one of its rows */
    bool by_rows;         /* a large strip is decoded row by row, and never held whole */
    uint8_t *buffer;
} tiling;

/* The pixels of the part that a tile holds: none, if its width is zero. */
static efv_rectangle overlap(const efv_decoding *d, const tiling *t, size_t index) {
    const size_t across = efv_divide_up(d->width, t->width);
    const size_t left = index % across * t->width,
                 top = index / across % efv_divide_up(d->height, t->height) * t->height;
    const efv_rectangle part = d->part;
    efv_rectangle shared = {.left = EFV_MAX(left, part.left), .top = EFV_MAX(top, part.top)};
    shared.height = efv_spare(EFV_MIN(top + t->height, part.top + part.height), shared.top);
    if (shared.height)
        shared.width = efv_spare(EFV_MIN(left + t->width, part.left + part.width), shared.left);
    return shared;
}

static efv_status read_tile(efv_tiff_file *file, const efv_tiff_layout *layout,
                            const efv_tiff_target *target, const tiling *t, uint32_t index) {
    efv_decoding *d = file->decoding;
    const efv_rectangle shared = overlap(d, t, index);
    if (!shared.width)
        return EFV_OK;
    const size_t plane =
        index / (efv_divide_up(d->width, t->width) * efv_divide_up(d->height, t->height));
    const size_t top = shared.top - shared.top % t->height;
    const size_t rows = TIFFIsTiled(file->tiff) ? t->height : EFV_MIN(t->height, d->height - top);
    const tmsize_t size = (tmsize_t)(t->stride * rows);
    const bool absent = is_absent(file, index), by_rows = t->by_rows && !absent;
    /* libtiff holds all the compressed bytes of a tile. */
    EFV_TRY(efv_decoding_afford(d, EFV_MIN(TIFFGetStrileByteCount(file->tiff, index), d->size)));
    if (absent) {
        memset(t->buffer, 0, t->stride);
    } else if (!by_rows && (TIFFIsTiled(file->tiff) ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(
                               file->tiff, index, t->buffer, size) < size) {
        return EFV_FAIL_TIFF(file);
    }
    for (size_t y = by_rows ? top : shared.top; y < shared.top + shared.height; y++) {
        EFV_TRY(efv_check_cancelled(d->context));
        if ((by_rows &&
             TIFFReadScanline(file->tiff, t->buffer, (uint32_t)y, (uint16_t)plane) < 0) ||
            file->cause[0])
            return EFV_FAIL_TIFF(file);
        if (y < shared.top)
            continue;
        const size_t first = (y - d->part.top) * d->part.width + shared.left - d->part.left;
        if (absent)
            memset(d->valid + first, false, shared.width);
        const stored_run run = {t->buffer + (absent || by_rows ? 0 : (y - top) * t->stride),
                                shared.left % t->width, shared.width};
        place_row(layout, target, run, plane, first);
    }
    return EFV_OK;
}

efv_status efv_tiff_read_samples(efv_tiff_file *file, const efv_tiff_layout *layout,
                                 const efv_tiff_target *target) {
    efv_decoding *d = file->decoding;
    const bool tiled = TIFFIsTiled(file->tiff);
    tiling t = {.width = tiled ? efv_tiff_long(file, TIFFTAG_TILEWIDTH) : d->width,
                .height = tiled ? efv_tiff_long(file, TIFFTAG_TILELENGTH)
                                : EFV_MIN(efv_tiff_long(file, TIFFTAG_ROWSPERSTRIP), d->height)};
    t.stride = efv_divide_up(t.width * (layout->samples / layout->planes) * layout->bits, 8);
    const size_t size = efv_product(t.stride, t.height);
    const double whole =
        (double)d->width * (double)d->height * (double)(layout->samples * layout->bits) / 8;
    if (!size || (double)size > LARGEST_SPARE_TILE + 4 * whole ||
        t.stride != (tiled ? TIFFTileRowSize64 : TIFFScanlineSize64)(file->tiff))
        return EFV_FAIL_DAMAGED(d, "its tiles do not fit its size");
    const uint16_t compression = efv_tiff_short(file, TIFFTAG_COMPRESSION);
    t.by_rows = !tiled && size > LARGEST_WHOLE_STRIP && compression != COMPRESSION_JBIG &&
                compression != COMPRESSION_WEBP; /* These two decode only whole strips. */
    const size_t count =
        layout->planes * efv_divide_up(d->width, t.width) * efv_divide_up(d->height, t.height);
    for (size_t i = 0; i < count; i++)
        if (is_absent(file, (uint32_t)i) && overlap(d, &t, i).width)
            EFV_TRY(efv_decoding_allocate_valid(d));
    EFV_TRY(efv_decoding_afford(d, t.by_rows ? t.stride : size));
    EFV_SCOPE(d->context);
    EFV_SCRATCH_ZEROED(d->context, t.buffer, t.by_rows ? t.stride : size);
    for (size_t i = 0; i < count; i++)
        EFV_TRY(read_tile(file, layout, target, &t, (uint32_t)i));
    return EFV_OK;
}
