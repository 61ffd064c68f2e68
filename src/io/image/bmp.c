/* stb_image decodes direct colour. It does not notice truncation, lacks run-length coding and reads
 * past a short palette, so the size is checked and indexed images are read here. */
#include <string.h>

#include "io/image/codec.h"

#define STB_IMAGE_STATIC
#define STBI_ONLY_BMP
#define STBI_NO_LINEAR
#define STBI_NO_STDIO
#define STBI_ASSERT(condition) ((void)0)
#define STB_IMAGE_IMPLEMENTATION
#pragma GCC diagnostic ignored "-Wunused-function" /* it declares those of the other formats */
#include <stb_image.h>

enum { FILE_HEADER = 14, CORE_HEADER = 12 };
enum { PLAIN, RUNS_OF_8, RUNS_OF_4, BIT_FIELDS };

typedef struct header {
    size_t size, offset, stride;
    unsigned bits, compression;
    bool top_down;
} header;

static uint32_t number(const uint8_t *at, size_t size) {
    uint32_t value = 0;
    memcpy(&value, at, size);
    return value;
}

static efv_status read_header(efv_decoding *d, header *h) {
    uint8_t start[34] = {0};
    if (fread(start, 1, sizeof start, d->file) < FILE_HEADER + CORE_HEADER)
        return EFV_FAIL_TRUNCATED(d);
    *h = (header){.size = number(start + FILE_HEADER, 4), .offset = number(start + 10, 4)};
    const bool core = h->size == CORE_HEADER;
    const int64_t height = (int32_t)(core ? number(start + 20, 2) : number(start + 22, 4));
    h->top_down = height < 0;
    h->bits = number(start + (core ? 24 : 28), 2);
    h->compression = core ? PLAIN : number(start + 30, 4);
    EFV_TRY(efv_decoding_set_size(d, number(start + 18, core ? 2 : 4), (size_t)llabs(height)));
    if (!h->bits || h->bits > 32 || h->offset < FILE_HEADER + h->size ||
        h->compression > (h->bits <= 8 ? RUNS_OF_4 : BIT_FIELDS))
        return EFV_FAIL_DAMAGED(d, "its header is invalid, or its compression unknown");
    h->stride = efv_divide_up(d->width * h->bits, 32) * 4;
    const bool runs = h->compression == RUNS_OF_8 || h->compression == RUNS_OF_4;
    const size_t needed = (d->height - 1) * h->stride + efv_divide_up(d->width * h->bits, 8);
    return h->offset + (runs ? 0 : needed) > d->size ? EFV_FAIL_TRUNCATED(d) : EFV_OK;
}

static uint8_t *stored_row(const efv_decoding *d, const header *h, size_t y) {
    return (uint8_t *)d->pixels.data + (h->top_down ? y : d->height - 1 - y) * d->width;
}

/* Pairs of a count and a value. A count of 0 is followed by a command or a number of literals. */
static efv_status expand_runs(efv_decoding *d, const header *h, const uint8_t *bytes) {
    enum { END_OF_ROW, END_OF_IMAGE, MOVE };
    const uint8_t *at = bytes + h->offset, *end = bytes + d->size;
    memset((void *)d->pixels.data, 0, d->width * d->height);
    for (size_t x = 0, y = 0; y < d->height && (y + 1 < d->height || x < d->width);) {
        if (end - at < 2)
            return EFV_FAIL_TRUNCATED(d);
        const size_t count = at[0], code = at[1], literals = count || code <= MOVE ? 0 : code;
        const size_t extra = !count && code == MOVE ? 2 : efv_divide_up(literals * h->bits, 16) * 2;
        if ((size_t)(end - at) < 2 + extra)
            return EFV_FAIL_TRUNCATED(d);
        for (size_t i = 0; i < count + literals && x < d->width; i++)
            stored_row(d, h, y)[x++] =
                (uint8_t)(count ? efv_packed_sample(at + 1, i % (8 / h->bits), h->bits)
                                : efv_packed_sample(at + 2, i, h->bits));
        if (!count && code == END_OF_IMAGE)
            break;
        if (!count && code <= MOVE) {
            x = code == END_OF_ROW ? 0 : x + at[2];
            y += code == END_OF_ROW ? 1 : at[3];
        }
        at += 2 + extra;
    }
    return EFV_OK;
}

static efv_status read_indexed(efv_decoding *d, const header *h, const uint8_t *bytes) {
    if (!efv_decoding_allocate(d, d->width, d->height, 1, EFV_UINT8))
        return EFV_ERROR_MEMORY;
    if (h->compression != PLAIN)
        EFV_TRY(expand_runs(d, h, bytes));
    for (size_t y = 0; y < d->height && h->compression == PLAIN; y++) {
        uint8_t *row = stored_row(d, h, y);
        for (size_t x = 0; x < d->width; x++)
            row[x] = (uint8_t)efv_packed_sample(bytes + h->offset + y * h->stride, x, h->bits);
    }
    const size_t start = FILE_HEADER + h->size, entry = h->size == CORE_HEADER ? 3 : 4;
    const size_t count = EFV_MIN((h->offset - start) / entry, (size_t)1 << h->bits);
    uint8_t palette[3 * 256];
    for (size_t i = 0; i < 3 * count; i++)
        palette[i] = bytes[start + i / 3 * entry + 2 - i % 3];
    return efv_decoding_apply_palette(d, palette, count);
}

static efv_status read_direct(efv_decoding *d, const header *h, const uint8_t *bytes) {
    int width, height, channels;
    /* Without bit fields the fourth byte is padding, whatever it holds. */
    const int wanted = h->compression == PLAIN ? 3 : 0;
    uint8_t *decoded =
        stbi_load_from_memory(bytes, (int)d->size, &width, &height, &channels, wanted);
    if (!decoded)
        return EFV_FAIL_DAMAGED(d, stbi_failure_reason());
    const size_t kept = (size_t)(wanted ? wanted : channels);
    uint8_t *pixels = efv_decoding_allocate(d, (size_t)width, (size_t)height, kept, EFV_UINT8);
    if (pixels)
        memcpy(pixels, decoded, (size_t)width * (size_t)height * kept);
    stbi_image_free(decoded);
    return pixels ? EFV_OK : EFV_ERROR_MEMORY;
}

static efv_status decode(efv_decoding *d) {
    header h;
    uint8_t *bytes;
    EFV_TRY(read_header(d, &h));
    EFV_TRY(efv_decoding_load(d, &bytes));
    return h.bits <= 8 ? read_indexed(d, &h, bytes) : read_direct(d, &h, bytes);
}

static bool recognises(const uint8_t *start) {
    const uint32_t size = number(start + FILE_HEADER, 4);
    return memcmp(start, "BM", 2) == 0 && (size == CORE_HEADER || (size >= 40 && size <= 124));
}

const efv_codec efv_bmp = {"BMP", recognises, decode};
