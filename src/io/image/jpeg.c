/* JPEG files, through libjpeg, which reports a failure by a long jump. */
#include <setjmp.h>
#include <string.h>

#include "io/image/colour.h"

#include <jpeglib.h> /* after stdio.h */

#include <jerror.h>

enum { MOST_SCANS = 1000, ROWS_AT_ONCE = 16, QUALITY = 85 };

typedef struct trap {
    struct jpeg_error_mgr errors;
    jmp_buf jump;
} trap;

static void on_error(j_common_ptr jpeg) { longjmp(((trap *)jpeg->err)->jump, 1); }

/* After these warnings libjpeg makes pixels up. The others are about stray bytes and metadata. */
static void on_message(j_common_ptr jpeg, int level) {
    const int code = jpeg->err->msg_code;
    if (level < 0 && code != JWRN_EXTRANEOUS_DATA && code != JWRN_JFIF_MAJOR &&
        code != JWRN_ADOBE_XFORM && code != JWRN_NOT_SEQUENTIAL && code != JWRN_BOGUS_PROGRESSION)
        on_error(jpeg);
}

static struct jpeg_error_mgr *set_trap(trap *t) {
    jpeg_std_error(&t->errors);
    t->errors.error_exit = on_error;
    t->errors.emit_message = on_message;
    return &t->errors;
}

typedef struct reader {
    struct jpeg_decompress_struct jpeg;
    struct jpeg_progress_mgr progress;
    trap trap;
    efv_decoding *decoding;
    efv_status status; /* of a failure that is ours and not libjpeg's */
} reader;

static void on_progress(j_common_ptr jpeg) {
    reader *r = (reader *)jpeg;
    r->status = r->jpeg.input_scan_number > MOST_SCANS
                    ? EFV_FAIL_DAMAGED(r->decoding, "it has too many scans")
                    : efv_check_cancelled(r->decoding->context);
    if (r->status != EFV_OK)
        on_error(jpeg);
}

/* The divisor is 1, 2, 4 or 8: libjpeg-turbo has no SIMD code for the scales between them. */
static unsigned choose_reduction(const efv_decoding *d) {
    if (!d->hint)
        return 1;
    const bool turned = efv_swaps_sides(d->orientation);
    const double scale =
        d->hint->scale(d->hint->user, turned ? d->height : d->width, turned ? d->width : d->height);
    unsigned divisor = 1;
    while (divisor < 8 && scale * 2 * divisor <= 1)
        divisor *= 2;
    return divisor;
}

static efv_status read_whole(efv_decoding *d, struct jpeg_decompress_struct *jpeg) {
    const size_t channels = (size_t)jpeg->output_components, height = jpeg->output_height;
    uint8_t *pixels;
    EFV_ASSIGN(pixels, efv_decoding_allocate(d, jpeg->output_width, height, channels, EFV_UINT8));
    while (jpeg->output_scanline < height) {
        JSAMPROW rows[ROWS_AT_ONCE];
        const size_t count = EFV_MIN(height - jpeg->output_scanline, (size_t)ROWS_AT_ONCE);
        for (size_t i = 0; i < count; i++)
            rows[i] = pixels + (jpeg->output_scanline + i) * jpeg->output_width * channels;
        jpeg_read_scanlines(jpeg, rows, (JDIMENSION)count);
    }
    return EFV_OK;
}

/* libjpeg could crop the rows too, but would then give other colours at their ends. */
static efv_status read_part(efv_decoding *d, struct jpeg_decompress_struct *jpeg) {
    const size_t channels = (size_t)jpeg->output_components, size = d->part.width * channels;
    uint8_t *pixels, *row;
    EFV_ASSIGN(pixels,
               efv_decoding_allocate(d, d->part.width, d->part.height, channels, EFV_UINT8));
    EFV_SCRATCH(d->context, row, d->width * channels);
    jpeg_skip_scanlines(jpeg, (JDIMENSION)d->part.top);
    for (size_t y = 0; y < d->part.height; y++) {
        jpeg_read_scanlines(jpeg, &row, 1);
        memcpy(pixels + y * size, row + d->part.left * channels, size);
    }
    return EFV_OK;
}

