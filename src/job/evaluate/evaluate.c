/* Measuring a classifier on held-out data. */
#include <string.h>

#include "base/team.h"
#include "io/dataset/dataset.h"
#include "io/file/text.h"
#include "job/evaluate/scores.h"
#include "job/evaluate/summary.h"
#include "job/run.h"

/* Renumbers a data set's classes as the model's. */
static efv_status adopt_classes(efv_context *context, const efv_model *model, efv_labels *labels) {
    uint32_t *renumbered;
    efv_label *items;
    EFV_SCRATCH(context, renumbered, labels->class_count);
    EFV_SCRATCH(context, items, labels->starts[labels->count]);
    const char **names; /* an older model may spell them in another Unicode form */
    EFV_SCRATCH(context, names, model->head->class_count);
    for (size_t i = 0; i < model->head->class_count; i++)
        EFV_TRY(efv_normalize_name(context, model->head->class_names[i], &names[i]));
    /* Both lists are normally sorted, so each search goes on from where the last one ended. */
    for (size_t i = 0, place = 0; i < labels->class_count; i++) {
        for (size_t tried = 1; strcmp(names[place], labels->class_names[i]) != 0; tried++) {
            if (tried == model->head->class_count)
                return EFV_FAIL(context, EFV_ERROR_INPUT,
                                "the data has a class '%s' that the model was not trained on",
                                labels->class_names[i]);
            place = (place + 1) % model->head->class_count;
        }
        renumbered[i] = (uint32_t)place;
    }
    for (size_t i = 0; i < labels->starts[labels->count]; i++)
        items[i] = (efv_label){renumbered[labels->items[i].class_index], labels->items[i].ignored};
    labels->items = items;
    labels->class_count = model->head->class_count;
    labels->class_names = (const char *const *)model->head->class_names;
    labels->multilabel |= model->head->multilabel;
    return EFV_OK;
}

static efv_status evaluate(efv_context *context, const efv_model *model, const efv_dataset *dataset,
                           efv_evaluation **evaluation) {
    EFV_SCOPE(context);
    efv_labels all, labels;
    EFV_TRY(efv_need_head(context, model));
    EFV_TRY(efv_dataset_labels(context, dataset, &all));
    EFV_TRY(adopt_classes(context, model, &all));
    const efv_input *inputs = efv_dataset_inputs(dataset);
    efv_scores scores;
    EFV_TRY(efv_check_same_inputs(context, inputs, all.count));
    EFV_TRY(efv_score_all(context, model, inputs, NULL, all.count, &scores));
    EFV_TRY(efv_labels_select(context, &all, scores.inputs, scores.count, &labels));
    return efv_summarise(context, &labels, scores.values, inputs, scores.inputs, NULL, 0,
                         evaluation);
}

efv_status efv_measure(efv_context *context, const efv_model *model, const efv_dataset *dataset,
                       efv_evaluation **evaluation) {
    EFV_OWNED(efv_evaluation) made = NULL;
    EFV_TRY(efv_team_finish(context, evaluate(context, model, dataset, &made)));
    *evaluation = EFV_TAKE(made);
    return EFV_OK;
}
