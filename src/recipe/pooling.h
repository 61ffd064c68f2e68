/* Spatial pooling. The borders of all regions cut an image into cells, each descriptor is added to
 * the statistics of its one cell, and a region's statistics are the sum of its cells'. */
#pragma once

#include "extractor/features.h"

enum { EFV_MAX_REGIONS = 64 };

typedef struct efv_region {
    size_t top, bottom, left, right; /* in cells; bottom and right are exclusive */
    double area;                     /* as a share of the image */
} efv_region;

typedef struct efv_pooling {
    efv_cuts cuts;
    size_t cell_count, region_count;
    efv_region regions[EFV_MAX_REGIONS];
} efv_pooling;

/* From grids of rows by columns, such as "1x1,3x1". */
efv_status efv_pooling_parse(efv_context *context, const char *text, efv_pooling *pooling);

bool efv_region_has_cell(const efv_pooling *pooling, const efv_region *region, size_t cell);

/* From the statistics of all cells, each of `length`; a view of them, or in `room`. */
const double *efv_region_statistics(const efv_pooling *pooling, const efv_region *region,
                                    const double *cells, size_t length, double *room);
