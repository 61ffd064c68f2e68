/* Fields in standard units. */
#pragma once

#include "head/head.h"

/* A row x becomes u / sqrt |u|, where u = (x - mean) * scale and |u| is its root mean square. Under
 * that root, a bright or busy place is no further from its like than a dull one. */
typedef struct efv_standard {
    efv_field_shape given, shape; /* of a field before and after */
    float *units;                 /* the means of a place's entries, and then their scales */
} efv_standard;

/* Makes room for the units, which the caller frees, and gives the array that stores them. With
 * `magnitudes`, a hand-crafted row is followed by the sizes of its entries. A linear detector
 * cannot otherwise look for "unusual either way", which a network's features already say. */
efv_status efv_standard_open(efv_context *context, const efv_field_shape *shape, bool magnitudes,
                             efv_standard *standard, efv_named_array *stored);

/* The result is in scratch memory of the caller's scope. */
efv_status efv_standardise(efv_context *context, const efv_standard *standard, const float *field,
                           const float **standardised);

/* Collective. Each entry gets a scale of its own if `apart`, and otherwise each layer. */
efv_status efv_standard_learn(efv_context *context, const efv_head_data *data, bool apart,
                              efv_standard *standard);
