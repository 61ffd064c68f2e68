/* Where an image lies on the ground, as the tags of a GeoTIFF. */
#pragma once

#include <tiffio.h>

#include "base/memory.h"

enum { EFV_GEO_TAGS = 7 };

typedef struct efv_georeference {
    struct {
        const void *values;
        uint32_t count; /* 0 if the tag is absent */
    } tags[EFV_GEO_TAGS];
    unsigned orientation; /* of the TIFF, to whose stored pixels the tags refer; or 0 */
    bool from_world_file;
} efv_georeference;

/* Reads a TIFF's own tags, or else a world file beside the image, into scratch memory of the
 * caller's scope. Any other file has none, and neither has a NULL path. */
efv_status efv_read_georeference(efv_context *context, const char *path,
                                 efv_georeference *georeference);

/* In the units of the projection, squared. NaN if there is none, as with degrees. */
double efv_pixel_area(const efv_georeference *georeference);

/* False if libtiff fails. */
bool efv_write_georeference(TIFF *tiff, const efv_georeference *georeference);
