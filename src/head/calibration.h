/* Probabilities from a classifier's scores. */
#pragma once

#include "io/dataset/labels.h"
#include "io/file/json.h"

/* All classes share these, so probabilities rank the classes as the scores do. */
typedef struct efv_calibration {
    double slope;  /* 0 if there is no calibration */
    double offset; /* 0 unless multi-label */
} efv_calibration;

/* `scores` are those that the labelled inputs received from heads that had not learned from them.
 * If they hold no evidence, as when each class has one input, there is no calibration. Inputs
 * count by the weights with which the classifier learned, `balance` among them. */
efv_status efv_calibrate(efv_context *context, const efv_labels *labels, bool balance,
                         const float *scores, efv_calibration *calibration);

/* For one input. The two arrays may be the same. */
void efv_calibration_apply(efv_calibration calibration, bool multilabel, size_t classes,
                           const float *scores, float *probabilities);

/* The key "calibration" of a model's header. The first is false if memory runs out. */
bool efv_calibration_describe(efv_calibration calibration, json_t *header);
efv_status efv_calibration_restore(efv_context *context, const json_t *header,
                                   efv_calibration *calibration);
