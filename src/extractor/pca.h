/* Principal components, from the additive moments of kernel/linear.h. */
#pragma once

#include "kernel/linear.h"

/* A row x becomes axes (x - mean). A zeroed record is no PCA. */
typedef struct efv_pca {
    size_t outputs;
    bool rounded;               /* as by efv_projection_round */
    double *mean, *axes;        /* D, and outputs x D */
    efv_projection *projection; /* NULL until it is fitted */
} efv_pca;

/* Copies the arrays of a PCA whose `outputs` is set. */
efv_status efv_pca_set(efv_context *context, efv_pca *pca, size_t dimension, const double *mean,
                       const double *axes);
void efv_pca_clear(efv_pca *pca);

/* The rows to be fitted, of which there is at least one. They are read several times. */
typedef struct efv_pca_rows {
    size_t count;
    efv_rows subset; /* efv_pca_subset_size of them, spread evenly */
    /* Does what efv_accumulate_moments would do, if it were given all the rows. */
    efv_status (*sum)(efv_context *context, const efv_moment_request *request, double *sums,
                      const void *source);
    const void *source;
} efv_pca_rows;

size_t efv_pca_subset_size(size_t count, size_t dimension, size_t outputs);

/* Fits a PCA whose `outputs` is set, from 1 to D. The axes are orthonormal even past the rank of
 * the rows, and an axis's sign makes its largest entry positive. */
efv_status efv_pca_fit(efv_context *context, const efv_pca_rows *rows, efv_pca *pca);
/* The most bytes that the fit holds. */
size_t efv_pca_memory(size_t count, size_t dimension, size_t outputs);
