/* PNG files, through libpng. */
#include <libdeflate.h>
#include <png.h>
#include <string.h>
#include <zlib.h>

#include "io/image/codec.h"

enum { SIGNATURE_SIZE = 8, CHUNK_FRAME = 12, LARGEST_REPACKED = 4 << 20, MOST_EXPANSION = 8 };

typedef struct libdeflate_decompressor inflater;
typedef struct libdeflate_compressor deflater;
#define inflater_free libdeflate_free_decompressor
#define deflater_free libdeflate_free_compressor
EFV_DEFINE_OWNED(inflater)
EFV_DEFINE_OWNED(deflater)

/* The unread part of a file in memory. */
typedef struct cursor {
    const uint8_t *at, *end;
} cursor;

/* Two thirds of libpng's time go to zlib, and libdeflate is nearly twice as fast. So a small file
 * is first copied with its IDAT chunks uncompressed, and libpng reads the copy. Files that are
 * large, damaged or so well compressed that zlib is quick get no copy. */
static efv_status repack(efv_decoding *d, cursor *copy) {
    if (d->size > LARGEST_REPACKED)
        return EFV_OK;
    uint8_t *file, *rows, *to;
    EFV_TRY(efv_decoding_load(d, &file));
    size_t first = 0, end = 0, joined = 0, size = 0;
    for (size_t at = SIGNATURE_SIZE; at + CHUNK_FRAME <= d->size; at += CHUNK_FRAME + size) {
        size = png_get_uint_32(file + at);
        if (memcmp(file + at + 4, "IDAT", 4) != 0 || (first && at != end))
            continue;
        if (size > d->size - at - CHUNK_FRAME ||
            libdeflate_crc32(0, file + at + 4, size + 4) != png_get_uint_32(file + at + 8 + size))
            return EFV_OK;
        first = first ? first : at;
        end = at + CHUNK_FRAME + size;
        memmove(file + first + 8 + joined, file + at + 8, size);
        joined += size;
    }
    EFV_SCRATCH(d->context, rows, MOST_EXPANSION * joined);
    EFV_OWNED(inflater) in = libdeflate_alloc_decompressor();
    EFV_OWNED(deflater) out = libdeflate_alloc_compressor(0);
    if (!first || !in || !out ||
        libdeflate_zlib_decompress(in, file + first + 8, joined, rows, MOST_EXPANSION * joined,
                                   &size))
        return EFV_OK;
    const size_t room = libdeflate_zlib_compress_bound(out, size);
    EFV_SCRATCH(d->context, to, first + CHUNK_FRAME + room + d->size - end);
    size = libdeflate_zlib_compress(out, rows, size, to + first + 8, room);
    memcpy(to, file, first + 8);
    png_save_uint_32(to + first, (png_uint_32)size);
    uint8_t *rest = to + first + CHUNK_FRAME + size;
    png_save_uint_32(rest - 4, 0); /* a checksum that libpng is told to ignore */
    *copy = (cursor){to, mempcpy(rest, file + end, d->size - end)};
    return EFV_OK;
}

static void on_error(png_structp png, const char *cause) {
    efv_decoding *d = png_get_error_ptr(png);
    (void)(strcmp(cause, "Read Error") == 0 ? EFV_FAIL_TRUNCATED(d) : EFV_FAIL_DAMAGED(d, cause));
    png_longjmp(png, 1);
}

/* libpng leaves out a chunk that it cannot allocate, with only a warning. */
static void on_warning(png_structp png, const char *cause) {
    if (errno == ENOMEM && png_get_io_ptr(png))
        on_error(png, cause);
}

static void read_copy(png_structp png, png_bytep to, size_t size) {
    cursor *copy = png_get_io_ptr(png);
    if (size > (size_t)(copy->end - copy->at))
        png_error(png, "Read Error");
    memcpy(to, copy->at, size);
    copy->at += size;
}

static efv_status read_orientation(efv_decoding *d, png_structp png, png_infop info) {
    png_bytep exif;
    png_uint_32 size;
    return png_get_eXIf_1(png, info, &size, &exif) ? efv_decoding_read_exif(d, exif, size) : EFV_OK;
}

/* The rows above a part must be decoded too. */
static efv_status read_rows(efv_decoding *d, png_structp png, size_t pixel_size) {
    const efv_rectangle part = d->part;
    const size_t size = part.width * pixel_size;
    uint8_t *pixels = (uint8_t *)d->pixels.data, *wide = NULL;
    if (part.width < d->width)
        EFV_SCRATCH(d->context, wide, d->width * pixel_size);
    for (size_t y = 0; y < part.top + part.height; y++) {
        EFV_TRY(efv_check_cancelled(d->context));
        uint8_t *row = pixels + efv_spare(y, part.top) * size;
        png_read_row(png, wide ?: row, NULL);
        if (wide)
            memcpy(row, wide + part.left * pixel_size, size);
    }
    return EFV_OK;
}

