/* The axes are the leading eigenvectors of the covariance matrix
 *
 *     C = (sum of u u') / N - m m',   m = (sum of u) / N,
 *
 * where u is a row less a rough centre, scaled to suit float32. The shape decides which of three
 * methods is quickest:
 * - to form C, in N D^2 / 2 multiplications, and diagonalise it, in a multiple of D^3;
 * - to do the same to the N x N Gram matrix (few_rows.h);
 * - to iterate with products C v, which take 2 N D each (lanczos.h). */
#include "extractor/pca.h"

#include <math.h>
#include <string.h>

#include "extractor/eigen.h"
#include "extractor/few_rows.h"
#include "extractor/lanczos.h"

enum { SCALING_ROWS = 64 };

typedef enum method { COVARIANCE, GRAM, LANCZOS } method;

typedef struct covariance {
    const efv_pca_rows *rows;
    size_t dimension;
    double *centre, *scale;
    double unit; /* the least scale, which keeps the squares of all columns within range */
    double *mean;
} covariance;

static void choose_scaling(covariance *c) {
    const efv_rows *subset = &c->rows->subset;
    const size_t step = efv_divide_up(subset->count, SCALING_ROWS);
    const double share = 1 / (double)efv_divide_up(subset->count, step);
    double *first = c->mean, widest = 0;
    for (size_t d = 0; d < c->dimension; d++) {
        c->centre[d] = first[d] = efv_row_value(subset, 0, d);
        c->scale[d] = 0;
    }
    for (size_t i = step; i < subset->count; i += step)
        for (size_t d = 0; d < c->dimension; d++) {
            const double away = efv_row_value(subset, i, d) - first[d];
            c->centre[d] += away * share;
            c->scale[d] = EFV_MAX(c->scale[d], fabs(away));
        }

    for (size_t d = 0; d < c->dimension; d++)
        widest = fmax(widest, c->scale[d]);
    c->unit = isnormal(widest) ? ldexp(1, -ilogb(widest)) : 1; /* a power of two adds no rounding */
    /* A column that is constant here may vary in other rows, most likely as much as the rest. */
    for (size_t d = 0; d < c->dimension; d++)
        c->scale[d] = isnormal(c->scale[d]) ? ldexp(1, -ilogb(c->scale[d])) : c->unit;
}

/* Sets the mean, and gives the moments in scratch memory of the caller's scope. */
static efv_status sum_moments(efv_context *context, const covariance *c, const float *directions,
                              double **sums) {
    const efv_moment_request request = {c->centre, c->scale, directions};
    const size_t length = efv_moments_length(&request, c->dimension);
    EFV_SCRATCH_ZEROED(context, *sums, length);
    EFV_TRY(c->rows->sum(context, &request, *sums, c->rows->source));
    EFV_TRY(efv_check_moments(context, *sums, length));
    for (size_t d = 0; d < c->dimension; d++)
        c->mean[d] = c->centre[d] + (*sums)[d] / (double)c->rows->count / c->scale[d];
    return EFV_OK;
}

static efv_status diagonalise(efv_context *context, const covariance *c, size_t outputs,
                              double *axes) {
    EFV_SCOPE(context);
    const size_t dimension = c->dimension;
    double *sums, *variances;
    EFV_SCRATCH(context, variances, outputs);
    EFV_TRY(sum_moments(context, c, NULL, &sums));
    const double share = 1 / (double)c->rows->count;
    double *matrix = sums + dimension;
    for (size_t i = 0; i < dimension; i++)
        for (size_t j = i; j < dimension; j++) {
            const double scaled = (matrix[i * dimension + j] - sums[i] * sums[j] * share) * share;
            matrix[i * dimension + j] = scaled * (c->unit / c->scale[i]) * (c->unit / c->scale[j]);
        }
    return EFV_ISA_SELECT(context->isa, efv_eigen_solvers)
        ->solve(context, dimension, matrix, outputs, axes, variances);
}

static efv_status multiply(efv_context *context, const float *columns, double *products,
                           const void *job) {
    EFV_SCOPE(context);
    const covariance *c = job;
    const size_t dimension = c->dimension;
    const double share = 1 / (double)c->rows->count;
    double *sums, along[EFV_DIRECTIONS] = {0};
    EFV_TRY(sum_moments(context, c, columns, &sums));
    for (size_t d = 0; d < dimension; d++)
        for (size_t j = 0; j < EFV_DIRECTIONS; j++)
            along[j] += sums[d] * share * columns[d * EFV_DIRECTIONS + j];
    for (size_t j = 0; j < EFV_DIRECTIONS; j++)
        for (size_t d = 0; d < dimension; d++)
            products[j * dimension + d] =
                (sums[(1 + j) * dimension + d] - along[j] * sums[d]) * share;
    return EFV_OK;
}

