/* PBM, PGM and PPM, plain and raw. No library serves: libnetpbm ends the process on an error, and
 * stb_image ignores the maximum value, the byte order and truncation. */
#include "io/image/codec.h"

static bool is_blank(int letter) { return letter == ' ' || (letter >= '\t' && letter <= '\r'); }

static bool is_digit(int letter) { return letter >= '0' && letter <= '9'; }

/* Skips a comment, and gives the line end that follows it. */
static int next_letter(FILE *file) {
    int letter = getc_unlocked(file);
    if (letter == '#')
        while (letter != '\n' && letter != '\r' && letter != EOF)
            letter = getc_unlocked(file);
    return letter;
}

/* Also takes the one blank that ends the number. A plain bitmap needs none between its digits. */
static efv_status read_number(efv_decoding *d, bool one_digit, size_t largest, size_t *value) {
    int letter = next_letter(d->file);
    while (is_blank(letter))
        letter = next_letter(d->file);
    if (letter == EOF)
        return EFV_FAIL_TRUNCATED(d);
    for (*value = 0; is_digit(letter) && *value <= largest;) {
        *value = 10 * *value + (size_t)(letter - '0');
        letter = one_digit ? ' ' : next_letter(d->file);
    }
    return *value <= largest && (is_blank(letter) || letter == EOF)
               ? EFV_OK
               : EFV_FAIL_DAMAGED(d, "a number is invalid or too large");
}

typedef struct header {
    bool plain, bitmap;
    size_t channels, maximum, row_size;
    unsigned bits; /* of a raw sample */
} header;

static efv_status read_header(efv_decoding *d, header *h) {
    getc(d->file);
    const int kind = getc(d->file) - '1';
    *h = (header){kind < 3, kind % 3 == 0, .channels = kind % 3 == 2 ? 3 : 1, .maximum = 1};
    size_t width, height;
    EFV_TRY(read_number(d, false, UINT32_MAX, &width));
    EFV_TRY(read_number(d, false, UINT32_MAX, &height));
    EFV_TRY(efv_decoding_set_size(d, width, height));
    if (!h->bitmap)
        EFV_TRY(read_number(d, false, UINT16_MAX, &h->maximum));
    if (!h->maximum)
        return EFV_FAIL_DAMAGED(d, "its maximum value is 0");
    h->bits = h->bitmap ? 1 : h->maximum > UINT8_MAX ? 16 : 8;
    h->row_size = h->plain ? width * h->channels : efv_divide_up(width * h->channels * h->bits, 8);
    const size_t left = d->size - (size_t)ftell(d->file);
    if (h->row_size * height > left)
        return EFV_FAIL_TRUNCATED(d);
    /* A header saved with Windows line ends would shift every sample by one byte. */
    if (!h->plain && h->row_size * height + 1 == left && fseek(d->file, -1, SEEK_CUR) == 0 &&
        getc(d->file) == '\r' && getc(d->file) != '\n')
        fseek(d->file, -1, SEEK_CUR);
    return EFV_OK;
}

static efv_status scale_row(efv_decoding *d, const header *h, const uint8_t *raw, void *to) {
    const size_t full = h->bits == 16 ? UINT16_MAX : UINT8_MAX;
    for (size_t i = 0; i < d->width * h->channels; i++) {
        size_t value = h->plain ? 0 : efv_packed_sample(raw, i, h->bits);
        if (h->plain)
            EFV_TRY(read_number(d, h->bitmap, h->maximum, &value));
        if (value > h->maximum)
            return EFV_FAIL_DAMAGED(d, "a sample is above the maximum value");
        if (h->maximum != full)
            value = h->bitmap ? full * !value : (value * full + h->maximum / 2) / h->maximum;
        if (h->bits == 16)
            ((uint16_t *)to)[i] = (uint16_t)value;
        else
            ((uint8_t *)to)[i] = (uint8_t)value;
    }
    return EFV_OK;
}

static bool recognises(const uint8_t *start) {
    size_t next = 2;
    while (next + 1 < EFV_SIGNATURE_SIZE && is_blank(start[next]))
        next++;
    return start[0] == 'P' && start[1] >= '1' && start[1] <= '6' &&
           (start[next] == '#' || (next > 2 && is_digit(start[next])));
}

static efv_status decode(efv_decoding *d) {
    header h;
    EFV_TRY(read_header(d, &h));
    const bool wide = h.bits == 16, as_stored = !h.plain && h.maximum == UINT8_MAX;
    uint8_t *pixels, *raw;
    EFV_ASSIGN(pixels, efv_decoding_allocate(d, d->width, d->height, h.channels,
                                             wide ? EFV_UINT16 : EFV_UINT8));
    EFV_SCRATCH(d->context, raw, h.row_size);
    for (size_t y = 0; y < d->height; y++, pixels += d->width * h.channels << wide) {
        EFV_TRY(efv_decoding_read(d, as_stored ? pixels : raw, h.plain ? 0 : h.row_size));
        if (!as_stored)
            EFV_TRY(scale_row(d, &h, raw, pixels));
    }
    /* Video tools write one image after another into the same file. */
    uint8_t next[EFV_SIGNATURE_SIZE] = {0};
    int letter = getc(d->file);
    while (is_blank(letter))
        letter = getc(d->file);
    ungetc(letter, d->file);
    return fread(next, 1, sizeof next, d->file) && recognises(next) ? EFV_FAIL_STACK(d) : EFV_OK;
}

const efv_codec efv_pnm = {"PNM", "pgm ppm pbm pnm", recognises, .decode = decode};
