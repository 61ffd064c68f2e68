/* Expectation-maximisation (eq. 9 and 10). A fit, the steps that refine its start, and online
 * updates all take this one step. The caller owns the loop, and can save checkpoints in between. */
#pragma once

#include "mixture/maximise.h"

/* How far EM has come. It starts as EFV_EM_START. */
typedef struct efv_em_state {
    size_t iterations;
    double log_likelihood; /* per row, at the last E-step; NaN if unknown */
    bool converged, finished;
} efv_em_state;

#define EFV_EM_START ((efv_em_state){.log_likelihood = NAN})

typedef struct efv_em {
    size_t max_iterations;
    double tolerance;    /* of the change in log-likelihood */
    double online_share; /* the weight of a new batch against all before it; 0 for a plain step */
    uint64_t seed;
    const efv_rows *rows; /* empty components are revived from these */
    /* Adds all the data to zeroed statistics. If NULL, `rows` are all the data. */
    efv_status (*expect)(efv_context *context, const efv_mixture *mixture, double *statistics,
                         const void *data);
    const void *data;
    bool warm_up; /* more EM will follow, so the search floors stay */
} efv_em;

/* Replaces the mixture by the next one. The step that finishes EM stops after its E-step, so that
 * the likelihood is that of the final mixture, unless it has search floors to drop. */
efv_status efv_em_step(efv_context *context, const efv_em *em, efv_mixture **mixture,
                       efv_em_state *state);
