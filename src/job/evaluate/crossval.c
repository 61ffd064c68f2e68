/* Measuring a recipe by cross-validation. Each fold learns from its training inputs alone. */
#include <stdio.h>
#include <string.h>

#include "head/folds.h"
#include "head/metrics.h"
#include "job/evaluate/scores.h"
#include "job/evaluate/summary.h"
#include "job/learn/restart.h"
#include "job/learn/train.h"
#include "job/run.h"

enum { DEFAULT_FOLDS = 5, MOST_FOLDS_UNASKED = 20 };

typedef struct validation {
    const efv_training *training;
    efv_labels labels; /* of the corpus's members, as are the next two */
    uint32_t *folds;
    float *scores;
    size_t fold_count;
} validation;

static efv_status split(efv_context *context, validation *v) {
    const efv_labels *labels = &v->labels;
    size_t parts = labels->count;
    if (labels->groups)
        EFV_TRY(efv_count_groups(context, labels, &parts));
    if (!v->fold_count)
        v->fold_count =
            labels->groups && parts <= MOST_FOLDS_UNASKED ? parts : EFV_MIN(parts, DEFAULT_FOLDS);
    if (v->fold_count < 2 || v->fold_count > parts)
        return EFV_FAIL(
            context, parts < 2 ? EFV_ERROR_INPUT : EFV_ERROR_USAGE,
            "cannot make %zu folds from %zu %s: there must be at least 2, and none empty",
            v->fold_count, parts, labels->groups ? "groups" : "inputs");
    EFV_SCRATCH(context, v->folds, labels->count);
    return efv_make_folds(context, labels, v->fold_count, v->training->recipe.seed, v->folds);
}

/* The name of the one group that a fold holds out, or NULL if there are more or none. */
static const char *lone_group(const efv_labels *held_out) {
    bool one_group = held_out->groups;
    for (size_t i = 0; one_group && i < held_out->count; i++)
        one_group = held_out->groups[i] == held_out->groups[0];
    return one_group ? held_out->group_names[held_out->groups[0]] : NULL;
}

static efv_status run_fold(efv_context *context, validation *v, size_t fold,
                           efv_fold_figures *figures) {
    EFV_SCOPE(context);
    const efv_corpus *corpus = &v->training->corpus;
    efv_training training = *v->training;
    size_t *kept, *testing, held_out = 0;
    EFV_SCRATCH(context, kept, corpus->count);
    EFV_SCRATCH(context, testing, corpus->count);
    training.corpus.members = kept;
    training.corpus.count = 0;
    for (size_t i = 0; i < corpus->count; i++)
        *(v->folds[i] == fold ? &testing[held_out++] : &kept[training.corpus.count++]) =
            corpus->members[i];

    EFV_OWNED(efv_model) model = NULL;
    EFV_TRY(efv_training_run(context, &training, true, &model));
    efv_scores scores;
    EFV_TRY(efv_score_all(context, model, corpus->inputs, testing, held_out, &scores));
    const size_t classes = efv_model_class_count(model);
    for (size_t i = 0, row = 0; i < corpus->count; i++)
        if (v->folds[i] == fold)
            memcpy(v->scores + i * classes, scores.values + row++ * classes,
                   classes * sizeof(float));

    efv_labels labels;
    EFV_TRY(efv_labels_select(context, &training.labels, testing, held_out, &labels));
    EFV_JSON head = json_object();
    if (!efv_head_describe(model->head, head))
        return EFV_OUT_OF_MEMORY(context);
    *figures = (efv_fold_figures){lone_group(&labels), held_out,
                                  .c = json_number_value(json_object_get(head, "c"))};
    return efv_headline_metric(context, &labels, scores.values, &figures->metric);
}

static efv_status crossval(efv_context *context, const efv_settings *settings,
                           const efv_model *vocabulary, const efv_dataset *dataset, size_t folds,
                           efv_evaluation **evaluation) {
    EFV_SCOPE(context);
    EFV_TRAINING training = {0};
    validation v = {.training = &training, .fold_count = folds};
    const efv_corpus *corpus = &training.corpus;
    EFV_TRY(efv_training_prepare(context, settings, vocabulary, dataset, &training));
    EFV_TRY(
        efv_labels_select(context, &training.labels, corpus->members, corpus->count, &v.labels));
    EFV_TRY(efv_check_same(context, folds, "numbers of folds"));
    EFV_TRY(split(context, &v));
    EFV_TRY(efv_scores_reserve(context, corpus->count, v.labels.class_count, &v.scores));

    efv_fold_figures *figures;
    EFV_SCRATCH(context, figures, v.fold_count);
    for (size_t fold = 0; fold < v.fold_count; fold++) {
        char phase[64];
        snprintf(phase, sizeof phase, "fold %zu of %zu", fold + 1, v.fold_count);
        context->phase = phase;
        const efv_status status = run_fold(context, &v, fold, &figures[fold]);
        context->phase = NULL;
        EFV_TRY(status);
    }
    const efv_scores scores = {corpus->count, corpus->members, v.scores, v.labels.multilabel};
    return efv_summarise(context, &v.labels, &scores, corpus->inputs, figures, v.fold_count,
                         evaluation);
}

efv_status efv_measure_folds(efv_context *context, const efv_settings *settings,
                             const efv_model *vocabulary, const efv_dataset *dataset, size_t folds,
                             efv_evaluation **evaluation) {
    EFV_OWNED(efv_evaluation) made = NULL;
    EFV_TRY(EFV_RUN_RESTARTING(context, efv_dataset_inputs(dataset), efv_dataset_count(dataset),
                               crossval(context, settings, vocabulary, dataset, folds, &made)));
    *evaluation = EFV_TAKE(made);
    return EFV_OK;
}
