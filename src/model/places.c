#include "model/places.h"

#include "model/encode.h"

efv_status efv_score_field(efv_context *context, const efv_model *model, const float *field,
                           efv_place_scores *places) {
    const efv_head *head = model->head;
    *places =
        (efv_place_scores){model->field.rows, model->field.columns, .depth = head->place_depth};
    EFV_SCRATCH(context, places->scores, efv_place_count(&model->field) * places->depth);
    EFV_SCRATCH(context, places->image_scores, head->class_count);
    return head->kind->apply_to_field(context, head, model->isa, field, places->image_scores,
                                      places->scores);
}

efv_status efv_score_places(efv_context *context, const efv_model *model, const efv_source *source,
                            efv_place_scores *places) {
    double *statistics;
    float *field;
    EFV_SCRATCH(context, field, model->dimension);
    EFV_TRY(efv_gather_statistics(context, model, source, &statistics));
    EFV_TRY(efv_finish_whole(context, model, statistics, field));
    return efv_score_field(context, model, field, places);
}

bool efv_model_is_anomaly(const efv_model *model) {
    return model->head && model->recipe.head.anomaly;
}
