#include "io/image/image.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/array.h"
#include "io/file/path.h"
#include "io/file/text.h"
#include "io/image/codec.h"

static const efv_codec *find_codec(const uint8_t *start) {
    static const efv_codec *const codecs[] = {&efv_jpeg, &efv_png, &efv_tiff,
                                              &efv_webp, &efv_bmp, &efv_pnm};
    for (size_t i = 0; i < EFV_COUNT(codecs); i++)
        if (codecs[i]->recognises(start))
            return codecs[i];
    return NULL;
}

bool efv_is_image_path(const char *path) {
    return efv_is_one_of(efv_path_ending(path), "jpg png jpeg tif tiff webp bmp pgm ppm pbm pnm "
                                                "jpe jfif gif heic heif avif jp2 jxl");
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
static efv_image upright(const efv_decoding *decoding) {
    efv_image image = {efv_array_strided(&decoding->pixels), decoding->width, decoding->height};
    const unsigned turn = decoding->orientation;
    if (turn == 2 || turn == 3 || turn == 7 || turn == 8)
        reverse_axis(&image.pixels, 1);
    if (turn == 3 || turn == 4 || turn == 6 || turn == 7)
        reverse_axis(&image.pixels, 0);
    if (turn >= 5 && turn <= 8) {
        const efv_array stored = image.pixels;
        for (size_t axis = 0; axis < 2; axis++) {
            image.pixels.shape[axis] = stored.shape[1 - axis];
            image.pixels.strides[axis] = stored.strides[1 - axis];
        }
        image.width = decoding->height;
        image.height = decoding->width;
    }
    return image;
}

efv_status efv_read_image(efv_context *context, const char *path, const efv_reduction_hint *hint,
                          efv_image *image) {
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
                        "%s: this is not a JPEG, PNG, TIFF, WebP, BMP or PNM image; convert it to "
                        "one of those",
                        path);
    efv_decoding decoding = {context, codec->name, stream.file, stream.size, .hint = hint};
    errno = 0;
    efv_status status = codec->decode(&decoding);
    /* A sound file must not be called damaged, and skipped, because a library lacked memory. */
    if (status == EFV_ERROR_INPUT && errno == ENOMEM)
        status = EFV_FAIL_NO_MEMORY(&decoding);
    EFV_TRY_IN(context, status, "%s", path);
    *image = upright(&decoding);
    return EFV_OK;
}
