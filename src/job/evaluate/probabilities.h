/* How well probabilities serve: their reliability, and the errors at each threshold. */
#pragma once

#include "io/dataset/labels.h"
#include "job/evaluate/evaluation.h"

typedef struct efv_probability_tally {
    const efv_labels *labels;
    size_t usual_class; /* SIZE_MAX if there is none */
    efv_reliability_bin sums[EFV_RELIABILITY_BINS];
    /* Cases by whether they should raise an alarm, and by how many thresholds they reach. */
    size_t cases[2][EFV_THRESHOLDS + 1];
} efv_probability_tally;

efv_status efv_probability_tally_begin(efv_context *context, const efv_labels *labels,
                                       efv_probability_tally *tally);
void efv_probability_tally_add(efv_probability_tally *tally, const efv_response *response);

/* Sets the evaluation's `probabilities`, unless no input had any. */
efv_status efv_probability_tally_finish(efv_context *context, const efv_probability_tally *tally,
                                        efv_evaluation *evaluation);
