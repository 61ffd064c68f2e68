#include "io/image/png_plain.h"

#include <libdeflate.h>
#include <string.h>

enum {
    SIGNATURE_SIZE = 8,
    HEADER_END = 33,
    CHUNK_FRAME = 12,
    LARGEST = 1 << 25, /* bytes; this needs three copies of the image, and cannot be cancelled */
    SLACK = 4          /* pixels move as four bytes, whatever their size */
};

typedef enum filter { NONE, SUB, UP, AVERAGE, PAETH } filter;

/* The first four lanes hold the samples of one pixel. */
typedef int16_t pixel __attribute__((vector_size(16)));
typedef uint64_t halves __attribute__((vector_size(16)));

static inline pixel load(const uint8_t *from) {
    uint32_t bytes;
    memcpy(&bytes, from, sizeof bytes);
    return (pixel)(halves){bytes | (uint64_t)(bytes >> 8) << 32, 0} & 0xff;
}

static inline void store(uint8_t *to, pixel value) {
    const uint64_t lanes = ((halves)value)[0];
    const uint32_t bytes = (uint32_t)(lanes | lanes >> 24);
    memcpy(to, &bytes, sizeof bytes);
}

static inline pixel magnitude(pixel value) { return (value ^ value >> 15) - (value >> 15); }

/* Section 9.4 of the PNG specification. */
static inline pixel paeth(pixel left, pixel above, pixel corner) {
    const pixel from_left = magnitude(above - corner), from_above = magnitude(left - corner);
    const pixel from_corner = magnitude(left + (above - corner - corner));
    const pixel other = above ^ ((above ^ corner) & (from_above > from_corner));
    return left ^ ((left ^ other) & ((from_left > from_above) | (from_left > from_corner)));
}

#define UNFILTER(prediction)                                                                       \
    for (size_t i = 0; i < size; i += channels) {                                                  \
        const pixel above = load(previous + i);                                                    \
        left = (load(from + i) + (prediction)) & 0xff;                                             \
        store(to + i, left);                                                                       \
        corner = above;                                                                            \
    }                                                                                              \
    return true

static bool unfilter_row(filter kind, const uint8_t *from, const uint8_t *previous, uint8_t *to,
                         size_t size, size_t channels) {
    pixel left = {0}, corner = {0};
    switch (kind) {
    case NONE:
        memcpy(to, from, size);
        return true;
    case SUB:
        UNFILTER(left);
    case UP:
        UNFILTER(above);
    case AVERAGE:
        UNFILTER((left + above) >> 1);
    case PAETH:
        UNFILTER(paeth(left, above, corner));
    }
    return false;
}

static uint32_t big_endian(const uint8_t *at) {
    return (uint32_t)at[0] << 24 | at[1] << 16 | at[2] << 8 | at[3];
}

/* Moves the data of all IDAT chunks to the start of the file. Gives its size, or 0 to give up. */
static size_t join_data(uint8_t *file, size_t file_size) {
    size_t joined = 0;
    for (size_t at = SIGNATURE_SIZE; file_size - at >= CHUNK_FRAME;) {
        const uint8_t *name = file + at + 4, *data = name + 4;
        const size_t size = big_endian(file + at);
        if (size > file_size - at - CHUNK_FRAME ||
            libdeflate_crc32(0, name, size + 4) != big_endian(data + size))
            return 0;
        const bool critical = !(name[0] & 0x20) && at != SIGNATURE_SIZE;
        if (memcmp(name, "IDAT", 4) == 0) {
            memmove(file + joined, data, size);
            joined += size;
        } else if (critical || memcmp(name, "tRNS", 4) == 0 || memcmp(name, "eXIf", 4) == 0) {
            return memcmp(name, "IEND", 4) == 0 ? joined : 0;
        }
        at += CHUNK_FRAME + size;
    }
    return 0;
}

static bool inflate_exactly(const uint8_t *from, size_t from_size, uint8_t *to, size_t size) {
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    const bool done = inflater && libdeflate_zlib_decompress(inflater, from, from_size, to, size,
                                                             NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(inflater);
    return done;
}

efv_status efv_png_decode_plain(efv_decoding *decoding, bool *decoded) {
    static const uint8_t channels_by_colour_type[256] = {[0] = 1, [2] = 3, [4] = 2, [6] = 4};
    efv_context *context = decoding->context;
    uint8_t header[HEADER_END], *file, *filtered, *zeros, *pixels;
    *decoded = false;
    if (decoding->size > LARGEST || fread(header, sizeof header, 1, decoding->file) != 1 ||
        memcmp(header, "\x89PNG\r\n\x1a\n\0\0\0\rIHDR", 16) != 0 || header[24] != 8 ||
        memcmp(header + 26, "\0\0", 3) != 0)
        return EFV_OK;
    const size_t width = big_endian(header + 16), height = big_endian(header + 20);
    const size_t channels = channels_by_colour_type[header[25]], size = width * channels;
    if (!size || !height || efv_product(size + 1, height) > LARGEST)
        return EFV_OK;
    EFV_TRY(efv_decoding_set_size(decoding, width, height));
    EFV_SCRATCH(context, pixels, size * height + SLACK);
    decoding->pixels = (efv_array){pixels, EFV_UINT8, 3, {height, width, channels}, {0}, 0};

    EFV_SCOPE(context);
    EFV_TRY(efv_decoding_load(decoding, &file));
    EFV_SCRATCH(context, filtered, (size + 1) * height + SLACK);
    EFV_SCRATCH_ZEROED(context, zeros, size + SLACK);
    *decoded =
        inflate_exactly(file, join_data(file, decoding->size), filtered, (size + 1) * height);
    for (size_t y = 0; y < height && *decoded; y++, filtered += size + 1, pixels += size)
        *decoded = unfilter_row(*filtered, filtered + 1, y ? pixels - size : zeros, pixels, size,
                                channels);
    return EFV_OK;
}
