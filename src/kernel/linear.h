/* The dense products behind PCA, on the pass's micro-kernel. */
#pragma once

#include "base/memory.h"
#include "base/rows.h"

/* y = matrix (x - centre), packed for the context's instruction set. Threads may share it. */
typedef struct efv_projection efv_projection;

/* `matrix` is outputs x inputs. */
efv_status efv_projection_new(efv_context *context, size_t inputs, size_t outputs,
                              const double *centre, const double *matrix,
                              efv_projection **projection);
void efv_projection_free(efv_projection *projection);
EFV_DEFINE_OWNED(efv_projection)

size_t efv_projection_outputs(const efv_projection *projection);

/* Writes only the first `outputs` floats of each row of `to`; rows start `stride` floats apart. */
efv_status efv_project(efv_context *context, const efv_projection *projection, const efv_rows *rows,
                       float *to, size_t stride);

/* With u = (x - centre) * scale, adds the sum of u to the first D of `sums`, and the sum of u u^T
 * to the D x D that follow. Only the upper triangle is meaningful. */
efv_status efv_accumulate_moments(efv_context *context, const efv_rows *rows, const double *centre,
                                  const double *scale, double *sums);
