/* A store of some of another's vectors, so that cross-validation need encode them only once. */
#pragma once

#include "vectors/store.h"

/* Collective. Makes a store of those of `count` vectors that are `chosen`, in their order. Both
 * stores' vectors are dealt as in base/team.h. The caller frees it even after a failure. */
efv_status efv_store_select(efv_context *context, const efv_store *from, size_t count,
                            const bool *chosen, size_t memory, efv_store **selection);
