/* Solving SVMs over a Gram matrix. */
#pragma once

#include "classify/gram.h"

/* For each problem and vector: its signed coefficient in the weights, and the score it is given. */
typedef struct efv_duals {
    float *coefficients, *scores;
} efv_duals;

/* Solves this rank's share of the problems, starting from the duals of another C, or from zeros.
 * Sets the flag of each that ran out of patience. */
efv_status efv_gram_solve(efv_context *context, const efv_problems *problems, const efv_gram *gram,
                          const efv_duals *duals, bool *unfinished);
