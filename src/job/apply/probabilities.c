/* A model's scores as probabilities. */
#include "model/model.h"

bool efv_model_is_calibrated(const efv_model *model) {
    return model->head && model->head->calibration.slope > 0;
}

efv_status efv_probabilities(efv_context *context, const efv_model *model, const float *scores,
                             size_t count, float *probabilities) {
    EFV_TRY(efv_need_head(context, model));
    if (efv_model_is_anomaly(model))
        return EFV_FAIL(
            context, EFV_ERROR_INPUT,
            "an anomaly model has seen no faults, so it gives scores but no probabilities");
    if (!efv_model_is_calibrated(model))
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "the model has no calibration, so it gives no probabilities; train it "
                        "again with this version of efv, on two or more inputs of a class that are "
                        "not copies or in one group");
    const efv_head *head = model->head;
    const size_t classes = head->class_count;
    for (size_t i = 0; i < count; i++)
        efv_calibration_apply(head->calibration, head->multilabel, classes, scores + i * classes,
                              probabilities + i * classes);
    return EFV_OK;
}
