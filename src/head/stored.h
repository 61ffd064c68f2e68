/* Reading a head's arrays back from a model file. */
#pragma once

#include "io/array/archive.h"

/* Fills each array, whose data must be writable, from the archive's of that name. That must have
 * the same type and shape and, if it is float32, be finite. */
efv_status efv_fill_arrays(efv_context *context, const efv_archive *archive,
                           const efv_named_array *arrays, size_t count);

/* The same without a copy, for an array that may be most of the model. `values`, which is its data,
 * is freed and gives way to the archive's own. */
efv_status efv_take_floats(efv_context *context, const efv_archive *archive, efv_named_array *array,
                           float **values);
