/* Fields in standard units, and the loop in which a head reads its training fields. */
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

/* Collective. Each entry gets a scale of its own if `apart`, and otherwise each layer. */
efv_status efv_standard_learn(efv_context *context, const efv_head_data *data, bool apart,
                              efv_standard *standard);

/* The result is in scratch memory of the caller's scope. */
efv_status efv_standardise(efv_context *context, const efv_standard *standard, const float *field,
                           const float **standardised);

/* Writes what it finds in one training input's field to zeroed memory. */
typedef efv_status efv_field_reader(efv_context *worker, size_t input, const float *field,
                                    float *result, const void *job);

typedef struct efv_field_reading {
    const efv_head_data *data;
    const efv_standard *standard; /* NULL to read the fields as they are */
    efv_field_reader *read;
    const void *job;
    size_t result_length;
} efv_field_reading;

/* Collective. Every rank gets the results of all the listed inputs, one after another. */
efv_status efv_read_fields(efv_context *context, const efv_field_reading *reading,
                           const size_t *inputs, size_t count, float *results);

/* Lists the inputs fold by fold, lowering the number of folds to that of the groups. `starts` gets
 * where each fold begins, and then the inputs' count. */
efv_status efv_list_by_fold(efv_context *context, const efv_labels *labels, size_t *folds,
                            uint64_t seed, size_t *inputs, size_t *starts);
