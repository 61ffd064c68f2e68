/* The Gram matrix: the dot product of every two vectors of a subset. */
#pragma once

#include "vectors/subset.h"

typedef struct efv_gram {
    float *values; /* padded with zeros to `stride` columns */
    size_t stride;
} efv_gram;

/* The least memory in which efv_gram_compute works. */
size_t efv_gram_memory(size_t count);

/* Collective: `memory` must be the same on every rank, and all end with the whole matrix, in
 * scratch memory of the caller's scope. Neither memory, threads nor ranks change a bit of it. */
efv_status efv_gram_compute(efv_context *context, const efv_subset *subset, size_t memory,
                            efv_gram *gram);
