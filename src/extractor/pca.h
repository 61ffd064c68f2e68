/* Principal components, from the additive moments of kernel/linear.h. */
#pragma once

#include "kernel/linear.h"

/* A row x becomes axes (x - mean). A zeroed record is no PCA. */
typedef struct efv_pca {
    size_t outputs;
    double *mean, *axes;        /* D, and outputs x D */
    efv_projection *projection; /* NULL until it is fitted */
} efv_pca;

/* Copies the arrays of a PCA whose `outputs` is set. */
efv_status efv_pca_set(efv_context *context, efv_pca *pca, size_t dimension, const double *mean,
                       const double *axes);
void efv_pca_clear(efv_pca *pca);

/* A centre and scale for efv_accumulate_moments that suit these rows; D of each. */
efv_status efv_pca_scaling(efv_context *context, const efv_rows *subset, double *centre,
                           double *scale);

/* Fills the mean (D) and the leading orthonormal axes (outputs x D) of `count` rows. An axis's sign
 * makes its largest entry positive. */
efv_status efv_pca_solve(efv_context *context, size_t dimension, size_t count, const double *centre,
                         const double *scale, const double *sums, size_t outputs, double *mean,
                         double *axes);
