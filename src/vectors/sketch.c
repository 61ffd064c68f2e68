/* The count sketch of a vector less the mean, at unit length.
 *
 * A few directions, such as brightness or class, hold much of the variance and say little about
 * which specimen is shown. So the leading principal axes are shrunk to the variance of the next. */
#include "vectors/sketch.h"

#include <math.h>
#include <string.h>

#include "base/map.h"
#include "base/random.h"
#include "base/team.h"
#include "vectors/axes.h"
#include "vectors/kernels.h"
#include "vectors/subset.h"

enum { MOST_AXES = 16 };

/* Where a few axes hold all that matters, shrinking them further would leave only noise. */
#define LEAST_SHRINKAGE 0.25f

/* Unit axes at right angles, and the factor on a sketch's part along each. */
typedef struct shrinking {
    size_t count;
    float *axes, factors[MOST_AXES];
} shrinking;

typedef struct sketching {
    const efv_store *store;
    const efv_sketches *sketches;
    double unit;
    float mean[EFV_LONGEST_SKETCH]; /* its count sketch */
    shrinking shrinking;
} sketching;

static size_t row_size(const efv_sketches *sketches) { return sketches->length * sizeof(int16_t); }

static size_t axes_for(const efv_sketches *sketches, size_t sample_size) {
    return EFV_MIN((size_t)MOST_AXES, EFV_MIN(sample_size, sketches->dimension) / 4);
}

static efv_status sketch_mean(efv_context *context, sketching *job, const size_t *listed,
                              size_t drawn) {
    EFV_SCOPE(context);
    const size_t count = job->sketches->count;
    efv_subset all, sample;
    const efv_record_layout *layout = &job->store->layout;
    double *mean;
    float *vector;
    char *record;
    EFV_SCRATCH(context, mean, layout->padded);
    EFV_SCRATCH(context, vector, layout->padded);
    EFV_SCRATCH(context, record, layout->size);
    EFV_TRY(efv_subset_all(context, job->store, count, &all));
    EFV_TRY(efv_subset_select(context, &all, listed, drawn, &sample));
    EFV_TRY(efv_subset_moments(context, &sample, mean, &(double){0}));
    job->unit = sample.unit;
    for (size_t j = 0; j < layout->padded; j++)
        vector[j] = (float)mean[j];
    efv_vector_kernels_for(context->isa)->quantize(layout, vector, record);
    efv_count_sketch(layout, (const efv_record *)record, 1, job->mean);
    return EFV_OK;
}

static void set_norm(float *values, size_t length, double norm) {
    double square = 0;
    for (size_t j = 0; j < length; j++)
        square += (double)values[j] * values[j];
    const double scale = square > 0 ? norm / sqrt(square) : 0;
    for (size_t j = 0; j < length; j++)
        values[j] = (float)(values[j] * scale);
}

/* The count sketch of a vector that this rank holds, at unit length. */
static efv_status fold(efv_context *context, const sketching *job, size_t item, float *sketch) {
    EFV_SCOPE(context);
    const efv_record_layout *layout = &job->store->layout;
    const void *bytes;
    EFV_TRY(efv_store_read(context, job->store, efv_team_place(context, item), 0, layout->size,
                           NULL, &bytes));
    efv_count_sketch(layout, bytes, job->unit, sketch);
    efv_add_multiple(sketch, -1, job->mean, job->sketches->length);
    set_norm(sketch, job->sketches->length, 1);
    return EFV_OK;
}

static efv_status find_axes(efv_context *context, sketching *job, const size_t *listed,
                            size_t drawn) {
    const size_t length = job->sketches->length;
    shrinking *s = &job->shrinking;
    s->count = axes_for(job->sketches, drawn);
    EFV_SCRATCH(context, s->axes, (s->count + 1) * length);
    EFV_SCOPE(context);
    float *sample, squares[MOST_AXES + 1];
    EFV_SCRATCH_ZEROED(context, sample, drawn * length);
    for (size_t i = 0; i < drawn; i++)
        if (efv_team_holds(context, listed[i]))
            EFV_TRY(fold(context, job, listed[i], sample + i * length));
    EFV_TRY(efv_team_gather(context, sample, drawn * length * sizeof *sample));
    for (size_t a = 0; a <= s->count; a++)
        squares[a] = efv_take_axis(context->isa, sample, drawn, length, s->axes + a * length);
    for (size_t a = 0; a < s->count; a++)
        s->factors[a] = fmaxf(fminf(sqrtf(squares[s->count] / squares[a]), 1), LEAST_SHRINKAGE);
    return EFV_OK;
}

