/* What the readers of each image format share. Their messages do not name the file. */
#pragma once

#include "io/file/input.h"
#include "io/image/image.h"

enum {
    EFV_SIGNATURE_SIZE = 32,
    EFV_MOST_LZW_EXPANSION = 4096 /* a code takes over a byte, and stands for fewer than this */
};

typedef struct efv_decoding {
    efv_context *context;
    const char *format;
    FILE *file; /* at its start */
    size_t size;
    const efv_reduction_hint *hint;  /* may be NULL */
    bool is_mask;                    /* so palette indices are wanted, and not their colours */
    const efv_part_request *request; /* NULL for the whole image */
    bool divisible;                  /* there is a request, and the codec can read parts */

    size_t width, height; /* as stored, at full size */
    unsigned orientation; /* as EXIF numbers them; 0 if there is none */
    efv_rectangle part;   /* of the stored image, which the next two cover; usually all of it */
    efv_array pixels;     /* as stored, with three axes */
    uint8_t *valid;       /* one byte for each stored pixel, or NULL */
    bool colour, has_alpha, white_is_zero, has_no_data; /* these are as in efv_image */
    double no_data;
} efv_decoding;

typedef struct efv_codec {
    const char *name, *endings; /* spaces separate the endings */
    /* Given the first EFV_SIGNATURE_SIZE bytes, padded with zeros. */
    bool (*recognises)(const uint8_t *start);
    efv_status (*decode)(efv_decoding *decoding); /* NULL if the format is only named */
    bool reads_parts;
} efv_codec;

extern const efv_codec efv_jpeg, efv_png, efv_tiff, efv_webp, efv_bmp, efv_pnm, efv_gif, efv_avif,
    efv_heic;

/* Records the stored size, if it is within the limits. */
efv_status efv_decoding_set_size(efv_decoding *decoding, size_t width, size_t height);

/* Narrows `part` to the requested one, unless the whole is small enough. The orientation must be
 * known. */
void efv_decoding_narrow(efv_decoding *decoding, size_t pixel_bytes);

static inline size_t efv_part_pixels(const efv_decoding *decoding) {
    return efv_product(decoding->part.width, decoding->part.height);
}

void efv_explain_too_large(const efv_decoding *decoding, size_t size);
#define EFV_FAIL_TOO_LARGE(decoding, size) (efv_explain_too_large(decoding, size), EFV_ERROR_MEMORY)

/* Refuses a block that is past the limit of the request. */
static inline efv_status efv_decoding_afford(const efv_decoding *decoding, size_t size) {
    return decoding->request && size > decoding->request->most ? EFV_FAIL_TOO_LARGE(decoding, size)
                                                               : EFV_OK;
}

/* Makes `pixels` a contiguous array in scratch memory, and takes its channels for grey or RGB,
 * and then alpha. NULL with the message set. */
void *efv_decoding_allocate(efv_decoding *decoding, size_t width, size_t height, size_t channels,
                            efv_type type);

/* Makes `valid`, with every pixel valid, unless it exists. */
efv_status efv_decoding_allocate_valid(efv_decoding *decoding);

/* Counts as scratch memory what a library is about to allocate for itself. The block that stands
 * for it is never touched, so it takes only addresses. */
efv_status efv_decoding_reserve(efv_decoding *decoding, size_t size);

/* Reads the next bytes of the file, unless the job was cancelled. */
efv_status efv_decoding_read(efv_decoding *decoding, void *to, size_t size);

/* The whole file, in scratch memory. */
efv_status efv_decoding_load(efv_decoding *decoding, uint8_t **bytes);

/* Takes the orientation from EXIF data, with or without its "Exif" prefix. */
efv_status efv_decoding_read_exif(efv_decoding *decoding, const uint8_t *exif, size_t size);

/* Whether an EXIF orientation exchanges width and height. */
static inline bool efv_swaps_sides(unsigned orientation) {
    return orientation >= 5 && orientation <= 8;
}

/* Whether it first reverses the stored rows (axis 0) or columns (axis 1). */
static inline bool efv_reverses(unsigned orientation, size_t axis) {
    return orientation == 3 || orientation == 7 ||
           (axis ? orientation == 2 || orientation == 8 : orientation == 4 || orientation == 6);
}

/* Where those reversals take a part of the stored image, or bring it back from. */
efv_rectangle efv_reversed_part(const efv_decoding *decoding, efv_rectangle part);

/* Sample `index` of a row in which they are packed from the high bit down, at up to 16 bits. */
static inline unsigned efv_packed_sample(const uint8_t *row, size_t index, unsigned bits) {
    const size_t start = index * bits, end = start + bits;
    unsigned value = 0;
    for (size_t byte = start / 8; byte < efv_divide_up(end, 8); byte++)
        value = value << 8 | row[byte];
    return value >> (-end & 7) & ((1U << bits) - 1);
}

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
#define EFV_FAIL_STACK(decoding)                                                                   \
    EFV_FAIL((decoding)->context, EFV_ERROR_INPUT,                                                 \
             "the %s file is a stack of several pages, slices or frames; save each as an image "   \
             "of its own",                                                                         \
             (decoding)->format)
