#include "job/evaluate/tally.h"

#include "head/metrics.h"
#include "io/dataset/inspection.h"
#include "job/run.h"
#include "job/vectors.h"

enum { LARGEST_CONFUSION = 1000 };

void efv_evaluation_free(efv_evaluation *evaluation) {
    if (evaluation)
        efv_pool_clear(efv_evaluation_pool(evaluation));
    free(evaluation);
}

void efv_tally_clear(efv_tally *tally) {
    efv_evaluation_free(tally->evaluation);
    efv_score_table_close(&tally->table);
}

efv_status efv_tally_begin(efv_context *context, const efv_labels *labels,
                           const efv_dataset *dataset, size_t fold_count, efv_tally *tally) {
    const size_t classes = labels->class_count;
    *tally = (efv_tally){labels, .fold_count = fold_count};
    EFV_ASSIGN(tally->evaluation, efv_allocate(context, sizeof(efv_owned_evaluation), true));
    EFV_SCRATCH(context, tally->outcomes, labels->count);
    EFV_SCRATCH_ZEROED(context, tally->classes, classes);
    EFV_SCRATCH_ZEROED(context, tally->folds, EFV_MAX(fold_count, 1));
    if (labels->multilabel)
        EFV_TRY(efv_score_table_open(context, labels->count, classes, &tally->table));
    else if (classes <= LARGEST_CONFUSION)
        EFV_SCRATCH_ZEROED(context, tally->confusion, classes * classes);
    EFV_TRY(efv_probability_tally_begin(context, labels, &tally->probabilities));
    EFV_TRY(efv_auroc_begin(context, dataset, &tally->auroc));
    return efv_answer_log_begin(context, labels, dataset->inputs, fold_count > 0, tally->evaluation,
                                &tally->answers);
}

/* Takes the fold's C, and the first fold's recipe. */
static efv_status note_model(efv_context *context, efv_tally *tally, const efv_model *model,
                             size_t fold) {
    EFV_FREED char *text = NULL;
    EFV_TRY(efv_model_describe(context, model, &text));
    EFV_JSON description = json_loads(text, 0, NULL);
    EFV_FREED char *recipe = NULL;
    EFV_TRY(
        efv_json_to_text(context, json_incref(json_object_get(description, "recipe")), &recipe));
    if (fold == 0)
        EFV_KEEP_TEXT(context, tally->evaluation, tally->evaluation->recipe, recipe);
    const json_t *c = json_object_get(description, "c");
    tally->folds[fold].c = json_is_number(c) ? json_number_value(c) : NAN;
    return EFV_OK;
}

/* The response is in scratch memory of the caller's scope. */
static efv_status judge(efv_context *context, const efv_model *model, size_t input,
                        const float *scores, efv_response *response) {
    const efv_head *head = model->head;
    const size_t classes = head->class_count;
    const bool rejected = scores[classes] < efv_model_reject_rate(model);
    const size_t answered = rejected ? 0 : head->kind->decide(head, scores);
    *response = (efv_response){input, scores, .best = efv_best_class(scores, classes),
                               .rejected = rejected};
    EFV_SCRATCH(context, response->predicted, classes);
    for (size_t k = 0; k < classes; k++)
        response->predicted[k] = answered > 1 ? scores[k] > 0 : answered && k == response->best;
    if (!efv_model_is_calibrated(model))
        return EFV_OK;
    float *probabilities;
    EFV_SCRATCH(context, probabilities, classes);
    response->probabilities = probabilities;
    return efv_probabilities(context, model, scores, 1, probabilities);
}

/* Returns whether the answer was wholly right. */
static bool count_classes(efv_tally *tally, const efv_response *response) {
    const efv_labels *labels = tally->labels;
    bool correct = !response->rejected;
    for (size_t k = 0; k < labels->class_count; k++) {
        const int target = efv_target(labels, response->input, k);
        const bool predicted = response->predicted[k];
        efv_class_counts *counts = &tally->classes[k];
        counts->members += target > 0;
        counts->predicted += predicted && target != 0;
        counts->found += predicted && target > 0;
        correct &= target == 0 || predicted == (target > 0);
        if (tally->confusion && target > 0 && !response->rejected)
            tally->confusion[k * labels->class_count + response->best]++;
    }
    return correct;
}

efv_status efv_tally_add(efv_context *context, efv_tally *tally, const efv_model *model,
                         size_t fold, size_t input, const float *scores) {
    EFV_SCOPE(context);
    if (tally->folds[fold].count++ == 0)
        EFV_TRY(note_model(context, tally, model, fold));
    efv_response response;
    float *shown;
    EFV_TRY(judge(context, model, input, scores, &response));
    const bool correct = count_classes(tally, &response);
    tally->outcomes[tally->count++] = (efv_outcome){input, correct};
    tally->evaluation->rejected_count += response.rejected;
    efv_probability_tally_add(&tally->probabilities, &response);
    if (tally->auroc.pixels)
        EFV_TRY(efv_auroc_add_pixels(context, &tally->auroc, input, &model->field,
                                     efv_evidence_in(model, scores)));
    if (efv_model_is_anomaly(model)) {
        efv_auroc_add_image(&tally->auroc, scores[EFV_ANOMALOUS],
                            efv_target(tally->labels, input, EFV_ANOMALOUS) > 0);
        /* The answer has the anomaly score, whichever its label. */
        EFV_SCRATCH(context, shown, 2);
        shown[EFV_ANOMALOUS] = shown[EFV_GOOD] = scores[EFV_ANOMALOUS];
        response.scores = shown;
    }
    if (tally->labels->multilabel)
        EFV_TRY(efv_score_table_add(context, &tally->table, scores));
    return efv_answer_log_add(context, &tally->answers, &response, fold, correct);
}

typedef struct scoring {
    efv_tally *tally;
    size_t fold;
} scoring;

static efv_status take_scores(efv_context *context, size_t item, const void *scores,
                              void *argument) {
    const efv_encoding_job *job = argument;
    const scoring *s = job->user;
    return efv_tally_add(context, s->tally, job->model, s->fold,
                         job->members ? job->members[item] : item, scores);
}

efv_status efv_tally_inputs(efv_context *context, efv_tally *tally, const efv_model *model,
                            size_t fold, const size_t *listed, size_t count) {
    efv_encoding_job job = {model,
                            tally->answers.inputs,
                            listed,
                            true,
                            .assessing = true,
                            .placing = tally->auroc.pixels,
                            .user = &(scoring){tally, fold}};
    /* Listed inputs have been read before, so none should fail now. */
    const efv_map map = {
        .count = count, .consume = take_scores, .recover = listed ? NULL : efv_skip_or_fail};
    return efv_map_vectors(context, &job, map);
}
