#include "io/image/image.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "io/file/path.h"
#include "io/file/text.h"
#include "io/image/codec.h"

static bool is_jpeg_2000(const uint8_t *start) {
    return memcmp(start, "\0\0\0\fjP  ", 8) == 0 || memcmp(start, "\xff\x4f\xff\x51", 4) == 0;
}

static bool is_jpeg_xl(const uint8_t *start) {
    return memcmp(start, "\0\0\0\fJXL ", 8) == 0 || memcmp(start, "\xff\x0a", 2) == 0;
}

/* These count as images in a folder, so that they are reported and not lost. */
static const efv_codec jpeg_2000 = {"JPEG 2000", "jp2 j2k jpx", is_jpeg_2000, NULL, false};
static const efv_codec jpeg_xl = {"JPEG XL", "jxl", is_jpeg_xl, NULL, false};

static const efv_codec *const CODECS[] = {&efv_jpeg, &efv_png,   &efv_tiff, &efv_webp,
                                          &efv_bmp,  &efv_pnm,   &efv_gif,  &efv_avif,
                                          &efv_heic, &jpeg_2000, &jpeg_xl};

static const efv_codec *find_codec(const uint8_t *start) {
    for (size_t i = 0; i < EFV_COUNT(CODECS); i++)
        if (CODECS[i]->recognises(start))
            return CODECS[i];
    return NULL;
}

bool efv_is_image_path(const char *path) {
    const char *ending = efv_path_ending(path);
    for (size_t i = 0; i < EFV_COUNT(CODECS); i++)
        if (efv_is_one_of(ending, CODECS[i]->endings))
            return true;
    return false;
}

bool efv_starts_like_image(const char *path) {
    uint8_t start[EFV_SIGNATURE_SIZE] = {0};
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    const bool known = read(file, start, sizeof start) > 0 && find_codec(start);
    close(file);
    return known;
}

static void reverse_axis(efv_array *pixels, size_t axis) {
    const ptrdiff_t last = (ptrdiff_t)pixels->shape[axis] - 1;
    pixels->data = (const char *)pixels->data + last * pixels->strides[axis];
    pixels->strides[axis] = -pixels->strides[axis];
}

/* Applies the EXIF orientation by changing strides, so that no pixel moves. */
static efv_array turned(const efv_array *stored, unsigned turn) {
    efv_array view = efv_array_strided(stored);
    for (size_t axis = 0; axis < 2; axis++)
        if (efv_reverses(turn, axis))
            reverse_axis(&view, axis);
    const efv_array flipped = view;
    for (size_t axis = 0; axis < 2 && efv_swaps_sides(turn); axis++) {
        view.shape[axis] = flipped.shape[1 - axis];
        view.strides[axis] = flipped.strides[1 - axis];
    }
    return view;
}

efv_array efv_as_stored(const efv_array *upright, unsigned orientation) {
    /* The quarter-turns undo each other, and every other orientation undoes itself. */
    return turned(upright, orientation == 6 ? 8 : orientation == 8 ? 6 : orientation);
}

static efv_image_part upright(const efv_decoding *d) {
    efv_image_part part = {.place = efv_reversed_part(d, d->part), d->width, d->height};
    const efv_rectangle *place = &part.place;
    if (efv_swaps_sides(d->orientation))
        part = (efv_image_part){
            .place = {place->top, place->left, place->height, place->width}, d->height, d->width};
    part.image = (efv_image){.pixels = turned(&d->pixels, d->orientation),
                             .width = place->width,
                             .height = place->height,
                             .colour = d->colour,
                             .has_alpha = d->has_alpha,
                             .white_is_zero = d->white_is_zero,
                             .has_no_data = d->has_no_data,
                             .no_data = d->no_data};
    const efv_array valid = {d->valid, EFV_UINT8, 2, .shape = {d->part.height, d->part.width}};
    if (d->valid && memchr(d->valid, false, efv_part_pixels(d)))
        part.image.valid = turned(&valid, d->orientation);
    return part;
}

/* `decoding` holds only what is asked for. */
static efv_status read_file(efv_context *context, const char *path, efv_decoding decoding,
                            efv_image_part *part) {
    EFV_FILE stream = {0};
    EFV_TRY(efv_file_open(context, path, &stream));
    if (!stream.size)
        return EFV_FAIL(context, EFV_ERROR_INPUT, "%s: the file is empty", path);
    uint8_t start[EFV_SIGNATURE_SIZE] = {0};
    EFV_TRY(efv_file_read_at(context, &stream, path, start, EFV_MIN(stream.size, sizeof start), 0));
    const efv_codec *codec = find_codec(start);
    if (!codec && efv_is_one_of(efv_path_ending(path), "txt dat mat pt pth h5 hdf5 pkl xlsx"))
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "%s: this is not an image; save descriptors as .npy or .csv, and give a "
                        "list of paths with --list",
                        path);
    if (!codec)
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "%s: this is not a JPEG, PNG, TIFF, WebP, BMP, PNM, GIF, HEIC or AVIF "
                        "image; convert it to one of those",
                        path);
    if (!codec->decode)
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "%s: efv does not read %s images; convert it to PNG or TIFF", path,
                        codec->name);
    decoding.context = context;
    decoding.format = codec->name;
    decoding.file = stream.file;
    decoding.size = stream.size;
    decoding.divisible = decoding.request && codec->reads_parts && !stream.piped;
    errno = 0;
    efv_status status = codec->decode(&decoding);
    /* A sound file must not be called damaged, and skipped, because a library lacked memory. */
    if (status == EFV_ERROR_INPUT && errno == ENOMEM)
        status = EFV_FAIL_NO_MEMORY(&decoding);
    EFV_TRY_IN(context, status, "%s", path);
    *part = upright(&decoding);
    return EFV_OK;
}

efv_status efv_read_image(efv_context *context, const char *path, const efv_reduction_hint *hint,
                          efv_image *image) {
    efv_image_part whole;
    EFV_TRY(read_file(context, path, (efv_decoding){.hint = hint}, &whole));
    *image = whole.image;
    return EFV_OK;
}

efv_status efv_read_mask(efv_context *context, const char *path, efv_image *image) {
    efv_image_part whole;
    EFV_TRY(read_file(context, path, (efv_decoding){.is_mask = true}, &whole));
    *image = whole.image;
    return EFV_OK;
}

efv_status efv_read_image_part(efv_context *context, const char *path,
                               const efv_part_request *request, efv_image_part *part) {
    return read_file(context, path, (efv_decoding){.is_mask = request->is_mask, .request = request},
                     part);
}
