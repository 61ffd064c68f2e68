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
#include "extractor/lanczos.h"
#include "kernel/product.h"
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

/* Moves the origin to m, and gives the trace. */
static efv_status centre_gram(efv_context *context, size_t count, const efv_gram *gram,
                              double *trace) {
    EFV_SCOPE(context);
    double *along, square = 0; /* each sketch's product with m, and that of m itself */
    EFV_SCRATCH_ZEROED(context, along, count);
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < count; j++)
            along[i] += gram->values[i * gram->stride + j];
        along[i] /= (double)(count + 1);
        square += along[i] / (double)(count + 1);
    }
    *trace = 0;
    for (size_t i = 0; i < count; i++) {
        float *row = gram->values + i * gram->stride;
        for (size_t j = 0; j < count; j++)
            row[j] = (float)(row[j] - along[i] - along[j] + square);
        *trace += row[i];
    }
    return EFV_OK;
}

typedef struct square_matrix {
    efv_gram gram;
    size_t count;
} square_matrix;

static efv_status multiply(efv_context *context, const float *columns, double *products,
                           const void *job) {
    EFV_SCOPE(context);
    const square_matrix *m = job;
    float *made;
    EFV_SCRATCH(context, made, m->count * EFV_DIRECTIONS);
    EFV_ISA_SELECT(context->isa, efv_products)
        ->floats(&(efv_operands){m->count, m->count, EFV_DIRECTIONS, m->gram.values, m->gram.stride,
                                 1, columns, EFV_DIRECTIONS, made, .c_stride = EFV_DIRECTIONS});
    for (size_t i = 0; i < m->count; i++)
        for (size_t j = 0; j < EFV_DIRECTIONS; j++)
            products[j * m->count + i] = made[i * EFV_DIRECTIONS + j];
    return efv_check_cancelled(context);
}

/* Lanczos's method, and then each vector's Rayleigh quotient. */
static efv_status iterate(efv_context *context, const efv_implicit_matrix *matrix, size_t wanted,
                          spectrum *s) {
    const size_t count = matrix->size;
    float *columns;
    double *products;
    EFV_SCRATCH_ZEROED(context, columns, count * EFV_DIRECTIONS);
    EFV_SCRATCH(context, products, count * EFV_DIRECTIONS);
    EFV_TRY(efv_lanczos(context, matrix, wanted, s->vectors));
    for (size_t first = 0; first < wanted; first += EFV_DIRECTIONS) {
        const double *vectors = s->vectors + first * count;
        const size_t entries = EFV_MIN((size_t)EFV_DIRECTIONS, wanted - first) * count;
        for (size_t at = 0; at < entries; at++)
            columns[at % count * EFV_DIRECTIONS + at / count] = (float)vectors[at];
        EFV_TRY(multiply(context, columns, products, matrix->job));
        for (size_t at = 0; at < entries; at++)
            s->values[first + at / count] += vectors[at] * products[at];
    }
    return EFV_OK;
}

static efv_status diagonalise(efv_context *context, const square_matrix *m, size_t wanted,
                              spectrum *s) {
    double *copy;
    EFV_SCRATCH(context, copy, m->count * m->count);
    for (size_t i = 0; i < m->count; i++)
        for (size_t j = 0; j < m->count; j++)
            copy[i * m->count + j] = m->gram.values[i * m->gram.stride + j];
    return EFV_ISA_SELECT(context->isa, efv_eigen_solvers)
        ->solve(context, m->count, copy, wanted, s->vectors, s->values);
}

static efv_status find_spectrum(efv_context *context, const efv_subset *all, size_t wanted,
                                size_t memory, spectrum *s) {
    const size_t count = all->count, rank = EFV_MIN(count, all->layout->dimension);
    EFV_SCRATCH_ZEROED(context, s->values, wanted);
    EFV_SCRATCH(context, s->vectors, wanted * count);
    EFV_SCOPE(context);
    square_matrix m = {.count = count};
    double trace;
    EFV_TRY(efv_gram_compute(context, all, memory, &m.gram));
    EFV_TRY(centre_gram(context, count, &m.gram, &trace));
    const efv_implicit_matrix implicit = {count, rank, (double)(count * count * EFV_DIRECTIONS),
                                          multiply, &m};
    EFV_TRY(efv_lanczos_cost(&implicit, wanted) < efv_eigen_cost(count, wanted)
                ? iterate(context, &implicit, wanted, s)
                : diagonalise(context, &m, wanted, s));
    const double noise = ROUNDING * sqrt((double)count);
    s->floor = fmax(FLOOR * trace / (double)rank, noise);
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
    efv_scratch_trim(context);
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
