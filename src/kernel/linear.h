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
/* Given the same matrix again, makes it multiply rows of floats in 16-bit integers, about the
 * centre as a float. An output is then off by about 1e-5 of the centred row's length, which must
 * lie between 1e-15 and 1e15. */
efv_status efv_projection_round(efv_context *context, efv_projection *projection,
                                const double *matrix);
void efv_projection_free(efv_projection *projection);
EFV_DEFINE_OWNED(efv_projection)

size_t efv_projection_outputs(const efv_projection *projection);

/* Writes only the first `outputs` floats of each row of `to`; rows start `stride` floats apart. */
efv_status efv_project(efv_context *context, const efv_projection *projection, const efv_rows *rows,
                       float *to, size_t stride);

enum { EFV_DIRECTIONS = 16 };

/* With u = (x - centre) * scale, the moments are the sum of u, and then the rows of a matrix. That
 * is the sum of u u', of which only the upper triangle is meaningful, or else V' times that sum. */
typedef struct efv_moment_request {
    const double *centre, *scale;
    const float *directions; /* V, which is D x EFV_DIRECTIONS, or NULL */
} efv_moment_request;

static inline size_t efv_moments_length(const efv_moment_request *request, size_t dimension) {
    return dimension * (1 + (request->directions ? EFV_DIRECTIONS : dimension));
}

/* Adds the moments of the rows to `sums`. */
efv_status efv_accumulate_moments(efv_context *context, const efv_rows *rows,
                                  const efv_moment_request *request, double *sums);
/* Fails if any has overflowed. */
efv_status efv_check_moments(efv_context *context, const double *sums, size_t count);
