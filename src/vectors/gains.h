/* Factors on the parts of stored vectors. They apply as a vector is read, so the store, which may
 * have other readers, stays as it is. */
#pragma once

#include "base/limits.h"
#include "vectors/record.h"

enum { EFV_MAX_PARTS = 2 * EFV_MAX_CHANNELS };

/* Part i runs from entry starts[i] up to starts[i + 1]. With no parts, nothing changes. */
typedef struct efv_gains {
    size_t count;
    size_t starts[EFV_MAX_PARTS + 1];
    float factors[EFV_MAX_PARTS];
} efv_gains;

/* Changes `count` blocks of a record in place, from block `first`. */
void efv_gains_apply(const efv_gains *gains, size_t first, size_t count, float *scales,
                     int16_t *values);

/* The same for a whole record, and for a whole vector of floats. */
void efv_gains_apply_to_record(const efv_gains *gains, const efv_record_layout *layout,
                               efv_record *record);
void efv_gains_multiply(const efv_gains *gains, float *vector);

/* Whether they make those blocks all zero. */
bool efv_gains_erase(const efv_gains *gains, size_t first, size_t count);
