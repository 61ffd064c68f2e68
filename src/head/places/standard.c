#include "head/places/standard.h"

#include <math.h>
#include <string.h>

#include "base/parallel.h"
#include "base/random.h"
#include "base/team.h"
#include "head/folds.h"
#include "head/places/rows.h"
#include "vectors/select.h"

enum { MEASURED_INPUTS = 128 };

efv_status efv_standard_open(efv_context *context, const efv_field_shape *shape, bool magnitudes,
                             efv_standard *standard, efv_named_array *stored) {
    *standard = (efv_standard){.given = *shape};
    for (size_t i = 0; i < shape->layer_count; i++) {
        efv_field_layer layer = shape->layers[i];
        layer.depth *= magnitudes && layer.hand_crafted ? 2 : 1;
        efv_field_add_layer(&standard->shape, layer);
    }
    EFV_NEW(context, standard->units, 2 * shape->depth);
    *stored = (efv_named_array){"places/units",
                                {standard->units, EFV_FLOAT32, 2, .shape = {2, shape->depth}}};
    return EFV_OK;
}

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

efv_status efv_standardise(efv_context *context, const efv_standard *standard, const float *field,
                           const float **standardised) {
    const efv_row_kernels *kernels = EFV_ISA_SELECT(context->isa, efv_standard_rows);
    const float *means = standard->units, *scales = means + standard->given.depth;
    float *made;
    EFV_SCRATCH_ZEROED(context, made, standard->shape.length);
    *standardised = made;
    for (size_t i = 0; i < standard->shape.layer_count; i++) {
        const efv_field_layer *from = &standard->given.layers[i], *to = &standard->shape.layers[i];
        for (size_t cell = 0; cell < efv_layer_cells(from); cell++) {
            if (!efv_cell_counts(from, field, cell))
                continue;
            float *row = made + to->offset + cell * to->depth;
            kernels->standardise(efv_cell_row(from, field, cell), means + from->entry,
                                 scales + from->entry, from->depth, row);
            if (to->depth > from->depth)
                kernels->magnitudes(row, from->depth, row + from->depth);
            made[to->offset + efv_layer_cells(to) * to->depth + cell] = 1;
        }
    }
    return EFV_OK;
}

typedef struct listed {
    const efv_field_reading *reading;
    const size_t *inputs;
    float *results;
} listed;

static efv_status read_one(efv_context *worker, size_t index, void *argument) {
    const listed *list = argument;
    const efv_field_reading *reading = list->reading;
    const efv_store *store = reading->data->store;
    const size_t input = list->inputs[index];
    float *stored, *result = list->results + index * reading->result_length;
    memset(result, 0, reading->result_length * sizeof *result);
    if (!efv_team_holds(worker, input))
        return EFV_OK;
    EFV_SCRATCH(worker, stored, store->layout.dimension);
    EFV_TRY(efv_store_get(worker, store, efv_team_place(worker, input), stored));
    const float *field = stored;
    if (reading->standard)
        EFV_TRY(efv_standardise(worker, reading->standard, stored, &field));
    return reading->read(worker, input, field, result, reading->job);
}

efv_status efv_read_fields(efv_context *context, const efv_field_reading *reading,
                           const size_t *inputs, size_t count, float *results) {
    EFV_TRY(efv_parallel_for(context, count, read_one, &(listed){reading, inputs, results}));
    return efv_team_gather(context, results, count * reading->result_length * sizeof *results);
}

efv_status efv_list_by_fold(efv_context *context, const efv_labels *labels, size_t *folds,
                            uint64_t seed, size_t *inputs, size_t *starts) {
    EFV_SCOPE(context);
    uint32_t *fold_of;
    EFV_SCRATCH(context, fold_of, labels->count);
    size_t groups = labels->count;
    if (labels->groups)
        EFV_TRY(efv_count_groups(context, labels, &groups));
    if (groups < 2)
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "some images must be held out, but all are of one group");
    *folds = EFV_MIN(*folds, groups);
    EFV_TRY(efv_make_folds(context, labels, *folds, seed, fold_of));
    size_t listed_count = starts[0] = 0;
    for (size_t fold = 0; fold < *folds; starts[++fold] = listed_count)
        for (size_t i = 0; i < labels->count; i++)
            if (fold_of[i] == fold)
                inputs[listed_count++] = i;
    return EFV_OK;
}
