/* Pooling. The borders of all regions cut an image into cells, each descriptor is added to the
 * statistics of its one cell, and a region's statistics are the sum of its cells'. Where patches
 * are posed, each pose of each cell is a cell of its own. */
#pragma once

#include "recipe/recipe.h"

enum { EFV_MAX_REGIONS = 64 };

typedef struct efv_region {
    size_t top, bottom, left, right; /* in cells; bottom and right are exclusive */
    unsigned poses;                  /* a bit for each that it takes */
    double area;                     /* its usual share of the rows */
    double sharers;                  /* it has the channel's weight divided by this */
} efv_region;

typedef struct efv_pooling {
    efv_cuts cuts;
    size_t cell_count, region_count;
    bool mirror;         /* a region takes its mirrored poses from the opposite side of the image */
    size_t turned_count; /* of the regions, at their end, that quarter-turns leave as they are */
    efv_region regions[EFV_MAX_REGIONS * EFV_POSES + 2];
} efv_pooling;

/* Gives the channel one region, whatever was asked for. */
void efv_pool_whole(efv_channel_recipe *channel);

efv_status efv_pooling_of(efv_context *context, const efv_recipe *recipe,
                          const efv_channel_recipe *channel, efv_pooling *pooling);

bool efv_region_has_cell(const efv_pooling *pooling, const efv_region *region, size_t cell);

/* From the statistics of all cells, each of `length`; a view of them, or in `room`. */
const double *efv_region_statistics(const efv_pooling *pooling, const efv_region *region,
                                    const double *cells, size_t length, double *room);
