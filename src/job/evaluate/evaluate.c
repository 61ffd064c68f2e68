/* Measuring a classifier on held-out data. */
#include "base/team.h"
#include "io/dataset/inspection.h"
#include "job/evaluate/summary.h"
#include "job/team/same.h"
#include "model/places.h"

/* Renumbers a data set's classes as the model's. */
static efv_status adopt_classes(efv_context *context, const efv_model *model, efv_labels *labels) {
    size_t *places;
    efv_label *items;
    EFV_SCRATCH(context, places, labels->class_count);
    EFV_SCRATCH(context, items, labels->starts[labels->count]);
    EFV_TRY(
        efv_model_find_classes(context, model, labels->class_names, labels->class_count, places));
    for (size_t i = 0; i < labels->class_count; i++)
        if (places[i] == SIZE_MAX)
            return EFV_FAIL(context, EFV_ERROR_INPUT,
                            "the data has a class '%s' that the model was not trained on",
                            labels->class_names[i]);
    for (size_t i = 0; i < labels->starts[labels->count]; i++)
        items[i] =
            (efv_label){(uint32_t)places[labels->items[i].class_index], labels->items[i].ignored};
    labels->items = items;
    labels->class_count = model->head->class_count;
    labels->class_names = (const char *const *)model->head->class_names;
    labels->multilabel |= model->head->multilabel;
    return EFV_OK;
}

static efv_status evaluate(efv_context *context, const efv_model *model, const efv_dataset *dataset,
                           efv_evaluation **evaluation) {
    EFV_SCOPE(context);
    efv_labels labels;
    EFV_TRY(efv_need_head(context, model));
    if (dataset->region_count && !efv_model_scores_places(model))
        return EFV_FAIL(
            context, EFV_ERROR_USAGE,
            "regions measure a model that says where: one trained with anomaly, spots or regions");
    EFV_TRY(efv_model_is_anomaly(model) ? efv_anomaly_labels(context, dataset, false, &labels)
                                        : efv_dataset_labels(context, dataset, &labels));
    EFV_TRY(adopt_classes(context, model, &labels));
    const efv_input *inputs = efv_dataset_inputs(dataset);
    EFV_TRY(efv_check_same_inputs(context, inputs, labels.count));
    EFV_TRY(efv_check_same_model(context, model));
    EFV_TALLY tally = {0};
    EFV_TRY(efv_tally_begin(context, &labels, dataset, 0, &tally));
    EFV_TRY(efv_tally_inputs(context, &tally, model, 0, NULL, labels.count));
    return efv_summarise(context, &tally, evaluation);
}

efv_status efv_measure(efv_context *context, const efv_model *model, const efv_dataset *dataset,
                       efv_evaluation **evaluation) {
    EFV_OWNED(efv_evaluation) made = NULL;
    EFV_TRY(efv_team_finish(context, evaluate(context, model, dataset, &made)));
    *evaluation = EFV_TAKE(made);
    return EFV_OK;
}
