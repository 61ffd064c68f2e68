/* Taking stored vectors out again, so that cross-validation need encode them only once. */
#pragma once

#include "vectors/store.h"

/* Collective. Makes a store of those of `count` vectors that are `chosen`, in their order. Both
 * stores' vectors are dealt as in base/team.h. The caller frees it even after a failure. */
efv_status efv_store_select(efv_context *context, const efv_store *from, size_t count,
                            const bool *chosen, size_t memory, efv_store **selection);

/* Gives a row as it was put, but for rounding. Threads may get rows at once. */
efv_status efv_store_get(efv_context *context, const efv_store *store, size_t row, float *vector);
