/* BMP files. No packaged library serves: stb_image shifts pixels that follow a gap, refuses some
 * headers and run-length coding, and does not notice truncation. */
#include <string.h>

#include "io/image/colour.h"

enum { FILE_HEADER = 14, CORE_HEADER = 12, HEADER_WITH_ALPHA = 56, LARGEST_HEADER = 124 };
enum { MOST_SKIPPED = 1 << 14 };
enum { PLAIN, RUNS_OF_8, RUNS_OF_4, BIT_FIELDS };

typedef struct header {
    size_t size, offset, row_size, stride; /* in bytes; `offset` is that of the pixels */
    unsigned bits, compression;
    bool top_down;
    uint32_t masks[4]; /* the bits of a pixel that hold red, green, blue and alpha */
} header;

static uint32_t number(const uint8_t *at, size_t size) {
    uint32_t value = 0;
    memcpy(&value, at, size);
    return value;
}

static efv_status read_header(efv_decoding *d, const uint8_t *start, header *h) {
    static const uint32_t five_bits[4] = {0x7c00, 0x3e0, 0x1f}, bytes[4] = {0xff0000, 0xff00, 0xff};
    *h = (header){.size = number(start + FILE_HEADER, 4), .offset = number(start + 10, 4)};
    if (FILE_HEADER + h->size > d->size)
        return EFV_FAIL_TRUNCATED(d);
    const bool core = h->size == CORE_HEADER;
    const int64_t height = (int32_t)(core ? number(start + 20, 2) : number(start + 22, 4));
    h->top_down = height < 0;
    h->bits = number(start + (core ? 24 : 28), 2);
    h->compression = core ? PLAIN : number(start + 30, 4);
    memcpy(h->masks, h->bits == 16 ? five_bits : bytes, sizeof h->masks);
    if (h->compression == BIT_FIELDS)
        memcpy(h->masks, start + 54, h->size >= HEADER_WITH_ALPHA ? 16 : 12);
    EFV_TRY(efv_decoding_set_size(d, number(start + 18, core ? 2 : 4), (size_t)llabs(height)));
    const bool runs = h->bits <= 8 && (h->compression == RUNS_OF_8 || h->compression == RUNS_OF_4);
    if (!h->bits || h->bits > 32 || (h->bits > 8 ? h->bits % 8 : 8 % h->bits) ||
        h->offset < FILE_HEADER + h->size || !h->masks[0] || !h->masks[1] || !h->masks[2] ||
        !(h->compression == PLAIN || runs || (h->compression == BIT_FIELDS && h->bits > 8)))
        return EFV_FAIL_DAMAGED(d, "its header is invalid, or its compression unknown");
    h->row_size = efv_divide_up(d->width * h->bits, 8);
    h->stride = efv_round_up(h->row_size, 4);
    /* Runs can skip pixels, but a file that is shorter than this is surely not whole. */
    const size_t needed =
        runs ? d->width * d->height / MOST_SKIPPED : (d->height - 1) * h->stride + h->row_size;
    return h->offset + needed > d->size ? EFV_FAIL_TRUNCATED(d) : EFV_OK;
}

/* Where the file's row `y` goes. Most files store the bottom row first. */
static uint8_t *image_row(const efv_decoding *d, const header *h, size_t y) {
    return (uint8_t *)d->pixels.data + (h->top_down ? y : d->height - 1 - y) * d->width *
                                           (h->bits <= 8 ? 1 : d->pixels.shape[2]);
}

