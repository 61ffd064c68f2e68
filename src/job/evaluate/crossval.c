/* Measuring a recipe by cross-validation. Each fold learns from its training inputs alone. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/team.h"
#include "head/folds.h"
#include "head/metrics.h"
#include "job/evaluate/scores.h"
#include "job/evaluate/summary.h"
#include "job/learn/train.h"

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

/* That of its group if it has just one, and otherwise its number. */
static json_t *fold_name(const efv_labels *held_out, size_t fold) {
    bool one_group = held_out->groups;
    for (size_t i = 0; one_group && i < held_out->count; i++)
        one_group = held_out->groups[i] == held_out->groups[0];
    return one_group ? json_string(held_out->group_names[held_out->groups[0]])
                     : json_sprintf("%zu", fold + 1);
}

static efv_status run_fold(efv_context *context, validation *v, size_t fold, double *metric,
                           json_t *results) {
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
    EFV_TRY(efv_training_run(context, &training, false, &model));
    efv_scores scores;
    EFV_TRY(efv_score_all(context, model, corpus->inputs, testing, held_out, &scores));
    const size_t classes = efv_model_class_count(model);
    for (size_t i = 0, row = 0; i < corpus->count; i++)
        if (v->folds[i] == fold)
            memcpy(v->scores + i * classes, scores.values + row++ * classes,
                   classes * sizeof(float));

    efv_labels labels;
    EFV_TRY(efv_labels_select(context, &training.labels, testing, held_out, &labels));
    EFV_TRY(efv_headline_metric(context, &labels, scores.values, metric));
    EFV_JSON head = json_object();
    if (!efv_head_describe(model->head, head))
        return EFV_OUT_OF_MEMORY(context);
    json_t *result = json_pack("{so sI sO so}", "name", fold_name(&labels, fold), "count",
                               (json_int_t)held_out, "c", json_object_get(head, "c"),
                               efv_headline_name(&labels), efv_json_number(*metric));
    return json_array_append_new(results, result) ? EFV_OUT_OF_MEMORY(context) : EFV_OK;
}

static efv_status crossval(efv_context *context, const efv_settings *settings,
                           const efv_model *vocabulary, const efv_dataset *dataset, size_t folds,
                           json_t **summary) {
    EFV_SCOPE(context);
    EFV_TRAINING training = {0};
    validation v = {.training = &training, .fold_count = folds};
    const efv_corpus *corpus = &training.corpus;
    EFV_TRY(efv_training_prepare(context, settings, vocabulary, dataset, &training));
    EFV_TRY(
        efv_labels_select(context, &training.labels, corpus->members, corpus->count, &v.labels));
    EFV_TRY(split(context, &v));
    EFV_TRY(efv_scores_reserve(context, corpus->count, v.labels.class_count, &v.scores));

    EFV_JSON results = json_array();
    double sum = 0, measured = 0;
    for (size_t fold = 0; fold < v.fold_count; fold++) {
        double metric;
        char phase[64];
        snprintf(phase, sizeof phase, "fold %zu of %zu", fold + 1, v.fold_count);
        context->phase = phase;
        const efv_status status = run_fold(context, &v, fold, &metric, results);
        context->phase = NULL;
        EFV_TRY(status);
        sum += isnan(metric) ? 0 : metric;
        measured += !isnan(metric);
    }
    EFV_TRY(efv_summarise(context, &v.labels, v.scores, corpus->inputs, corpus->members, summary));
    if (json_object_set_new(*summary, efv_headline_name(&v.labels),
                            efv_json_number(sum / measured)) ||
        json_object_set(*summary, "folds", results))
        return EFV_OUT_OF_MEMORY(context);
    return EFV_OK;
}

efv_status efv_crossval(efv_context *context, const efv_settings *settings,
                        const efv_model *vocabulary, const efv_dataset *dataset, size_t folds,
                        char **json) {
    EFV_JSON summary = NULL;
    EFV_TRY(efv_team_finish(context,
                            crossval(context, settings, vocabulary, dataset, folds, &summary)));
    return efv_json_to_text(context, EFV_TAKE(summary), json);
}
