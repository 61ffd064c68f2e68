/* Measuring the units of a standard on some of the training fields. */
#include <math.h>

#include "base/random.h"
#include "head/places/reading.h"

enum { MEASURED_INPUTS = 128 };

/* Each entry's number of values, their mean and their variance. */
static efv_status measure_entries(efv_context *worker, size_t input, const float *field,
                                  float *result, const void *job) {
    (void)input;
    const efv_field_shape *shape = job;
    double *sums, *squares;
    EFV_SCRATCH_ZEROED(worker, sums, shape->depth);
    EFV_SCRATCH_ZEROED(worker, squares, shape->depth);
    for (const efv_field_layer *l = shape->layers; l < shape->layers + shape->layer_count; l++) {
        double count = 0;
        for (size_t cell = 0; cell < efv_layer_cells(l); cell++) {
            const float *row = efv_cell_row(l, field, cell); /* zeros, if it does not count */
            count += efv_cell_counts(l, field, cell);
            for (size_t d = 0; d < l->depth; d++) {
                sums[l->entry + d] += row[d];
                squares[l->entry + d] += (double)row[d] * row[d];
            }
        }
        for (size_t d = l->entry; count > 0 && d < l->entry + l->depth; d++) {
            const double mean = sums[d] / count;
            result[3 * d] = (float)count;
            result[3 * d + 1] = (float)mean;
            result[3 * d + 2] = (float)fmax(squares[d] / count - mean * mean, 0);
        }
    }
    return EFV_OK;
}

/* Joins what `count` inputs, whose measures lie `stride` apart, say of one entry. */
static void join_measures(const float *measures, size_t count, size_t stride, float *mean,
                          float *variance) {
    double values = 0, sum = 0, squares = 0;
    for (const float *m = measures; m < measures + count * stride; m += stride) {
        values += m[0];
        sum += (double)m[0] * m[1];
        squares += m[0] * (m[2] + (double)m[1] * m[1]);
    }
    values = fmax(values, 1);
    *mean = (float)(sum / values);
    *variance = (float)fmax(squares / values - sum / values * sum / values, 0);
}

efv_status efv_standard_learn(efv_context *context, const efv_head_data *data, bool apart,
                              efv_standard *standard) {
    EFV_SCOPE(context);
    const efv_field_shape *shape = &standard->given;
    const size_t count = EFV_MIN(data->labels->count, (size_t)MEASURED_INPUTS);
    const efv_field_reading reading = {data, NULL, measure_entries, shape, 3 * shape->depth};
    size_t inputs[MEASURED_INPUTS];
    float *measures, *means = standard->units, *scales = means + shape->depth;
    for (size_t i = 0; i < count; i++)
        inputs[i] = efv_stratified(data->seed, i, count, data->labels->count);
    EFV_SCRATCH(context, measures, count * reading.result_length);
    EFV_TRY(efv_read_fields(context, &reading, inputs, count, measures));
    for (const efv_field_layer *l = shape->layers; l < shape->layers + shape->layer_count; l++) {
        double typical = 0;
        for (size_t d = l->entry; d < l->entry + l->depth; d++) {
            join_measures(measures + 3 * d, count, reading.result_length, &means[d], &scales[d]);
            typical += scales[d] / (double)l->depth;
        }
        /* An entry that hardly varies is not blown up to the size of the others. */
        for (size_t d = l->entry; d < l->entry + l->depth; d++)
            scales[d] =
                (float)(1 / sqrt(fmax(apart ? scales[d] + 0.01 * typical : typical, 1e-12)));
    }
    return EFV_OK;
}
