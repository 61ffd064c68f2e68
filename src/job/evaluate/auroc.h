/* The area under the ROC curve, of images and of pixels, in memory that does not grow with those.
 */
#pragma once

#include "head/metrics.h"
#include "io/dataset/dataset.h"
#include "job/vectors.h"

typedef struct efv_auroc_tally {
    const efv_dataset *dataset;
    size_t image_count;
    efv_ranked *images;
    double *pixels; /* for each bin of scores, those outside and inside the masks; or NULL */
} efv_auroc_tally;

/* Uses scratch memory of the caller's scope. */
efv_status efv_auroc_begin(efv_context *context, const efv_dataset *dataset,
                           efv_auroc_tally *tally);

void efv_auroc_add_image(efv_auroc_tally *tally, float score, bool anomalous);
efv_status efv_auroc_add_pixels(efv_context *context, efv_auroc_tally *tally, size_t input,
                                const efv_field_shape *shape, const efv_evidence *evidence);

efv_status efv_auroc_finish(efv_context *context, efv_auroc_tally *tally,
                            efv_evaluation *evaluation);
