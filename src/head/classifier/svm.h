/* One-vs-all linear SVMs. Each class minimises LIBLINEAR's default objective,
 *
 *     (|w|^2 + (b / B)^2) / 2 + C sum_i max(0, 1 - y_i (w . x_i + b))^2,
 *
 * where the bias feature B is the median norm of the vectors: 1 if they are normalised. The
 * least-squares SVM is the same without the max. */
#pragma once

#include "io/dataset/labels.h"
#include "vectors/store.h"

enum { EFV_LOSS_HINGE, EFV_LOSS_SQUARED };

typedef struct efv_svm_settings {
    double c; /* NaN to choose it by cross-validation that keeps groups whole */
    uint64_t seed;
    size_t loss;
} efv_svm_settings;

/* Fills weights (classes x dimension), biases and the C used. `labels` covers the whole team's
 * vectors, shared out as in base/team.h. Beside the store it takes at most `memory` bytes. */
efv_status efv_svm_train(efv_context *context, const efv_svm_settings *settings,
                         const efv_store *store, const efv_labels *labels, size_t memory,
                         float *weights, float *biases, double *c);

/* The scores without their biases. */
void efv_linear_scores(efv_isa isa, const float *weights, size_t classes, size_t dimension,
                       const float *vector, float *scores);
