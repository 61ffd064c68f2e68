#include "io/image/georeference.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/number.h"
#include "io/file/path.h"
#include "io/file/text.h"
#include "io/image/tiff_pages.h"

enum { PIXEL_SCALE, TIE_POINTS, TRANSFORMATION, KEYS };
enum { MODEL_TYPE_KEY = 1024, PROJECTED = 1, LONGEST_WORLD_FILE = 4096 };

static const TIFFFieldInfo fields[EFV_GEO_TAGS] = {
    [PIXEL_SCALE] = {33550, -1, -1, TIFF_DOUBLE, FIELD_CUSTOM, true, true, "ModelPixelScale"},
    [TIE_POINTS] = {33922, -1, -1, TIFF_DOUBLE, FIELD_CUSTOM, true, true, "ModelTiepoint"},
    [TRANSFORMATION] = {34264, -1, -1, TIFF_DOUBLE, FIELD_CUSTOM, true, true,
                        "ModelTransformation"},
    [KEYS] = {34735, -1, -1, TIFF_SHORT, FIELD_CUSTOM, true, true, "GeoKeyDirectory"},
    {34736, -1, -1, TIFF_DOUBLE, FIELD_CUSTOM, true, true, "GeoDoubleParams"},
    {34737, -1, -1, TIFF_ASCII, FIELD_CUSTOM, true, false, "GeoAsciiParams"},
    {50844, -1, -1, TIFF_DOUBLE, FIELD_CUSTOM, true, true, "RPCCoefficient"}};

static efv_status copy_tags(efv_tiff_file *file, efv_georeference *georeference) {
    efv_tiff_pages pages;
    EFV_TRY(efv_tiff_find_pages(file, &pages));
    EFV_TRY(efv_tiff_turn_to(file, pages.offsets[0]));
    for (size_t i = 0; i < EFV_GEO_TAGS; i++) {
        const TIFFField *field = TIFFFindField(file->tiff, fields[i].field_tag, TIFF_ANY);
        if (!field || TIFFFieldDataType(field) != fields[i].field_type)
            continue;
        uint32_t count;
        const char *values = efv_tiff_values(file, fields[i].field_tag, &count);
        if (!values || !count || count > UINT16_MAX)
            continue;
        const size_t size = count * (size_t)TIFFDataWidth(fields[i].field_type);
        char *copy;
        EFV_SCRATCH_ZEROED(file->decoding->context, copy, size + 1);
        georeference->tags[i].values = memcpy(copy, values, size);
        georeference->tags[i].count = count;
        georeference->orientation = efv_tiff_short(file, TIFFTAG_ORIENTATION);
    }
    return EFV_OK;
}

static efv_status read_tags(efv_context *context, const char *path,
                            efv_georeference *georeference) {
    EFV_FILE stream = {0};
    uint8_t start[EFV_SIGNATURE_SIZE] = {0};
    EFV_TRY(efv_file_open(context, path, &stream));
    EFV_TRY(efv_file_read_at(context, &stream, path, start, EFV_MIN(stream.size, sizeof start), 0));
    if (!efv_tiff.recognises(start))
        return EFV_OK;
    efv_decoding decoding = {context, efv_tiff.name, stream.file, stream.size, .divisible = true};
    efv_tiff_file file;
    errno = 0;
    EFV_TRY_IN(context, efv_tiff_open(&decoding, &file), "%s", path);
    const efv_status status = copy_tags(&file, georeference);
    TIFFClose(file.tiff);
    EFV_TRY_IN(context, status, "%s", path);
    return EFV_OK;
}

