/* Reading the public efv_array, whatever its type and strides. */
#pragma once

#include "base/context.h"

size_t efv_type_size(efv_type type);
size_t efv_array_count(const efv_array *array);

/* Refuses what a caller may have filled in wrongly: an unknown type or rank, or no data. */
efv_status efv_array_check(efv_context *context, const efv_array *array);

/* The same view with its strides spelled out, and absent axes given length 1. */
efv_array efv_array_strided(const efv_array *array);
bool efv_array_is_contiguous(const efv_array *array);

/* Convert `count` elements that lie `stride` bytes apart. */
void efv_read_floats(const void *from, efv_type type, ptrdiff_t stride, size_t count, float *to);
void efv_read_doubles(const void *from, efv_type type, ptrdiff_t stride, size_t count, double *to);

/* Converts every element, in C order. */
void efv_array_to_doubles(const efv_array *array, double *to);

/* NULL if there is none of that name. */
const efv_array *efv_find_array(const efv_named_array *arrays, size_t count, const char *name);
