/* Figures of merit. `scores` is inputs x classes. */
#pragma once

#include "io/dataset/labels.h"

/* The first of the largest. */
size_t efv_best_class(const float *scores, size_t classes);

/* An input that is not ignored for a class. */
typedef struct efv_ranked {
    float score;
    bool positive;
    uint8_t part; /* for the caller's use */
    double weight;
} efv_ranked;

/* By falling score, with NaN last. */
void efv_sort_ranking(efv_ranked *ranking, size_t count);

/* VOC 2007's 11-point average precision of a sorted ranking; NaN with no positive weight. `curve`,
 * unless NULL, receives the interpolated precision at recalls 0, 0.01, ..., 1. */
double efv_average_precision(const efv_ranked *ranking, size_t count, double *curve);

/* What a head maximises when it chooses: accuracy or, for multi-label data, the mean AP over the
 * classes that have one. Each input counts by its weight. */
efv_status efv_validation_metric(efv_context *context, const efv_labels *labels,
                                 const float *scores, double *metric);