static efv_status read_pixels(reader *r) {
    efv_decoding *d = r->decoding;
    struct jpeg_decompress_struct *jpeg = &r->jpeg;
    jpeg_create_decompress(jpeg);
    if (d->divisible) {
        jpeg_stdio_src(jpeg, d->file);
    } else {
        uint8_t *bytes;
        EFV_TRY(efv_decoding_load(d, &bytes));
        jpeg_mem_src(jpeg, bytes, d->size);
    }
    jpeg->progress = &r->progress;
    jpeg_save_markers(jpeg, JPEG_APP0 + 1, UINT16_MAX);
    jpeg_read_header(jpeg, TRUE);
    d->divisible &= !jpeg_has_multiple_scans(jpeg);
    EFV_TRY(efv_decoding_set_size(d, jpeg->image_width, jpeg->image_height));
    for (jpeg_saved_marker_ptr marker = jpeg->marker_list; marker; marker = marker->next)
        if (!d->orientation && marker->data_length > 4 && memcmp(marker->data, "Exif", 4) == 0)
            EFV_TRY(efv_decoding_read_exif(d, marker->data, marker->data_length));
    if (jpeg->out_color_space == JCS_UNKNOWN)
        return EFV_FAIL_DAMAGED(d, "it is not grey, RGB or CMYK");
    size_t blocks = 0;
    for (int c = 0; c < jpeg->num_components; c++)
        blocks += (size_t)jpeg->comp_info[c].width_in_blocks * jpeg->comp_info[c].height_in_blocks;
    /* Huffman coding spends at least a bit on each block, though a scan may leave out colour. */
    if (!jpeg->arith_code && blocks / 8 / (size_t)jpeg->num_components > d->size)
        return EFV_FAIL_TRUNCATED(d);
    if (jpeg_has_multiple_scans(jpeg)) /* Then libjpeg holds every coefficient. */
        EFV_TRY(efv_decoding_reserve(d, blocks * sizeof(JBLOCK)));
    jpeg->scale_num = 1;
    jpeg->scale_denom = choose_reduction(d);
    jpeg_start_decompress(jpeg);

    efv_decoding_narrow(d, (size_t)jpeg->output_components);
    EFV_TRY(efv_part_pixels(d) < d->width * d->height ? read_part(d, jpeg) : read_whole(d, jpeg));
    /* Photoshop stores ink inverted, and every other writer has followed it. */
    if (jpeg->out_color_space == JCS_CMYK)
        efv_cmyk_to_rgb(d, true);
    d->has_alpha = false;
    return EFV_OK;
}

static efv_status read_guarded(reader *r) {
    if (!setjmp(r->trap.jump))
        return read_pixels(r);
    if (r->status != EFV_OK)
        return r->status;
    if (r->trap.errors.msg_code == JERR_OUT_OF_MEMORY)
        return EFV_FAIL_NO_MEMORY(r->decoding);
    if (r->trap.errors.msg_code == JWRN_HIT_MARKER || r->trap.errors.msg_code == JWRN_JPEG_EOF)
        return EFV_FAIL_TRUNCATED(r->decoding);
    char cause[JMSG_LENGTH_MAX];
    r->trap.errors.format_message((j_common_ptr)&r->jpeg, cause);
    return EFV_FAIL_DAMAGED(r->decoding, cause);
}

static efv_status decode(efv_decoding *decoding) {
    reader r = {.progress.progress_monitor = on_progress, .decoding = decoding};
    r.jpeg.err = set_trap(&r.trap);
    const efv_status status = read_guarded(&r);
    jpeg_destroy_decompress(&r.jpeg);
    return status;
}

static bool recognises(const uint8_t *start) { return memcmp(start, "\xff\xd8\xff", 3) == 0; }

const efv_codec efv_jpeg = {"JPEG", "jpg jpeg jpe jfif mpo", recognises, decode,
                            .reads_parts = true};

static bool write_guarded(struct jpeg_compress_struct *jpeg, const efv_array *pixels, FILE *file) {
    if (setjmp(((trap *)jpeg->err)->jump))
        return false;
    jpeg_create_compress(jpeg);
    jpeg_stdio_dest(jpeg, file);
    jpeg->image_height = (JDIMENSION)pixels->shape[0];
    jpeg->image_width = (JDIMENSION)pixels->shape[1];
    jpeg->input_components = 3;
    jpeg->in_color_space = JCS_RGB;
    jpeg_set_defaults(jpeg);
    jpeg_set_quality(jpeg, QUALITY, TRUE);
    jpeg_start_compress(jpeg, TRUE);
    while (jpeg->next_scanline < jpeg->image_height) {
        JSAMPROW row = (JSAMPROW)pixels->data + jpeg->next_scanline * pixels->shape[1] * 3;
        jpeg_write_scanlines(jpeg, &row, 1);
    }
    jpeg_finish_compress(jpeg);
    return true;
}

static bool write_jpeg(const efv_array *pixels, FILE *file) {
    trap t;
    struct jpeg_compress_struct jpeg = {.err = set_trap(&t)};
    const bool written = write_guarded(&jpeg, pixels, file);
    jpeg_destroy_compress(&jpeg);
    return written;
}

efv_status efv_encode_jpeg(efv_context *context, const efv_array *pixels, void **bytes,
                           size_t *size) {
    return efv_encode_with(context, write_jpeg, JPEG_MAX_DIMENSION, pixels, bytes, size);
}
