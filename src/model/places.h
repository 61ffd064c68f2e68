/* Models that score each place of an image. Their vectors are fields (head/places/field.h). */
#pragma once

#include "model/model.h"

static inline bool efv_model_scores_places(const efv_model *model) {
    return model->head && model->head->place_depth;
}

/* On a grid that covers the image evenly; NaN where a place does not count. An anomaly model has a
 * depth of 1, and a place above 1 is anomalous. A spot model has a score for each class, above 0
 * where that shows; the score of the head's background class is minus the highest other. */
typedef struct efv_place_scores {
    size_t rows, columns, depth;
    float *scores;
    float *image_scores; /* as from efv_score */
} efv_place_scores;

/* Both use scratch memory of the caller's scope. The source's image may have any size. */
efv_status efv_score_places(efv_context *context, const efv_model *model, const efv_source *source,
                            efv_place_scores *places);
efv_status efv_score_field(efv_context *context, const efv_model *model, const float *field,
                           efv_place_scores *places);
