/* Solving SVMs without a Gram matrix, by reading the vectors in chunks for many problems at once.
 * Every call is collective. */
#pragma once

#include "head/classifier/problems.h"

/* How far a problem has come. It travels between ranks with the weights. */
typedef struct efv_streamer_state {
    double shift;              /* along the common direction, on top of the weights */
    double worst, last_worst;  /* violations, in this pass and the last */
    double checked_worst;      /* and in the last pass that skipped no vector */
    double gain, last_gain;    /* of the dual objective, in this pass and the last */
    double streak, last_shift; /* for momentum */
    bool skipping, unfinished;
} efv_streamer_state;

typedef struct efv_streamer {
    const efv_problems *problems;
    size_t first, count, capacity; /* of the batch of problems */
    size_t stride;
    float *models; /* for each problem, `padded` weights and then the bias */
    efv_streamer_state *states;
    float *values; /* for each problem and own vector: its coefficient, or later its score */
    int8_t *roles;
    float *last_models, *last_values; /* as the pass before left them */

    float *common, *projections; /* the direction of the mean vector, as a model, and its scores */
    double variance, common_square;

    size_t *shuffled, *order, chunk_capacity;
    const efv_record_head **records;
    char *buffer;
    size_t newton_memory; /* zero if Newton's method is not to be used */
} efv_streamer;

/* The least memory in which it works. */
size_t efv_streamer_memory(const efv_record_layout *layout, size_t own_count);

/* Uses scratch memory of the caller's scope. `memory` must be the same on every rank. */
efv_status efv_streamer_open(efv_context *context, const efv_problems *problems, size_t memory,
                             efv_streamer *stream);

/* Solves as many problems from `first` as fit. Reports progress under `stage`, unless NULL. */
efv_status efv_streamer_solve(efv_context *context, efv_streamer *stream, size_t first,
                              const char *stage);

/* Replaces `values` by the scores under the models just solved. */
efv_status efv_streamer_score(efv_context *context, efv_streamer *stream);

static inline float *efv_streamer_model(const efv_streamer *stream, size_t index) {
    return stream->models + index * stream->stride;
}
