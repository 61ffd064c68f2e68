/* What the readers of each image format share. Their messages do not name the file. */
#pragma once

#include "io/file/input.h"
#include "io/image/image.h"

enum { EFV_SIGNATURE_SIZE = 32 };

typedef struct efv_decoding {
    efv_context *context;
    const char *format;
    FILE *file; /* at its start */
    size_t size;
    const efv_reduction_hint *hint; /* may be NULL */

    size_t width, height; /* as stored, at full size */
    unsigned orientation; /* as EXIF numbers them; 0 if there is none */
    efv_array pixels;     /* as stored, with three axes */
} efv_decoding;

typedef struct efv_codec {
    const char *name;
    /* Given the first EFV_SIGNATURE_SIZE bytes, padded with zeros. */
    bool (*recognises)(const uint8_t *start);
    efv_status (*decode)(efv_decoding *decoding);
} efv_codec;

extern const efv_codec efv_jpeg, efv_png, efv_tiff, efv_webp, efv_bmp, efv_pnm;

/* Records the stored size, if it is within the limits. */
efv_status efv_decoding_set_size(efv_decoding *decoding, size_t width, size_t height);

/* Makes `pixels` a contiguous array in scratch memory. NULL with the message set. */
void *efv_decoding_allocate(efv_decoding *decoding, size_t width, size_t height, size_t channels,
                            efv_type type);

/* Reads the next bytes of the file, unless the job was cancelled. */
efv_status efv_decoding_read(efv_decoding *decoding, void *to, size_t size);

/* The whole file, in scratch memory. */
efv_status efv_decoding_load(efv_decoding *decoding, uint8_t **bytes);

/* Takes the orientation from EXIF data, with or without its "Exif" prefix. */
efv_status efv_decoding_read_exif(efv_decoding *decoding, const uint8_t *exif, size_t size);

/* Replaces contiguous uint8 indices by their colours, which stay one channel if all are grey. */
efv_status efv_decoding_apply_palette(efv_decoding *decoding, const uint8_t *rgb, size_t count);

/* Sample `index` of a row in which they are packed from the high bit down, at up to 16 bits. */
static inline unsigned efv_packed_sample(const uint8_t *row, size_t index, unsigned bits) {
    const size_t start = index * bits, end = start + bits;
    unsigned value = 0;
    for (size_t byte = start / 8; byte < efv_divide_up(end, 8); byte++)
        value = value << 8 | row[byte];
    return value >> (-end & 7) & ((1U << bits) - 1);
}

/* Turns contiguous CMYK pixels of uint8 or uint16, perhaps with alpha, into RGB in place. */
void efv_decoding_remove_ink(efv_decoding *decoding, bool inverted);

/* Collects what `write` puts in a file. Given valid pixels, it fails only for lack of memory. */
efv_status efv_encode_with(efv_context *context, bool (*write)(const efv_array *pixels, FILE *file),
                           size_t longest_side, const efv_array *pixels, void **bytes,
                           size_t *size);

#define EFV_FAIL_DAMAGED(decoding, cause)                                                          \
    EFV_FAIL((decoding)->context, EFV_ERROR_INPUT, "the %s image is damaged or unsupported (%s)",  \
             (decoding)->format, cause)
#define EFV_FAIL_NO_MEMORY(decoding)                                                               \
    EFV_FAIL((decoding)->context, EFV_ERROR_MEMORY, "out of memory")
#define EFV_FAIL_TRUNCATED(decoding)                                                               \
    EFV_FAIL((decoding)->context, EFV_ERROR_INPUT, "the %s image is truncated", (decoding)->format)
