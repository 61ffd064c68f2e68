/* The vectors that this rank holds: compact, and on disk where they do not fit in memory. */
#pragma once

#include "base/spill.h"
#include "vectors/record.h"

typedef struct efv_store {
    efv_record_layout layout;
    efv_spill records; /* one for each row */
} efv_store;

/* Room for `capacity` vectors, holding at most `memory` bytes of them in memory. */
efv_status efv_store_new(efv_context *context, size_t dimension, size_t capacity, size_t memory,
                         efv_store **store);
void efv_store_free(efv_store *store);
EFV_DEFINE_OWNED(efv_store)

/* Threads may put different rows at once. */
efv_status efv_store_put(efv_context *context, efv_store *store, size_t row, const float *vector);
/* Gives a row as it was put, but for rounding. Threads may get rows at once. */
efv_status efv_store_get(efv_context *context, const efv_store *store, size_t row, float *vector);

/* Putting a vector sets its profile to zeros, so this comes after it. */
efv_status efv_store_put_profile(efv_context *context, efv_store *store, size_t row,
                                 const efv_profile *profile);
efv_status efv_store_get_profile(efv_context *context, const efv_store *store, size_t row,
                                 efv_profile *profile);

/* Points `bytes` at part of a row's record, reading it into `buffer` if the row is on disk. */
static inline efv_status efv_store_read(efv_context *context, const efv_store *store, size_t row,
                                        size_t offset, size_t size, void *buffer,
                                        const void **bytes) {
    return efv_spill_read(context, &store->records, row * store->layout.size + offset, size, buffer,
                          bytes);
}
