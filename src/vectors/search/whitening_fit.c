/* With z_i the n sketches less their centre m, let (l_k, v_k) be the eigenpairs of the Gram matrix
 * z_i . z_j. The principal axes are then u_k = (sum of v_ki z_i) / sqrt l_k, and row k of A is
 *
 *     u_k max(l_k, floor)^(-1/4).
 *
 * That is half of a whitening (after Jegou and Chum), which stops common patterns from drowning
 * rare ones. Three things make it safe with few vectors:
 *
 * - m is their sum over n + 1, so that a lone vector is not its own centre;
 * - the floor keeps the slight differences between near-copies from being magnified;
 * - the rows that are left over are random, and keep apart what the sample has not shown. */
#include "vectors/search/whitening_fit.h"

#include <math.h>

#include "base/parallel.h"
#include "base/team.h"
#include "extractor/eigen.h"
#include "vectors/gram.h"

#define FLOOR 1.5         /* over the mean eigenvalue */
#define RANDOM_WEIGHT 0.4 /* lower than a fair share, since a few random rows are noisy */
#define ROUNDING 2e-6     /* of an entry of the Gram matrix */

typedef struct sketching {
    const efv_store *vectors;
    efv_store *sketches;
    const efv_whitening *whitening;
} sketching;

static efv_status sketch_row(efv_context *worker, size_t row, void *argument) {
    const sketching *job = argument;
    const void *record;
    float *sketch;
    EFV_TRY(efv_store_read(worker, job->vectors, row, 0, job->vectors->layout.size, NULL, &record));
    EFV_TRY(efv_whitening_sketch(worker, job->whitening, record, &sketch));
    return efv_store_put(worker, job->sketches, row, sketch);
}

typedef struct spectrum {
    size_t rank; /* how many of the wanted eigenpairs are more than rounding */
    double floor, *values, *vectors;
} spectrum;

/* The Gram matrix about m. */
static efv_status centred_gram(efv_context *context, const efv_subset *all, size_t memory,
                               double *matrix) {
    EFV_SCOPE(context);
    const size_t count = all->count;
    efv_gram gram;
    double *along, square = 0; /* each sketch's product with m, and that of m itself */
    EFV_SCRATCH_ZEROED(context, along, count);
    EFV_TRY(efv_gram_compute(context, all, memory, &gram));
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < count; j++)
            along[i] += gram.values[i * gram.stride + j];
        along[i] /= (double)(count + 1);
        square += along[i] / (double)(count + 1);
    }
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < count; j++)
            matrix[i * count + j] = gram.values[i * gram.stride + j] - along[i] - along[j] + square;
    return EFV_OK;
}

static efv_status find_spectrum(efv_context *context, const efv_subset *all, size_t wanted,
                                size_t memory, spectrum *s) {
    const size_t count = all->count;
    EFV_SCRATCH(context, s->values, wanted);
    EFV_SCRATCH(context, s->vectors, wanted * count);
    EFV_FREED double *matrix = NULL;
    EFV_NEW_RAW(context, matrix, count * count);
    EFV_TRY(centred_gram(context, all, memory, matrix));
    efv_scratch_trim(context);
    double trace = 0;
    for (size_t i = 0; i < count; i++)
        trace += matrix[i * count + i];
    const double noise = ROUNDING * sqrt((double)count);
    s->floor = fmax(FLOOR * trace / (double)EFV_MIN(count, all->layout->dimension), noise);
    EFV_TRY(EFV_ISA_SELECT(context->isa, efv_eigen_solvers)
                ->solve(context, count, matrix, wanted, s->vectors, s->values));
    for (s->rank = 0; s->rank < wanted && s->values[s->rank] > noise;)
        s->rank++;
    return EFV_OK;
}

/* The first row of `rows` becomes m, and the next ones the principal axes. */
static efv_status combine_axes(efv_context *context, const efv_subset *all, const spectrum *s,
                               double *rows) {
    EFV_SCOPE(context);
    const size_t count = all->count;
    float *coefficients;
    EFV_SCRATCH(context, coefficients, (1 + s->rank) * count);
    for (size_t i = 0; i < count; i++)
        coefficients[i] = 1 / (float)(count + 1);
    for (size_t k = 0; k < s->rank; k++) {
        const double *vector = s->vectors + k * count;
        double of_centre = 0;
        for (size_t i = 0; i < count; i++)
            of_centre += vector[i] / (double)(count + 1);
        for (size_t i = 0; i < count; i++)
            coefficients[(1 + k) * count + i] =
                (float)((vector[i] - of_centre) / sqrt(s->values[k]));
    }
    return efv_subset_combine(context, all, coefficients, 1 + s->rank, rows);
}

static void round_axis(efv_whitening *w, size_t k, const double *axis, double weight,
                       const double *centre, double unit) {
    int8_t *bytes = w->axes + k * w->places;
    double peak = 0, along = 0;
    for (size_t j = 0; j < w->places; j++)
        peak = EFV_MAX(peak, fabs(axis[j]));
    for (size_t j = 0; j < w->places; j++) {
        bytes[j] = (int8_t)lrint(axis[j] / peak * INT8_MAX);
        along += bytes[j] * centre[j];
    }
    const double scale = weight * peak / INT8_MAX;
    w->scales[k] = (float)(scale / unit);
    w->offsets[k] = (float)(scale * along);
}

efv_status efv_whitening_fit(efv_context *context, const efv_store *store, size_t count,
                             size_t memory, efv_whitening *whitening) {
    EFV_SCOPE(context);
    const size_t places = whitening->places, outputs = whitening->outputs;
    const size_t share = efv_team_share(context, count);
    EFV_OWNED(efv_store) sketches = NULL;
    EFV_TRY(efv_store_new(context, places, share, memory / 4, &sketches));
    EFV_TRY(efv_parallel_for(context, share, sketch_row, &(sketching){store, sketches, whitening}));

    efv_subset all;
    spectrum s;
    double *centre;
    EFV_TRY(efv_subset_all(context, sketches, count, &all));
    EFV_TRY(find_spectrum(context, &all, EFV_MIN(outputs, count), memory, &s));
    EFV_SCRATCH_ZEROED(context, centre, (1 + outputs) * places);
    EFV_TRY(combine_axes(context, &all, &s, centre));
    double *axes = centre + places;
    if (s.rank < outputs)
        EFV_TRY(EFV_ISA_SELECT(context->isa, efv_eigen_solvers)
                    ->orthonormalise(context, outputs, places, axes));
    for (size_t k = 0; k < outputs; k++) {
        const double weight = k < s.rank ? pow(fmax(s.values[k], s.floor), -0.25)
                                         : pow(s.floor, -0.25) * RANDOM_WEIGHT *
                                               sqrt((double)places / (double)outputs);
        round_axis(whitening, k, axes + k * places, weight, centre, all.unit);
    }
    return EFV_OK;
}
