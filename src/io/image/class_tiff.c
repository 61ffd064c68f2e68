#include "io/image/class_tiff.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "io/file/json.h"
#include "io/image/tiff_file.h"

enum { TILE = 256 };

typedef struct writing {
    const efv_class_image *image;
    efv_array classes; /* this and the size are as the file stores them */
    size_t width, height, sample_size;
    uint32_t no_data;
} writing;

static bool write_palette(TIFF *tiff, const efv_class_image *image) {
    uint16_t maps[3][256];
    for (size_t i = 0; i < sizeof image->colours; i++)
        maps[i % 3][i / 3] = (uint16_t)(257 * image->colours[i / 3][i % 3]);
    return TIFFSetField(tiff, TIFFTAG_COLORMAP, maps[0], maps[1], maps[2]);
}

static bool write_names(TIFF *tiff, const efv_class_image *image) {
    EFV_JSON names = json_array();
    int failed = 0;
    for (size_t k = 0; k < image->class_count; k++)
        failed |= json_array_append_new(names, json_string(image->names[k]));
    EFV_JSON description = json_pack("{sO}", "classes", names);
    EFV_FREED char *text = failed ? NULL : json_dumps(description, JSON_ENSURE_ASCII);
    return text && TIFFSetField(tiff, TIFFTAG_IMAGEDESCRIPTION, text);
}

static bool write_tags(TIFF *tiff, const writing *w) {
    static const TIFFFieldInfo no_data_field = {EFV_GDAL_NO_DATA, -1,   -1,    TIFF_ASCII,
                                                FIELD_CUSTOM,     true, false, "GDALNoDataValue"};
    const bool paletted = w->sample_size == 1;
    const uint32_t tags[][2] = {
        {TIFFTAG_IMAGEWIDTH, (uint32_t)w->width},
        {TIFFTAG_IMAGELENGTH, (uint32_t)w->height},
        {TIFFTAG_TILEWIDTH, TILE},
        {TIFFTAG_TILELENGTH, TILE},
        {TIFFTAG_BITSPERSAMPLE, (uint32_t)(8 * w->sample_size)},
        {TIFFTAG_SAMPLESPERPIXEL, 1},
        {TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG},
        {TIFFTAG_PHOTOMETRIC, paletted ? PHOTOMETRIC_PALETTE : PHOTOMETRIC_MINISBLACK},
        {TIFFTAG_ORIENTATION, EFV_MAX(w->image->georeference.orientation, ORIENTATION_TOPLEFT)},
        {TIFFTAG_COMPRESSION, COMPRESSION_ADOBE_DEFLATE},
        {TIFFTAG_ZIPQUALITY, 1}};
    bool written = true;
    for (size_t i = 0; i < EFV_COUNT(tags); i++)
        written &= TIFFSetField(tiff, tags[i][0], tags[i][1]);
    char no_data[16];
    snprintf(no_data, sizeof no_data, "%u", w->no_data);
    return written && (!paletted || write_palette(tiff, w->image)) && write_names(tiff, w->image) &&
           efv_write_georeference(tiff, &w->image->georeference) &&
           TIFFMergeFieldInfo(tiff, &no_data_field, 1) == 0 &&
           TIFFSetField(tiff, EFV_GDAL_NO_DATA, no_data);
}

/* The place under a pixel's centre. A pixel in a tile's margin repeats the last. */
static ptrdiff_t place_of(size_t pixel, size_t pixels, size_t places) {
    return (ptrdiff_t)((2 * EFV_MIN(pixel, pixels - 1) + 1) * places / (2 * pixels));
}

static void fill_tile(const writing *w, size_t left, size_t top, char *tile) {
    const efv_array *classes = &w->classes;
    const size_t row_size = TILE * w->sample_size;
    ptrdiff_t offsets[TILE], previous = -1;
    for (size_t x = 0; x < TILE; x++)
        offsets[x] = place_of(left + x, w->width, classes->shape[1]) * classes->strides[1];
    for (size_t y = 0; y < TILE; y++, tile += row_size) {
        const ptrdiff_t row = place_of(top + y, w->height, classes->shape[0]);
        if (row == previous) {
            memcpy(tile, tile - row_size, row_size);
            continue;
        }
        previous = row;
        for (size_t x = 0; x < TILE; x++) {
            const int32_t k = *(const int32_t *)((const char *)classes->data +
                                                 row * classes->strides[0] + offsets[x]);
            const uint32_t value = k >= 0    ? (uint32_t)k
                                   : k == -1 ? (uint32_t)w->image->class_count
                                             : w->no_data;
            memcpy(tile + x * w->sample_size, &value, w->sample_size); /* little-endian */
        }
    }
}

static efv_status write_page(efv_context *context, TIFF *tiff, const writing *w) {
    char *tile;
    EFV_SCRATCH(context, tile, w->sample_size * TILE * TILE);
    bool written = write_tags(tiff, w);
    for (size_t top = 0; written && top < w->height; top += TILE) {
        EFV_TRY(efv_check_cancelled(context));
        for (size_t left = 0; written && left < w->width; left += TILE) {
            fill_tile(w, left, top, tile);
            written = TIFFWriteTile(tiff, tile, (uint32_t)left, (uint32_t)top, 0, 0) > 0;
        }
    }
    return written && TIFFFlush(tiff) ? EFV_OK : EFV_OUT_OF_MEMORY(context);
}

efv_status efv_encode_class_tiff(efv_context *context, const efv_class_image *image, void **bytes,
                                 size_t *size) {
    EFV_SCOPE(context);
    const unsigned orientation = image->georeference.orientation;
    const size_t count = image->class_count;
    const size_t sample_size = count < UINT8_MAX ? 1 : count < UINT16_MAX ? 2 : 4;
    const writing w = {image,
                       efv_as_stored(&image->classes, orientation),
                       efv_swaps_sides(orientation) ? image->height : image->width,
                       efv_swaps_sides(orientation) ? image->width : image->height,
                       sample_size,
                       UINT32_MAX >> 8 * (4 - sample_size)};
    /* libtiff goes back in a file to write where its tags are. */
    const int descriptor = memfd_create("classes", MFD_CLOEXEC);
    EFV_FILE stream = {descriptor < 0 ? NULL : fdopen(descriptor, "w+b"), 0, NULL};
    if (descriptor >= 0 && !stream.file)
        close(descriptor);
    efv_decoding decoding = {context, efv_tiff.name, .file = stream.file};
    efv_tiff_file file;
    if (!stream.file || !efv_tiff_create(&decoding, w.width * w.height >> 36, &file))
        return EFV_OUT_OF_MEMORY(context);
    const efv_status status = write_page(context, file.tiff, &w);
    TIFFClose(file.tiff);
    EFV_TRY(status);
    if (fseek(stream.file, 0, SEEK_SET) != 0)
        return EFV_OUT_OF_MEMORY(context);
    return efv_read_rest(context, stream.file, "the TIFF file", SIZE_MAX, (char **)bytes, size);
}
