/* Euclidean k-means, on the pass's hard assignment. */
#pragma once

#include "kernel/pass.h"

static inline size_t efv_nearest_centre_room(size_t components, size_t dimension) {
    return dimension + components * (dimension + 1);
}

/* A pass whose hard assignment is the nearest of the K x D centres. It borrows `room`, of
 * efv_nearest_centre_room doubles, which starts with the centres' mean that rows are measured from.
 */
efv_status efv_nearest_centre_pass(efv_context *context, size_t components, size_t dimension,
                                   const double *centres, double *room, efv_pass **pass);

/* One of Lloyd's iterations: moves each of the K x D centres to the mean of its rows, if it has
 * any. Writes the K `sizes`, and the `gain`: how much the moves lowered the sum of squares. */
efv_status efv_kmeans_step(efv_context *context, const efv_rows *rows, size_t components,
                           double *centres, double *sizes, double *gain);

/* Labels float rows of moderate size with at most K clusters: fewer if few rows are distinct. Also
 * gives their sum of squared distances to the centres. */
efv_status efv_kmeans(efv_context *context, const efv_rows *rows, size_t components, uint64_t seed,
                      int32_t *labels, double *inertia);
