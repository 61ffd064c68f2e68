/* The spot head classifies images by what shows in a small part of them. Linear detectors score
 * each place for each class, and a classifier, the judge, reads the peak of each detector. */
#pragma once

#include "head/places/standard.h"

typedef struct efv_spots {
    efv_head head;
    efv_standard standard;
    float *detectors;  /* for each class, a weight for each entry of a place, and then a bias */
    float *peak_units; /* the means of the peaks, and then their scales */
    efv_head *judge;
} efv_spots;

static inline size_t efv_detector_length(const efv_spots *spots) {
    return spots->standard.shape.depth + 1;
}

/* Scores a standardised field, as places x classes; NaN where a place does not count. */
efv_status efv_detect(efv_context *context, const efv_spots *spots, const float *detectors,
                      const float *field, float *places);

/* The peak of each class, not yet in its unit: the mean of its few highest scores. */
efv_status efv_find_peaks(efv_context *context, const efv_spots *spots, const float *places,
                          float *peaks);

/* Collective. Fills the detectors of a head whose standard and background are known, and gives each
 * input's peaks under detectors that have not learned from it. */
efv_status efv_learn_detectors(efv_context *context, const efv_head_data *data, efv_spots *spots,
                               float *peaks);