static void shrink_and_round(efv_isa isa, const shrinking *s, float *sketch, size_t length,
                             int16_t *rounded) {
    for (size_t a = 0; a < s->count; a++) {
        const float *axis = s->axes + a * length;
        const float place = efv_vector_kernels_for(isa)->dot(sketch, axis, length);
        efv_add_multiple(sketch, (s->factors[a] - 1) * place, axis, length);
    }
    set_norm(sketch, length, EFV_SKETCH_NORM);
    for (size_t j = 0; j < length; j++)
        rounded[j] = (int16_t)(sketch[j] + copysignf(0.5f, sketch[j]));
}

static efv_status sketch_one(efv_context *worker, size_t item, void *result, void *argument) {
    const sketching *job = argument;
    float sketch[EFV_LONGEST_SKETCH];
    EFV_TRY(fold(worker, job, item, sketch));
    shrink_and_round(worker->isa, &job->shrinking, sketch, job->sketches->length, result);
    return EFV_OK;
}

static efv_status write_sketch(efv_context *context, const efv_sketches *sketches, size_t index,
                               const void *sketch) {
    const size_t size = row_size(sketches);
    return efv_spill_write(context, &sketches->rows, index * size, size, sketch);
}

static efv_status keep_sketch(efv_context *context, size_t item, const void *sketch,
                              void *argument) {
    return write_sketch(context, ((const sketching *)argument)->sketches, item, sketch);
}

efv_status efv_sketch_vectors(efv_context *context, const efv_store *store, size_t count,
                              size_t memory, efv_sketches *sketches) {
    EFV_SCOPE(context);
    *sketches =
        (efv_sketches){count, store->layout.dimension, .length = efv_sketch_length(&store->layout)};
    const size_t size = row_size(sketches);
    EFV_TRY(efv_spill_open(context, "the temporary file of sketches", count * size,
                           EFV_MIN(count, memory / size) * size, &sketches->rows));
    sketching job = {store, .sketches = sketches};
    size_t listed[EFV_AXIS_SAMPLE];
    const size_t drawn = EFV_MIN(count, (size_t)EFV_AXIS_SAMPLE);
    for (size_t i = 0; i < drawn; i++)
        listed[i] = efv_stratified(0, i, drawn, count);
    EFV_TRY(sketch_mean(context, &job, listed, drawn));
    EFV_TRY(find_axes(context, &job, listed, drawn));
    return efv_map_run(context, &(efv_map){.count = count,
                                           .worker_bytes = store->layout.size,
                                           .result_size = size,
                                           .produce = sketch_one,
                                           .consume = keep_sketch,
                                           .job = &job});
}

efv_status efv_sketches_discount(efv_context *context, const efv_sketches *sketches,
                                 const efv_sketch_pair *pairs, size_t count) {
    EFV_SCOPE(context);
    const size_t length = sketches->length;
    shrinking s = {.count = axes_for(sketches, count)};
    float *differences, sketch[EFV_LONGEST_SKETCH] = {0};
    EFV_SCRATCH(context, s.axes, s.count * length);
    EFV_SCRATCH(context, differences, count * length);
    for (size_t i = 0; i < count; i++) {
        EFV_TRY(efv_sketch_read_floats(context, sketches, pairs[i].a, differences + i * length));
        EFV_TRY(efv_sketch_read_floats(context, sketches, pairs[i].b, sketch));
        efv_add_multiple(differences + i * length, -1, sketch, length);
    }
    for (size_t a = 0; a < s.count; a++) {
        efv_take_axis(context->isa, differences, count, length, s.axes + a * length);
        s.factors[a] = LEAST_SHRINKAGE;
    }
    for (size_t i = 0; i < sketches->count; i++) {
        int16_t rounded[EFV_LONGEST_SKETCH];
        EFV_TRY(efv_check_cancelled(context));
        EFV_TRY(efv_sketch_read_floats(context, sketches, i, sketch));
        shrink_and_round(context->isa, &s, sketch, length, rounded);
        EFV_TRY(write_sketch(context, sketches, i, rounded));
    }
    return EFV_OK;
}

void efv_sketches_close(efv_sketches *sketches) { efv_spill_close(&sketches->rows); }

efv_status efv_sketch_read(efv_context *context, const efv_sketches *sketches, size_t index,
                           int16_t *sketch) {
    const size_t size = row_size(sketches);
    const void *bytes;
    EFV_TRY(efv_spill_read(context, &sketches->rows, index * size, size, sketch, &bytes));
    if (bytes != sketch)
        memcpy(sketch, bytes, size);
    return EFV_OK;
}

efv_status efv_sketch_read_floats(efv_context *context, const efv_sketches *sketches, size_t index,
                                  float *floats) {
    int16_t sketch[EFV_LONGEST_SKETCH];
    EFV_TRY(efv_sketch_read(context, sketches, index, sketch));
    for (size_t j = 0; j < sketches->length; j++)
        floats[j] = (float)sketch[j] / EFV_SKETCH_NORM;
    return EFV_OK;
}
