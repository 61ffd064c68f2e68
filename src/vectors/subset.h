/* The vectors of a whole team, or some of them. Each counts as divided by `unit`, their median
 * norm, so that no product leaves the range of a float. */
#pragma once

#include "vectors/gains.h"
#include "vectors/store.h"

typedef struct efv_subset {
    const efv_store *store;
    const efv_record_layout *layout;
    size_t count;
    double unit;
    float *squared_norms;
    size_t local_count, max_local_count; /* of the vectors on this rank, and at most on any */
    size_t *local, *rows; /* for each vector on this rank, its index here (in rising order) and its
                             row in the store */
    efv_gains gains;
} efv_subset;

/* Both use scratch memory of the caller's scope. The first is collective, and takes all `count`
 * vectors, dealt to the stores as in base/team.h. The second takes the listed ones of any subset.
 */
efv_status efv_subset_all(efv_context *context, const efv_store *store, size_t count,
                          efv_subset *all);
efv_status efv_subset_select(efv_context *context, const efv_subset *all, const size_t *listed,
                             size_t count, efv_subset *subset);

/* Collective. Makes `unit` the median in which each vector counts by its weight; NULL is all 1. */
efv_status efv_subset_weigh(efv_context *context, efv_subset *subset, const double *weights);

/* Collective. The vectors then count as multiplied by the gains. `unit` stays as it is. */
efv_status efv_subset_set_gains(efv_context *context, efv_subset *subset, const efv_gains *gains);

/* The memory of the subset itself, and of efv_subset_moments. */
static inline size_t efv_subset_memory(const efv_subset *subset) {
    return subset->count * 2 * sizeof(float) + subset->max_local_count * 2 * sizeof(size_t);
}

/* Collective. Row p of `sums`, which has `padded` entries, becomes the sum of the vectors weighted
 * by row p of `coefficients`, which has one for each vector of the subset. */
efv_status efv_subset_combine(efv_context *context, const efv_subset *subset,
                              const float *coefficients, size_t count, double *sums);

/* Collective. The mean, of `padded` entries, and the mean squared distance from it. A vector far
 * longer than the median is shortened first. */
efv_status efv_subset_moments(efv_context *context, const efv_subset *subset, double *mean,
                              double *variance);

static inline bool efv_subset_on_disk(const efv_subset *subset, size_t i) {
    return subset->rows[i] * subset->layout->size >= subset->store->records.resident;
}

/* Whether local vector i is on disk or has gains, and so cannot be used where it lies. */
static inline bool efv_subset_must_read(const efv_subset *subset, size_t i) {
    return subset->gains.count || efv_subset_on_disk(subset, i);
}

/* Finds the record of local vector i, reading it into `buffer` if it must. */
efv_status efv_subset_record(efv_context *context, const efv_subset *subset, size_t i, void *buffer,
                             const efv_record **record);

enum { EFV_SLICE_BLOCKS = 4 };

/* A few consecutive blocks of one vector. The buffers hold them if the vector is on disk or has
 * gains. */
typedef struct efv_slice {
    const float *scales;
    const int16_t *values;
    float scale_buffer[EFV_SLICE_BLOCKS];
    int16_t value_buffer[EFV_SLICE_BLOCKS * EFV_BLOCK];
} efv_slice;

/* Finds `blocks` blocks of local vector i, from block `first`. */
efv_status efv_subset_slice(efv_context *context, const efv_subset *subset, size_t i, size_t first,
                            size_t blocks, efv_slice *slice);
