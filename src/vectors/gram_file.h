/* A Gram matrix that need not fit in memory. It has the same bits as one that does. */
#pragma once

#include "vectors/gram.h"

/* The least memory in which efv_gram_open works. */
size_t efv_gram_least_memory(size_t count);

/* As efv_gram_compute if `memory` allows that. Otherwise the matrix goes to a temporary file on
 * each rank, and `values` holds only the rows that fit. Close it even after a failure. */
efv_status efv_gram_open(efv_context *context, const efv_subset *subset, size_t memory,
                         efv_gram *gram);

static inline void efv_gram_close(efv_gram *gram) { efv_spill_close(&gram->file); }

/* Finds row i, reading it into `buffer` if it is on disk. Threads may share the matrix. */
static inline efv_status efv_gram_row(efv_context *context, const efv_gram *gram, size_t i,
                                      float *buffer, const float **row) {
    const size_t size = gram->stride * sizeof *buffer;
    const bool on_disk = gram->file.size && i >= gram->resident_rows;
    *row = on_disk ? buffer : gram->values + i * gram->stride;
    return on_disk
               ? efv_spill_read(context, &gram->file, i * size, size, buffer, &(const void *){0})
               : EFV_OK;
}
