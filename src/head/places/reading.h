/* The loop in which a head reads its training fields, and the folds that it reads them in. */
#pragma once

#include "head/places/standard.h"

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