/* That of a.jpg is a.jgw, a.jpgw or a.wld, with an ending in either case. */
static bool find_world_file(const char *path, efv_path found) {
    const char *ending = efv_path_ending(path);
    const size_t length = strlen(ending), stem = strlen(path) - length;
    for (size_t i = 0; length && stem + length + 3 < EFV_PATH_SIZE && i < 6; i++) {
        char *own = mempcpy(found, path, stem);
        if (i / 2 == 0)
            snprintf(own, 4, "%c%cw", ending[0], ending[length - 1]);
        else
            snprintf(own, length + 3, "%s%s", i / 2 == 1 ? ending : "", i / 2 == 1 ? "w" : "wld");
        for (; *own; own++)
            *own = (char)(i % 2 ? toupper : tolower)((unsigned char)*own);
        if (efv_is_file(found))
            return true;
    }
    return false;
}

/* Its six numbers are the steps in x and y along a row, those down a column, and the centre of the
 * first pixel. */
static efv_status read_world_file(efv_context *context, const char *path,
                                  efv_georeference *georeference) {
    EFV_FREED char *text = NULL;
    size_t size, count = 0;
    double n[6], *matrix;
    EFV_TRY(efv_read_file(context, path, LONGEST_WORLD_FILE, &text, &size));
    char *rest = text + (strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0);
    for (char *word; count < 6 && (word = strtok_r(rest, " \t\r\n", &rest)); count++) {
        char *comma = strchr(word, ','); /* as decimals are written in much of the world */
        if (comma)
            *comma = '.';
        if (!efv_parse_number(word, &n[count]) || !isfinite(n[count]))
            break;
    }
    if (count < 6) {
        efv_notice(context, "%s is passed over, since a world file holds six numbers", path);
        return EFV_OK;
    }
    const double rows[16] = {
        n[0], n[2], 0, n[4] - (n[0] + n[2]) / 2, n[1], n[3], 0, n[5] - (n[1] + n[3]) / 2, [15] = 1};
    EFV_SCRATCH(context, matrix, 16);
    georeference->tags[TRANSFORMATION].values = memcpy(matrix, rows, sizeof rows);
    georeference->tags[TRANSFORMATION].count = 16;
    georeference->from_world_file = true;
    return EFV_OK;
}

efv_status efv_read_georeference(efv_context *context, const char *path,
                                 efv_georeference *georeference) {
    *georeference = (efv_georeference){0};
    if (!path || !efv_is_file(path))
        return EFV_OK;
    efv_path world_file;
    EFV_TRY(read_tags(context, path, georeference));
    if (georeference->tags[TIE_POINTS].count || georeference->tags[TRANSFORMATION].count ||
        !find_world_file(path, world_file))
        return EFV_OK;
    return read_world_file(context, world_file, georeference);
}

double efv_pixel_area(const efv_georeference *georeference) {
    /* After a header, each key has its number, a tag or 0, a count and a value. */
    const uint16_t *keys = georeference->tags[KEYS].values;
    bool projected = false;
    for (size_t i = 4; i + 4 <= georeference->tags[KEYS].count; i += 4)
        projected |= keys[i] == MODEL_TYPE_KEY && !keys[i + 1] && keys[i + 3] == PROJECTED;
    const double *scale = georeference->tags[PIXEL_SCALE].values,
                 *matrix = georeference->tags[TRANSFORMATION].values;
    if (projected && georeference->tags[TRANSFORMATION].count == 16)
        return fabs(matrix[0] * matrix[5] - matrix[1] * matrix[4]);
    return projected && georeference->tags[PIXEL_SCALE].count >= 2 ? fabs(scale[0] * scale[1])
                                                                   : NAN;
}

bool efv_write_georeference(TIFF *tiff, const efv_georeference *georeference) {
    bool written = TIFFMergeFieldInfo(tiff, fields, EFV_GEO_TAGS) == 0;
    for (size_t i = 0; written && i < EFV_GEO_TAGS; i++) {
        const void *values = georeference->tags[i].values;
        if (values && fields[i].field_passcount)
            written = TIFFSetField(tiff, fields[i].field_tag, georeference->tags[i].count, values);
        else if (values)
            written = TIFFSetField(tiff, fields[i].field_tag, values);
    }
    return written;
}
