/* Learning the detectors of a spot head, by ridge regression on a few places of each image. The
 * moments of a fold add to the others', so one pass serves the detectors of every fold. */
#include <string.h>

#include "encoder/loops.h"
#include "head/places/examples.h"
#include "head/places/reading.h"
#include "kernel/linear.h"

enum { MOST_FOLDS = 5, INPUTS_AT_ONCE = 128 };
static const double RIDGE = 0.3;

typedef struct learning {
    const efv_head_data *data;
    const efv_spots *spots;
    efv_examples examples;
    size_t fold_count, *inputs, fold_starts[MOST_FOLDS + 1];
    float *held_out; /* the detectors that have not seen the fold being read */
} learning;

static efv_status read_peaks(efv_context *worker, size_t input, const float *field, float *peaks,
                             const void *argument) {
    (void)input;
    const learning *l = argument;
    float *places;
    EFV_SCRATCH(worker, places, efv_place_count(l->data->field) * l->spots->head.class_count);
    EFV_TRY(efv_detect(worker, l->spots, l->held_out, field, places));
    return efv_find_peaks(worker, l->spots, places, peaks);
}

static efv_status add_moments(efv_context *context, const learning *l, size_t fold,
                              double *moments) {
    EFV_SCOPE(context);
    const efv_field_reading examples = {l->data, &l->spots->standard, efv_read_examples,
                                        &l->examples, EFV_EXAMPLES * l->examples.length};
    float *values;
    EFV_SCRATCH(context, values, INPUTS_AT_ONCE * examples.result_length);
    for (size_t i = l->fold_starts[fold]; i < l->fold_starts[fold + 1]; i += INPUTS_AT_ONCE) {
        const size_t count = EFV_MIN(l->fold_starts[fold + 1] - i, (size_t)INPUTS_AT_ONCE);
        EFV_TRY(efv_read_fields(context, &examples, l->inputs + i, count, values));
        efv_rows rows = efv_rows_packed(values, EFV_ROWS_FLOAT, 0, l->examples.length);
        for (const float *v = values; v < values + count * examples.result_length;
             v += l->examples.length)
            if (v[l->spots->standard.shape.depth] > 0)
                memmove(values + rows.count++ * l->examples.length, v, rows.stride);
        EFV_TRY(efv_accumulate_moments(context, &rows, &(efv_moment_request){0}, moments));
    }
    return EFV_OK;
}

/* Conjugate gradients, which the ridge makes quick. `matrix` has rows of `stride`, and `residual`
 * starts as the right-hand side. */
static efv_status solve(efv_context *context, const double *matrix, size_t size, size_t stride,
                        double *residual, float *solution) {
    EFV_SCOPE(context);
    double (*const dot)(const double *, const double *, size_t) =
        EFV_ISA_SELECT(context->isa, efv_encoder_loops)->dot;
    double *direction, *product, squares = dot(residual, residual, size);
    EFV_SCRATCH(context, direction, size);
    EFV_SCRATCH(context, product, size);
    memcpy(direction, residual, size * sizeof *direction);
    memset(solution, 0, size * sizeof *solution);
    const double enough = 1e-6 * squares;
    for (size_t step = 0; step < size && squares > enough; step++) {
        EFV_TRY(efv_check_cancelled(context));
        for (size_t i = 0; i < size; i++)
            product[i] = dot(matrix + i * stride, direction, size);
        const double length = squares / dot(direction, product, size), before = squares;
        for (size_t i = 0; i < size; i++) {
            solution[i] += (float)(length * direction[i]);
            residual[i] -= length * product[i];
        }
        squares = dot(residual, residual, size);
        for (size_t i = 0; i < size; i++)
            direction[i] = residual[i] + squares / before * direction[i];
    }
    return EFV_OK;
}

static size_t moments_length(const learning *l) {
    return efv_moments_length(&(efv_moment_request){0}, l->examples.length);
}

