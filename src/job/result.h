/* Arrays handed to the caller. */
#pragma once

#include "base/memory.h"

EFV_DEFINE_OWNED(efv_result)

efv_status efv_result_new(efv_context *context, efv_result **result);

/* Adds a zeroed array of this type and shape, and returns its data, or NULL with the message set.
 */
void *efv_result_add(efv_context *context, efv_result *result, const char *name, efv_array shape);
