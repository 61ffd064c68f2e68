/* Arrays handed to the caller. */
#pragma once

#include "base/memory.h"

EFV_DEFINE_OWNED(efv_result)

efv_status efv_result_new(efv_context *context, efv_result **result);

/* Adds an array of this type and shape: a copy of its data, or zeros if it has none. Returns the
 * new data, or NULL with the message set. */
void *efv_result_add(efv_context *context, efv_result *result, const char *name, efv_array shape);
