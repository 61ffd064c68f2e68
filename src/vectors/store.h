/* The training vectors of this rank: compact, and on disk where they do not fit in memory. */
#pragma once

#include "base/memory.h"
#include "vectors/record.h"

typedef struct efv_store efv_store;

/* Room for `capacity` vectors, holding at most `memory` bytes of them in memory. With a `path`, it
 * starts with the vectors that efv_store_save left there, and the caller removes that file. */
efv_status efv_store_new(efv_context *context, size_t dimension, size_t capacity, size_t memory,
                         const char *path, efv_store **store);
void efv_store_free(efv_store *store);
EFV_DEFINE_OWNED(efv_store)

/* How many vectors it started with. */
size_t efv_store_resumed(const efv_store *store);

/* Threads may put different rows at once. A row that has been saved must not change. */
efv_status efv_store_put(efv_context *context, efv_store *store, size_t row, const float *vector);

/* Makes the first `count` vectors survive a kill, while later ones may still be being put. The file
 * at `path` is first created here, so its folder need not exist until then. */
efv_status efv_store_save(efv_context *context, efv_store *store, size_t count);

const efv_record_layout *efv_store_layout(const efv_store *store);

/* Points `bytes` at part of a row's record, reading it into `buffer` if the row is on disk. */
efv_status efv_store_read(efv_context *context, const efv_store *store, size_t row, size_t offset,
                          size_t size, void *buffer, const void **bytes);

/* The same for the scales and entries of `count` blocks from `first`. */
efv_status efv_store_read_blocks(efv_context *context, const efv_store *store, size_t row,
                                 size_t first, size_t count, float *scale_buffer,
                                 int16_t *value_buffer, const float **scales,
                                 const int16_t **values);