static efv_implicit_matrix implicit_covariance(size_t count, size_t dimension) {
    /* Lifting the rows adds a quarter to the two products. */
    const double cost = 2.5 * EFV_DIRECTIONS * (double)count * (double)dimension;
    return (efv_implicit_matrix){dimension, count, cost, multiply, NULL};
}

static efv_status iterate(efv_context *context, const covariance *c, size_t outputs, double *axes) {
    efv_implicit_matrix matrix = implicit_covariance(c->rows->count, c->dimension);
    matrix.job = c;
    for (size_t d = 0; d < c->dimension; d++)
        c->scale[d] = c->unit; /* a product mixes the columns, so they need one unit */
    return efv_lanczos(context, &matrix, outputs, axes);
}

static method quickest_method(size_t count, size_t dimension, size_t outputs) {
    const efv_implicit_matrix matrix = implicit_covariance(count, dimension);
    const size_t side = EFV_MIN(count, dimension);
    const double forming = (count < dimension ? 1.2 : 0.6) * (double)count * (double)dimension;
    if (efv_lanczos_cost(&matrix, outputs) < forming * (double)side + efv_eigen_cost(side, outputs))
        return LANCZOS;
    return count < dimension ? GRAM : COVARIANCE;
}

size_t efv_pca_subset_size(size_t count, size_t dimension, size_t outputs) {
    return quickest_method(count, dimension, outputs) == GRAM
               ? count
               : EFV_MIN(count, (size_t)SCALING_ROWS);
}

size_t efv_pca_memory(size_t count, size_t dimension, size_t outputs) {
    enum { MATRIX_COPIES = 5 };
    const efv_implicit_matrix matrix = implicit_covariance(count, dimension);
    const method chosen = quickest_method(count, dimension, outputs);
    if (chosen == COVARIANCE)
        return MATRIX_COPIES * dimension * dimension * sizeof(double);
    const size_t rows = efv_pca_subset_size(count, dimension, outputs) + 3 * outputs;
    return rows * dimension * sizeof(double) + (chosen == GRAM
                                                    ? MATRIX_COPIES * count * count * sizeof(double)
                                                    : efv_lanczos_memory(&matrix, outputs));
}

static void fix_sign(double *axis, size_t dimension) {
    double largest = 0;
    for (size_t d = 0; d < dimension; d++)
        largest = fabs(axis[d]) > fabs(largest) ? axis[d] : largest;
    for (size_t d = 0; largest < 0 && d < dimension; d++)
        axis[d] = -axis[d];
}

efv_status efv_pca_fit(efv_context *context, const efv_pca_rows *rows, efv_pca *pca) {
    EFV_SCOPE(context);
    const size_t dimension = rows->subset.dimension, outputs = pca->outputs;
    covariance c = {.rows = rows, .dimension = dimension};
    double *axes;
    EFV_SCRATCH(context, c.centre, dimension);
    EFV_SCRATCH(context, c.scale, dimension);
    EFV_SCRATCH(context, c.mean, dimension);
    EFV_SCRATCH(context, axes, outputs * dimension);
    choose_scaling(&c);
    const method chosen = quickest_method(rows->count, dimension, outputs);
    if (chosen == GRAM)
        EFV_TRY(EFV_ISA_SELECT(context->isa, efv_few_rows_solvers)
                    ->solve(context, &rows->subset, c.centre, c.unit, outputs, c.mean, axes));
    else
        EFV_TRY((chosen == LANCZOS ? iterate : diagonalise)(context, &c, outputs, axes));
    for (size_t k = 0; k < outputs; k++)
        fix_sign(axes + k * dimension, dimension);
    return efv_pca_set(context, pca, dimension, c.mean, axes);
}

efv_status efv_pca_set(efv_context *context, efv_pca *pca, size_t dimension, const double *mean,
                       const double *axes) {
    EFV_NEW_RAW(context, pca->mean, dimension);
    EFV_NEW_RAW(context, pca->axes, pca->outputs * dimension);
    memcpy(pca->mean, mean, dimension * sizeof *mean);
    memcpy(pca->axes, axes, pca->outputs * dimension * sizeof *axes);
    EFV_TRY(efv_projection_new(context, dimension, pca->outputs, mean, axes, &pca->projection));
    return pca->rounded ? efv_projection_round(context, pca->projection, axes) : EFV_OK;
}

void efv_pca_clear(efv_pca *pca) {
    efv_projection_free(pca->projection);
    free(pca->mean);
    free(pca->axes);
}
