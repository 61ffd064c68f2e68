/* The nearest neighbours of every sketch. Each is compared with only so many others, so that time
 * grows little faster than the count. */
#pragma once

#include "vectors/sketch.h"

enum { EFV_NEIGHBOURS = 96 };

typedef struct efv_neighbour {
    uint32_t index;
    int32_t squared_distance; /* exact, so it is the same from either end */
} efv_neighbour;

/* Every rank has all of them. A zeroed record may be closed. */
typedef struct efv_neighbours {
    size_t count, each; /* `each` is EFV_NEIGHBOURS, or all the others if they are fewer */
    efv_spill lists;
} efv_neighbours;

/* Collective, for two sketches or more. The lists are exact if there are at most `comparisons`,
 * which is from 1,000 to 1,000,000. It holds at most `memory` bytes of them in memory. */
efv_status efv_find_neighbours(efv_context *context, const efv_sketches *sketches,
                               size_t comparisons, size_t memory, efv_neighbours *neighbours);
void efv_neighbours_close(efv_neighbours *neighbours);

/* Points `list` at one sketch's neighbours, nearest first, which it may read into `buffer`. */
efv_status efv_neighbours_read(efv_context *context, const efv_neighbours *neighbours, size_t index,
                               efv_neighbour buffer[EFV_NEIGHBOURS], const efv_neighbour **list);
