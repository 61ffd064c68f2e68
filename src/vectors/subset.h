/* The team's training vectors, or some of them, as the solvers see them: divided by `unit`, so that
 * the bias feature is 1 and no product leaves the range of a float. */
#pragma once

#include "io/dataset/labels.h"
#include "vectors/store.h"

typedef struct efv_subset {
    const efv_store *store;
    const efv_record_layout *layout;
    efv_labels labels;
    size_t count;
    double unit;
    const float *squares; /* squared norms */
    size_t own_count;     /* of the vectors that this rank holds */
    const size_t *own;    /* their places in the subset */
    const size_t *rows;   /* and in the store */
    size_t most_owned;    /* no rank holds more */
} efv_subset;

/* What it takes to describe the vectors, and to weigh them. */
static inline size_t efv_subset_memory(const efv_subset *subset) {
    return subset->count * 2 * sizeof(float) + subset->most_owned * 2 * sizeof(size_t);
}

/* Both are collective, and use scratch memory of the caller's scope. */
efv_status efv_subset_all(efv_context *context, const efv_store *store, const efv_labels *labels,
                          efv_subset *subset);
/* Draws `count` of all the vectors, in about the same proportion from each class. */
efv_status efv_subset_draw(efv_context *context, const efv_subset *all, size_t count, uint64_t seed,
                           efv_subset *subset);

/* Collective. Row p of `sums`, which has `padded` entries, becomes the sum of the vectors weighted
 * by row p of `coefficients`, which has one for each vector of the subset. */
efv_status efv_subset_combine(efv_context *context, const efv_subset *subset,
                              const float *coefficients, size_t count, double *sums);

/* Collective. The mean, of `padded` entries, and the variance about it, with outliers pulled in. */
efv_status efv_subset_moments(efv_context *context, const efv_subset *subset, double *mean,
                              double *variance);

/* Finds the record of one of this rank's vectors, reading it into `buffer` if it is on disk. */
efv_status efv_subset_record(efv_context *context, const efv_subset *subset, size_t own_index,
                             void *buffer, const efv_record_head **record);
