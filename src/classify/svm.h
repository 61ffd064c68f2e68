/* One-vs-all linear SVMs. */
#pragma once

#include "base/labels.h"
#include "classify/store.h"

typedef struct efv_svm_settings {
    double c; /* NaN to choose it by cross-validation that keeps groups whole */
    uint64_t seed;
} efv_svm_settings;

/* Fills weights (classes x dimension), biases and the C used. `labels` covers the whole team's
 * vectors, shared out as in base/team.h. Beside the store it takes at most `memory` bytes. */
efv_status efv_svm_train(efv_context *context, const efv_svm_settings *settings,
                         const efv_store *store, const efv_labels *labels, size_t memory,
                         float *weights, float *biases, double *c);

/* The scores without their biases. */
void efv_linear_scores(efv_isa isa, const float *weights, size_t classes, size_t dimension,
                       const float *vector, float *scores);
