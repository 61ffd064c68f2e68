/* Random mixtures of any family, their samples, and whole fits. Memory is the context's scratch. */
#pragma once

#include <math.h>
#include <string.h>

#include "base/array.h"
#include "encoder/encoder.h"
#include "mixture/arrays.h"
#include "mixture/maximise.h"
#include "mixture/start.h"
#include "support.h"

enum { GAUSSIAN, BERNOULLI, EXPONENTIAL, POISSON, DIRICHLET, WISHART };

#define FOR_EACH_FAMILY(family) for (size_t family = 0; efv_family_at(family); (family)++)
#define FOR_EACH_ISA(context)                                                                      \
    for (int isa = 0; isa <= (int)efv_best_isa() && ((context)->isa = (efv_isa)isa, true); isa++)

efv_mixture_settings default_settings(size_t family, size_t components);
efv_named_array named(const char *name, const double *data, size_t length, size_t width,
                      size_t depth);
double *array_of(const efv_mixture *mixture, const char *name);

/* Components overlap at a separation of 0.2, and hardly at 2. `size` is D, or a matrix's side. */
efv_mixture *random_mixture(efv_context *context, size_t family, size_t components, size_t size,
                            double separation, uint64_t seed);
/* Double rows, not yet valid. `labels` may be NULL. */
efv_rows draw_rows(efv_context *context, const efv_mixture *mixture, size_t count, uint64_t seed,
                   int32_t *labels);
/* A packed copy. */
efv_rows converted(efv_context *context, const efv_rows *rows, efv_row_type type);
efv_rows validated(efv_context *context, size_t family, const efv_rows *rows);

static inline double *cell(const efv_rows *rows, size_t row, size_t column) {
    return (double *)efv_row(rows, row) + column;
}

/* Replaces the mixture by the next, and returns the old one's log-likelihood. */
double step_em(efv_context *context, efv_mixture **mixture, const efv_rows *rows, bool *revived);
efv_mixture *fit_mixture(efv_context *context, const efv_mixture_settings *settings,
                         const efv_rows *rows, size_t steps, uint64_t seed);

#define IMPROVED ((efv_encoding){.power = 0.5, .l2 = true})
#define THETA 40.5

typedef struct encoded {
    float *values;
    size_t length;
} encoded;

double *gather(efv_context *context, const efv_encoder *encoder, const efv_rows *rows);
encoded finish(efv_context *context, const efv_encoder *encoder, const double *statistics);
encoded encode(efv_context *context, efv_encoding encoding, const efv_mixture *mixture,
               const efv_rows *rows);
double length_of(encoded vector);
/* Relative to the length of `b`. */
double distance(encoded a, encoded b);
