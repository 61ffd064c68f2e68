#include "extractor/pca.h"

#include <math.h>
#include <string.h>

#include "base/limits.h"
#include "extractor/eigen.h"

efv_status efv_pca_scaling(efv_context *context, const efv_rows *subset, double *centre,
                           double *scale) {
    const size_t dimension = subset->dimension;
    for (size_t d = 0; d < dimension; d++)
        centre[d] = scale[d] = 0;
    for (size_t i = 0; i < subset->count; i++) {
        EFV_TRY(efv_check_cancelled(context));
        for (size_t d = 0; d < dimension; d++) {
            const double away = efv_row_value(subset, i, d) - centre[d];
            centre[d] += away / (double)(i + 1);
            scale[d] = fmax(scale[d], i ? fabs(away) : 0);
        }
    }

    /* A column that is constant here may vary in other rows, most likely as much as the rest. */
    double widest = 0;
    for (size_t d = 0; d < dimension; d++)
        widest = fmax(widest, scale[d]);
    for (size_t d = 0; d < dimension; d++) {
        const double spread = isnormal(scale[d]) ? scale[d] : isnormal(widest) ? widest : 1;
        scale[d] = ldexp(1, -ilogb(spread)); /* a power of two adds no rounding */
    }
    return EFV_OK;
}

efv_status efv_pca_solve(efv_context *context, size_t dimension, size_t count, const double *centre,
                         const double *scale, const double *sums, size_t outputs, double *mean,
                         double *axes) {
    if (dimension > EFV_MAX_PCA_DIMENSION)
        return EFV_FAIL(context, EFV_ERROR_USAGE,
                        "PCA takes at most %d dimensions, not %zu; set pca to 0",
                        EFV_MAX_PCA_DIMENSION, dimension);
    if (outputs < 1 || outputs > dimension)
        return EFV_FAIL(context, EFV_ERROR_USAGE,
                        "PCA cannot give %zu dimensions from %zu; set pca to at most %zu", outputs,
                        dimension, dimension);
    if (!count)
        return EFV_FAIL(context, EFV_ERROR_INPUT, "PCA needs at least one descriptor");

    EFV_SCOPE(context);
    double *covariance;
    EFV_SCRATCH_ZEROED(context, covariance, dimension * dimension);
    /* The axes do not depend on the unit, and this one keeps squares within range. */
    double unit = scale[0];
    for (size_t i = 0; i < dimension; i++)
        unit = fmin(unit, scale[i]);
    const double share = 1 / (double)count, *products = sums + dimension;
    for (size_t i = 0; i < dimension; i++) {
        mean[i] = centre[i] + sums[i] * share / scale[i];
        for (size_t j = i; j < dimension; j++) {
            const double scaled = (products[i * dimension + j] - sums[i] * sums[j] * share) * share;
            if (!isfinite(scaled))
                return EFV_FAIL(context, EFV_ERROR_INPUT,
                                "PCA overflowed in columns %zu and %zu; remove extreme values", i,
                                j);
            covariance[i * dimension + j] = scaled * (unit / scale[i]) * (unit / scale[j]);
        }
    }
    EFV_TRY(EFV_ISA_SELECT(context->isa, efv_eigen_solvers)
                ->solve(context, dimension, covariance, outputs, axes));

    for (size_t k = 0; k < outputs; k++) {
        const double *vector = axes + k * dimension;
        double largest = 0;
        for (size_t i = 0; i < dimension; i++)
            largest = fabs(vector[i]) > fabs(largest) ? vector[i] : largest;
        for (size_t i = 0; i < dimension; i++)
            axes[k * dimension + i] = largest < 0 ? -vector[i] : vector[i];
    }
    return EFV_OK;
}

efv_status efv_pca_set(efv_context *context, efv_pca *pca, size_t dimension, const double *mean,
                       const double *axes) {
    EFV_NEW_RAW(context, pca->mean, dimension);
    EFV_NEW_RAW(context, pca->axes, pca->outputs * dimension);
    memcpy(pca->mean, mean, dimension * sizeof *mean);
    memcpy(pca->axes, axes, pca->outputs * dimension * sizeof *axes);
    return efv_projection_new(context, dimension, pca->outputs, mean, axes, &pca->projection);
}

void efv_pca_clear(efv_pca *pca) {
    efv_projection_free(pca->projection);
    free(pca->mean);
    free(pca->axes);
}