static efv_status read_pixels(efv_decoding *d, png_structp png, png_infop info, cursor *copy) {
    rewind(d->file);
    png_init_io(png, d->file);
    if (copy->at)
        png_set_read_fn(png, copy, read_copy);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    /* Of the ancillary chunks only tRNS, eXIf and acTL matter, and others can be costly to unpack.
     */
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_AS_DEFAULT, (png_const_bytep) "eXIf", 1);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_ALWAYS, (png_const_bytep) "acTL", 1);
    png_read_info(png, info);
    png_unknown_chunkp animation; /* It starts with the number of frames. */
    if (png_get_unknown_chunks(png, info, &animation) && animation->size >= 4 &&
        png_get_uint_32(animation->data) > 1)
        return EFV_FAIL_STACK(d);
    d->divisible &= png_get_interlace_type(png, info) == PNG_INTERLACE_NONE;
    EFV_TRY(
        efv_decoding_set_size(d, png_get_image_width(png, info), png_get_image_height(png, info)));
    EFV_TRY(efv_decoding_afford(d, 4 * png_get_rowbytes(png, info)));
    /* libpng would clear rows that can take gigabytes before it found the data missing. */
    if (efv_product(png_get_rowbytes(png, info), d->height) / EFV_MOST_INFLATION > d->size)
        return EFV_FAIL_TRUNCATED(d);
    if (copy->at) { /* The checksums of the pixels have been checked already. */
        png_set_crc_action(png, PNG_CRC_QUIET_USE, PNG_CRC_NO_CHANGE);
        png_set_option(png, PNG_IGNORE_ADLER32, PNG_OPTION_ON);
    }
    if (d->is_mask && png_get_color_type(png, info) == PNG_COLOR_TYPE_PALETTE)
        png_set_packing(png);
    else
        png_set_expand(png);
    png_set_swap(png);
    const int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    EFV_TRY(read_orientation(d, png, info));
    const size_t channels = png_get_channels(png, info), depth = png_get_bit_depth(png, info);
    efv_decoding_narrow(d, channels * depth / 8);
    if (!efv_decoding_allocate(d, d->part.width, d->part.height, channels,
                               depth == 16 ? EFV_UINT16 : EFV_UINT8))
        return EFV_ERROR_MEMORY;
    for (int pass = 0; pass < passes; pass++)
        EFV_TRY(read_rows(d, png, channels * depth / 8));
    if (d->part.top + d->part.height < d->height)
        return EFV_OK;
    const unsigned orientation = EFV_MAX(d->orientation, 1);
    png_read_end(png, info);
    EFV_TRY(read_orientation(d, png, info));
    /* An orientation that follows the pixels comes too late for choosing a part. */
    if (EFV_MAX(d->orientation, 1) != orientation && efv_part_pixels(d) < d->width * d->height)
        return EFV_FAIL_TOO_LARGE(d, d->width * d->height * channels * depth / 8);
    return EFV_OK;
}

static efv_status read_guarded(efv_decoding *d, png_structp png, png_infop info, cursor *copy) {
    if (setjmp(png_jmpbuf(png)))
        return EFV_ERROR_INPUT;
    return read_pixels(d, png, info, copy);
}

static efv_status decode(efv_decoding *d) {
    cursor copy = {0};
    EFV_TRY(repack(d, &copy));
    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, d, on_error, on_warning);
    png_infop info = png_create_info_struct(png);
    const efv_status status = info ? read_guarded(d, png, info, &copy) : EFV_FAIL_NO_MEMORY(d);
    png_destroy_read_struct(&png, &info, NULL);
    return status;
}

static bool recognises(const uint8_t *start) { return memcmp(start, "\x89PNG", 4) == 0; }

const efv_codec efv_png = {"PNG", "png apng", recognises, decode, .reads_parts = true};

static void stop_writing(png_structp png, const char *cause) {
    (void)cause;
    png_longjmp(png, 1);
}

/* libpng's own choices take ten times as long, for a file that is a seventh smaller. */
static bool write_rows(const efv_array *pixels, FILE *file, png_structp png, png_infop info) {
    if (setjmp(png_jmpbuf(png)))
        return false;
    png_init_io(png, file);
    png_set_filter(png, PNG_FILTER_TYPE_BASE, PNG_FILTER_SUB);
    png_set_compression_strategy(png, Z_RLE);
    png_set_IHDR(png, info, (png_uint_32)pixels->shape[1], (png_uint_32)pixels->shape[0], 8,
                 PNG_COLOR_TYPE_RGB, PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_BASE,
                 PNG_FILTER_TYPE_BASE);
    png_write_info(png, info);
    for (size_t y = 0; y < pixels->shape[0]; y++)
        png_write_row(png, (png_const_bytep)pixels->data + y * pixels->shape[1] * 3);
    png_write_end(png, NULL);
    return true;
}

static bool write_png(const efv_array *pixels, FILE *file) {
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, NULL, stop_writing, NULL);
    png_infop info = png_create_info_struct(png);
    const bool written = info && write_rows(pixels, file, png, info);
    png_destroy_write_struct(&png, &info);
    return written;
}

efv_status efv_encode_png(efv_context *context, const efv_array *pixels, void **bytes,
                          size_t *size) {
    return efv_encode_with(context, write_png, PNG_USER_WIDTH_MAX, pixels, bytes, size);
}
