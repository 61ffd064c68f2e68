/* Solving SVMs over a Gram matrix. */
#pragma once

#include "head/classifier/problems.h"
#include "vectors/gram.h"

/* For each problem and vector: its signed coefficient in the weights, and the score it is given. */
typedef struct efv_duals {
    float *coefficients, *scores;
    bool *unfinished; /* for each problem: it ran out of max_passes */
} efv_duals;

/* Zeros, in scratch memory of the caller's scope. */
efv_status efv_duals_new(efv_context *context, const efv_problems *problems, efv_duals *duals);

/* Solves this rank's share of the problems, starting from the duals of another C, or from zeros. */
efv_status efv_gram_solve(efv_context *context, const efv_problems *problems, const efv_gram *gram,
                          const efv_duals *duals);