/* From the moments of all folds but one; with `fold_count`, from all. */
static efv_status fit_detectors(efv_context *context, const learning *l, const double *moments,
                                size_t left_out, float *detectors) {
    EFV_SCOPE(context);
    const size_t length = l->examples.length, size = efv_detector_length(l->spots);
    double *matrix;
    EFV_SCRATCH_ZEROED(context, matrix, length * length);
    for (size_t fold = 0; fold < l->fold_count; fold++)
        for (size_t i = 0; fold != left_out && i < length * length; i++)
            matrix[i] += moments[fold * moments_length(l) + length + i];
    const double total_weight = matrix[(size - 1) * (length + 1)];
    for (size_t i = 0; i < length; i++) {
        for (size_t j = 0; j < i; j++)
            matrix[i * length + j] = matrix[j * length + i];
        matrix[i * length + i] += RIDGE * total_weight;
    }
    for (size_t k = 0; k < l->spots->head.class_count; k++) {
        double *targets = matrix + (size + k) * length;
        if (k == l->spots->head.background)
            memset(targets, 0, size * sizeof *targets);
        EFV_TRY(solve(context, matrix, size, length, targets, detectors + k * size));
    }
    return EFV_OK;
}

/* The other folds know nothing of a class that only this one has. Its peaks then come from the
 * detector that has seen them, or the judge would learn that it has none. */
static efv_status lend_detectors(efv_context *context, const learning *l, size_t fold) {
    EFV_SCOPE(context);
    const efv_labels *labels = l->data->labels;
    const size_t length = efv_detector_length(l->spots);
    bool *elsewhere;
    EFV_SCRATCH_ZEROED(context, elsewhere, labels->class_count);
    for (size_t i = 0; i < labels->count; i++) {
        const size_t *start = &labels->starts[l->inputs[i]];
        for (size_t item = start[0]; item < start[1]; item++)
            elsewhere[labels->items[item].class_index] |=
                i < l->fold_starts[fold] || i >= l->fold_starts[fold + 1];
    }
    for (size_t k = 0; k < labels->class_count; k++)
        if (!elsewhere[k])
            memcpy(l->held_out + k * length, l->spots->detectors + k * length,
                   length * sizeof *l->held_out);
    return EFV_OK;
}

static efv_status hold_out_peaks(efv_context *context, const learning *l, size_t fold,
                                 float *peaks) {
    EFV_SCOPE(context);
    const size_t length = l->spots->head.class_count, *inputs = l->inputs + l->fold_starts[fold],
                 count = l->fold_starts[fold + 1] - l->fold_starts[fold];
    float *found;
    EFV_SCRATCH(context, found, count * length);
    EFV_TRY(efv_read_fields(
        context, &(efv_field_reading){l->data, &l->spots->standard, read_peaks, l, length}, inputs,
        count, found));
    for (size_t i = 0; i < count; i++)
        memcpy(peaks + inputs[i] * length, found + i * length, length * sizeof *peaks);
    return EFV_OK;
}

efv_status efv_learn_detectors(efv_context *context, const efv_head_data *data, efv_spots *spots,
                               float *peaks) {
    EFV_SCOPE(context);
    const size_t classes = spots->head.class_count, all = classes * efv_detector_length(spots),
                 rounds = data->regions ? 2 : 5;
    learning l = {data, spots, .fold_count = MOST_FOLDS};
    double *moments;
    EFV_TRY(efv_examples_begin(context, data, spots, &l.examples));
    EFV_SCRATCH(context, l.inputs, data->labels->count);
    EFV_TRY(efv_list_by_fold(context, data->labels, &l.fold_count, data->seed, l.inputs,
                             l.fold_starts));
    EFV_SCRATCH_ZEROED(context, moments, efv_product(l.fold_count, moments_length(&l)));
    EFV_SCRATCH(context, l.held_out, all);
    for (size_t round = 0; round < rounds; round++) {
        efv_progress(context, "learning where classes show", round, rounds);
        /* Earlier rounds fade slowly, or a class that covers much would shrink to its oddest part.
         */
        for (size_t i = 0; i < l.fold_count * moments_length(&l); i++)
            moments[i] /= 2;
        for (size_t fold = 0; fold < l.fold_count; fold++)
            EFV_TRY(add_moments(context, &l, fold, moments + fold * moments_length(&l)));
        EFV_TRY(fit_detectors(context, &l, moments, l.fold_count, spots->detectors));
        l.examples.detectors = spots->detectors;
    }

    for (size_t fold = 0; fold < l.fold_count; fold++) {
        EFV_TRY(fit_detectors(context, &l, moments, fold, l.held_out));
        EFV_TRY(lend_detectors(context, &l, fold));
        EFV_TRY(hold_out_peaks(context, &l, fold, peaks));
    }
    efv_progress(context, "learning where classes show", rounds, rounds);
    return EFV_OK;
}
