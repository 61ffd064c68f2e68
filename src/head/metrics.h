/* Figures of merit. `scores` is inputs x classes. */
#pragma once

#include "io/dataset/labels.h"

/* The first of the largest. */
size_t efv_best_class(const float *scores, size_t classes);

/* VOC 2007's 11-point average precision, leaving out ignored inputs; NaN with no positive input.
 * `curve`, unless NULL, receives the interpolated precision at recalls 0, 0.01, ..., 1. */
efv_status efv_average_precision(efv_context *context, const efv_labels *labels,
                                 const float *scores, size_t class_index, double *ap,
                                 double *curve);

/* Accuracy or, for multi-label data, the mean AP over the classes that have one. */
efv_status efv_headline_metric(efv_context *context, const efv_labels *labels, const float *scores,
                               double *metric);

/* The same, with each input counted by its weight: what a head maximises when it chooses. */
efv_status efv_validation_metric(efv_context *context, const efv_labels *labels,
                                 const float *scores, double *metric);
