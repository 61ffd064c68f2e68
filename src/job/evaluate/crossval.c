/* Measuring a recipe by cross-validation. Each fold learns from its training inputs alone. */
#include <stdio.h>

#include "base/map.h"
#include "head/folds.h"
#include "head/heads.h"
#include "job/evaluate/summary.h"
#include "job/learn/groups.h"
#include "job/learn/restart.h"
#include "job/learn/train.h"
#include "job/run.h"
#include "job/team/same.h"
#include "vectors/select.h"

enum { DEFAULT_FOLDS = 5, MOST_FOLDS_UNASKED = 20 };

typedef struct validation {
    efv_training training;
    efv_store *vectors; /* of all members, where a given vocabulary makes them serve every fold */
    uint32_t *folds;    /* of each member */
    size_t fold_count;
    efv_tally tally;
} validation;

static void release(validation *v) {
    efv_tally_clear(&v->tally);
    efv_store_free(v->vectors);
    efv_training_clear(&v->training);
}

/* Near-duplicates must be known before there are folds, so they are found with a vocabulary of all
 * the inputs. Unless it was given, no fold uses that. */
static efv_status encode_all(efv_context *context, validation *v) {
    efv_training *training = &v->training;
    EFV_OWNED(efv_model) model = NULL;
    EFV_OWNED(efv_store) vectors = NULL;
    EFV_TRY(efv_training_encode(context, training, &model, &vectors));
    if (training->seeks_duplicates)
        EFV_TRY(
            efv_group_duplicates(context, &training->corpus, model, vectors, &training->labels));
    if (training->vocabulary && !model->field.length)
        v->vectors = EFV_TAKE(vectors);
    return EFV_OK;
}

static efv_status count_folds(efv_context *context, const efv_labels *labels, size_t *folds) {
    size_t parts = labels->count;
    if (labels->groups)
        EFV_TRY(efv_count_groups(context, labels, &parts));
    const bool given = labels->groups && labels->group_names;
    if (!*folds)
        *folds = given && parts <= MOST_FOLDS_UNASKED ? parts : EFV_MIN(parts, DEFAULT_FOLDS);
    if (!given && parts < *folds && *folds <= labels->count) {
        efv_notice(context, "making %zu folds, not %zu, so that near-duplicates stay together",
                   parts, *folds);
        *folds = parts;
    }
    if (*folds < 2 || *folds > parts)
        return EFV_FAIL(
            context, parts < 2 ? EFV_ERROR_INPUT : EFV_ERROR_USAGE,
            "cannot make %zu folds from %zu %s: there must be at least 2, and none empty", *folds,
            parts, given ? "groups" : "inputs");
    return EFV_OK;
}

static efv_status split(efv_context *context, validation *v) {
    EFV_SCOPE(context);
    const efv_corpus *corpus = &v->training.corpus;
    efv_labels labels;
    EFV_TRY(
        efv_labels_select(context, &v->training.labels, corpus->members, corpus->count, &labels));
    EFV_TRY(count_folds(context, &labels, &v->fold_count));
    return efv_make_folds(context, &labels, v->fold_count, v->training.recipe.seed, v->folds);
}

typedef struct scoring {
    validation *v;
    const efv_model *model;
    size_t fold;
} scoring;

static efv_status score_stored(efv_context *worker, size_t member, void *scores, void *argument) {
    const scoring *job = argument;
    const efv_head *head = job->model->head;
    if (job->v->folds[member] != job->fold)
        return EFV_OK;
    const size_t row = efv_team_place(worker, member);
    float *vector;
    efv_profile profile;
    EFV_SCRATCH(worker, vector, head->dimension);
    EFV_TRY(efv_store_get(worker, job->v->vectors, row, vector));
    EFV_TRY(efv_store_get_profile(worker, job->v->vectors, row, &profile));
    head->kind->apply(head, job->model->isa, 1, &(const float *){vector}, &(float *){scores});
    return efv_head_familiarity(worker, head, job->model->isa, vector, scores,
                                efv_bounds_judge(&head->bounds, &profile),
                                (float *)scores + head->class_count);
}

static efv_status tally_stored(efv_context *context, size_t member, const void *scores,
                               void *argument) {
    const scoring *job = argument;
    validation *v = job->v;
    if (v->folds[member] != job->fold)
        return EFV_OK;
    return efv_tally_add(context, &v->tally, job->model, job->fold,
                         v->training.corpus.members[member], scores);
}

static efv_status run_fold(efv_context *context, validation *v, size_t fold) {
    EFV_SCOPE(context);
    const efv_corpus *corpus = &v->training.corpus;
    efv_training training = v->training;
    size_t *testing, held_out = 0;
    bool *kept;
    EFV_SCRATCH(context, training.corpus.members, corpus->count);
    EFV_SCRATCH(context, testing, corpus->count);
    EFV_SCRATCH(context, kept, corpus->count);
    training.corpus.count = 0;
    training.seeks_duplicates = false;
    for (size_t i = 0; i < corpus->count; i++) {
        kept[i] = v->folds[i] != fold;
        *(kept[i] ? &training.corpus.members[training.corpus.count++] : &testing[held_out++]) =
            corpus->members[i];
    }

    EFV_OWNED(efv_store) vectors = NULL;
    EFV_OWNED(efv_model) model = NULL;
    if (v->vectors)
        EFV_TRY(efv_store_select(context, v->vectors, corpus->count, kept,
                                 efv_memory_share(context, training.vocabulary), &vectors));
    training.vectors = vectors;
    EFV_TRY(efv_training_run(context, &training, true, &model));
    if (!v->vectors)
        return efv_tally_inputs(context, &v->tally, model, fold, testing, held_out);
    return efv_map_run(context,
                       &(efv_map){.count = corpus->count,
                                  .worker_bytes = model->dimension * sizeof(double),
                                  .result_size = (model->head->class_count + 1) * sizeof(float),
                                  .produce = score_stored,
                                  .consume = tally_stored,
                                  .job = &(scoring){v, model, fold}});
}

static efv_status crossval(efv_context *context, const efv_settings *settings,
                           const efv_model *vocabulary, const efv_dataset *dataset, size_t folds,
                           efv_evaluation **evaluation) {
    EFV_SCOPE(context);
    EFV_CLEANUP(release) validation v = {.fold_count = folds};
    const efv_training *training = &v.training;
    EFV_TRY(efv_training_prepare(context, settings, vocabulary, dataset, &v.training));
    EFV_TRY(efv_check_same(context, folds, "numbers of folds"));
    EFV_SCRATCH(context, v.folds, training->corpus.count);
    EFV_TRY(split(context, &v)); /* so that a wrong number of folds is refused before long work */
    if (vocabulary || training->seeks_duplicates)
        EFV_TRY(encode_all(context, &v));
    if (training->seeks_duplicates && training->labels.groups)
        EFV_TRY(split(context, &v));

    EFV_TRY(efv_tally_begin(context, &training->labels, dataset, v.fold_count, &v.tally));
    v.tally.evaluation->sought_duplicates = training->seeks_duplicates;
    for (size_t fold = 0; fold < v.fold_count; fold++) {
        char phase[64];
        snprintf(phase, sizeof phase, "fold %zu of %zu", fold + 1, v.fold_count);
        context->phase = phase;
        const efv_status status = run_fold(context, &v, fold);
        context->phase = NULL;
        EFV_TRY(status);
    }
    return efv_summarise(context, &v.tally, evaluation);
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