/* Pairs of a count and a value. A count of 0 is followed by a command or a number of literals. */
static efv_status expand_runs(efv_decoding *d, const header *h) {
    enum { END_OF_ROW, END_OF_IMAGE, MOVE };
    memset((void *)d->pixels.data, 0, d->width * d->height);
    for (size_t x = 0, y = 0; y < d->height && (y + 1 < d->height || x < d->width);) {
        uint8_t pair[2], more[256];
        EFV_TRY(efv_decoding_read(d, pair, sizeof pair));
        const size_t count = pair[0], code = pair[1], literals = count || code <= MOVE ? 0 : code;
        EFV_TRY(efv_decoding_read(
            d, more, !count && code == MOVE ? 2 : efv_divide_up(literals * h->bits, 16) * 2));
        for (size_t i = 0; i < count + literals && x < d->width; i++)
            image_row(d, h, y)[x++] =
                (uint8_t)(count ? efv_packed_sample(pair + 1, i % (8 / h->bits), h->bits)
                                : efv_packed_sample(more, i, h->bits));
        if (!count && code == END_OF_IMAGE)
            break;
        if (!count && code <= MOVE) {
            x = code == END_OF_ROW ? 0 : x + more[0];
            y += code == END_OF_ROW ? 1 : more[1];
        }
    }
    return EFV_OK;
}

static void unpack_channel(const efv_decoding *d, const header *h, const uint8_t *row,
                           uint32_t mask, uint8_t *to) {
    const size_t step = h->bits / 8, channels = d->pixels.shape[2], width = d->width;
    const int shift = __builtin_ctz(mask);
    const uint64_t full = mask >> shift;
    for (size_t x = 0; x < width; x++) {
        const uint64_t value = (number(row + x * step, 4) & mask) >> shift;
        to[x * channels] = (uint8_t)(full == UINT8_MAX ? value : value * UINT8_MAX / full);
    }
}

static efv_status read_rows(efv_decoding *d, const header *h) {
    uint8_t *row;
    EFV_SCRATCH_ZEROED(d->context, row, h->stride + 4); /* any pixel is loaded as four bytes */
    for (size_t y = 0; y < d->height; y++) {
        EFV_TRY(efv_decoding_read(d, row, y + 1 < d->height ? h->stride : h->row_size));
        uint8_t *to = image_row(d, h, y);
        for (size_t x = 0; x < d->width && h->bits <= 8; x++)
            to[x] = (uint8_t)efv_packed_sample(row, x, h->bits);
        for (size_t c = 0; c < d->pixels.shape[2] && h->bits > 8; c++)
            unpack_channel(d, h, row, h->masks[c], to + c);
    }
    return EFV_OK;
}

static efv_status read_indexed(efv_decoding *d, const header *h, const uint8_t *start) {
    const size_t first = FILE_HEADER + h->size, entry = h->size == CORE_HEADER ? 3 : 4;
    efv_palette palette = {.count = EFV_MIN((h->offset - first) / entry, (size_t)1 << h->bits)};
    for (size_t i = 0; i < palette.count; i++) {
        const uint8_t *bgr = start + first + i * entry;
        memcpy(palette.colours[i], (uint8_t[]){bgr[2], bgr[1], bgr[0], UINT8_MAX}, 4);
    }
    if (!efv_allocate_indices(d, &palette))
        return EFV_ERROR_MEMORY;
    EFV_TRY(h->compression == PLAIN ? read_rows(d, h) : expand_runs(d, h));
    return efv_apply_palette(d, &palette);
}

static efv_status decode(efv_decoding *d) {
    header h;
    uint8_t start[FILE_HEADER + LARGEST_HEADER + 4 * 256] = {0}; /* with room for a palette */
    EFV_TRY(efv_decoding_read(d, start, EFV_MIN(d->size, sizeof start)));
    EFV_TRY(read_header(d, start, &h));
    fseeko(d->file, (off_t)h.offset, SEEK_SET);
    if (h.bits <= 8)
        return read_indexed(d, &h, start);
    if (!efv_decoding_allocate(d, d->width, d->height, h.masks[3] ? 4 : 3, EFV_UINT8))
        return EFV_ERROR_MEMORY;
    return read_rows(d, &h);
}

static bool recognises(const uint8_t *start) {
    const uint32_t size = number(start + FILE_HEADER, 4);
    return memcmp(start, "BM", 2) == 0 &&
           (size == CORE_HEADER || (size >= 40 && size <= LARGEST_HEADER));
}

const efv_codec efv_bmp = {"BMP", "bmp dib", recognises, .decode = decode};
