/* What tells one specimen's field from another's, whatever the exposure. */
#pragma once

#include "head/places/field.h"
#include "vectors/store.h"

/* Makes a store of this rank's `count` fields in which each layer has lost its mean row and has
 * unit length. The caller frees it even after a failure. */
efv_status efv_store_patterns(efv_context *context, const efv_field_shape *shape,
                              const efv_store *fields, size_t count, size_t memory,
                              efv_store **patterns);
