#include <png.h>
#include <string.h>

#include "io/image/png_plain.h"

typedef struct reader {
    efv_decoding *decoding;
    png_structp png;
    png_infop info;
} reader;

static void on_error(png_structp png, const char *cause) {
    efv_decoding *d = png_get_error_ptr(png);
    (void)(feof(d->file) ? EFV_FAIL_TRUNCATED(d) : EFV_FAIL_DAMAGED(d, cause));
    png_longjmp(png, 1);
}

/* libpng leaves out a chunk that it cannot allocate, with only a warning. */
static void on_warning(png_structp png, const char *cause) {
    if (errno == ENOMEM && png_get_io_ptr(png))
        on_error(png, cause);
}

static efv_status read_pixels(const reader *r) {
    efv_decoding *d = r->decoding;
    png_init_io(r->png, d->file);
    png_set_user_limits(r->png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    /* Of the ancillary chunks only tRNS and eXIf matter, and others can be costly to unpack. */
    png_set_keep_unknown_chunks(r->png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
    png_set_keep_unknown_chunks(r->png, PNG_HANDLE_CHUNK_AS_DEFAULT, (png_const_bytep) "eXIf", 1);
    png_read_info(r->png, r->info);
    EFV_TRY(efv_decoding_set_size(d, png_get_image_width(r->png, r->info),
                                  png_get_image_height(r->png, r->info)));
    /* libpng would clear its rows, which can take gigabytes, before it missed the data. */
    if (png_get_rowbytes(r->png, r->info) * d->height / EFV_MOST_INFLATION > d->size)
        return EFV_FAIL_TRUNCATED(d);
    png_set_expand(r->png);
    png_set_swap(r->png);
    const int passes = png_set_interlace_handling(r->png);
    png_read_update_info(r->png, r->info);

    const efv_type type = png_get_bit_depth(r->png, r->info) == 16 ? EFV_UINT16 : EFV_UINT8;
    const size_t row_size = png_get_rowbytes(r->png, r->info);
    uint8_t *pixels;
    EFV_ASSIGN(pixels, efv_decoding_allocate(d, d->width, d->height,
                                             png_get_channels(r->png, r->info), type));
    for (int pass = 0; pass < passes; pass++)
        for (size_t y = 0; y < d->height; y++) {
            EFV_TRY(efv_check_cancelled(d->context));
            png_read_row(r->png, pixels + y * row_size, NULL);
        }
    png_read_end(r->png, r->info);
    png_bytep exif;
    png_uint_32 size;
    return png_get_eXIf_1(r->png, r->info, &size, &exif) ? efv_decoding_read_exif(d, exif, size)
                                                         : EFV_OK;
}

static efv_status read_guarded(const reader *r) {
    if (setjmp(png_jmpbuf(r->png)))
        return EFV_ERROR_INPUT;
    return read_pixels(r);
}

static efv_status decode(efv_decoding *decoding) {
    bool decoded;
    EFV_TRY(efv_png_decode_plain(decoding, &decoded));
    if (decoded)
        return EFV_OK;
    rewind(decoding->file);
    reader r = {.decoding = decoding};
    r.png = png_create_read_struct(PNG_LIBPNG_VER_STRING, decoding, on_error, on_warning);
    r.info = png_create_info_struct(r.png);
    const efv_status status =
        r.info ? read_guarded(&r) : EFV_FAIL(decoding->context, EFV_ERROR_MEMORY, "out of memory");
    png_destroy_read_struct(&r.png, &r.info, NULL);
    return status;
}

static bool recognises(const uint8_t *start) { return memcmp(start, "\x89PNG", 4) == 0; }

const efv_codec efv_png = {"PNG", recognises, decode};

static bool write_png(const efv_array *pixels, FILE *file) {
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = (png_uint_32)pixels->shape[1],
                       .height = (png_uint_32)pixels->shape[0],
                       .format = PNG_FORMAT_RGB};
    return png_image_write_to_stdio(&image, file, 0, pixels->data, 0, NULL);
}

efv_status efv_encode_png(efv_context *context, const efv_array *pixels, void **bytes,
                          size_t *size) {
    return efv_encode_with(context, write_png, PNG_USER_WIDTH_MAX, pixels, bytes, size);
}
