#include "job/learn/train.h"

#include "base/team.h"
#include "io/dataset/inspection.h"
#include "job/learn/groups.h"
#include "job/learn/restart.h"
#include "job/learn/sizing.h"
#include "job/learn/spots.h"
#include "job/learn/vocabulary.h"
#include "job/run.h"
#include "job/search/reduce.h"
#include "job/team/same.h"
#include "job/vectors.h"

void efv_training_clear(efv_training *training) { efv_corpus_clear(&training->corpus); }

static efv_status new_model(efv_context *context, const efv_training *training, efv_model **model) {
    if (training->vocabulary)
        return efv_model_copy_vocabulary(context, training->vocabulary, &training->recipe, model);
    return efv_model_new(context, &training->recipe, model);
}

efv_status efv_training_blank(efv_context *context, const efv_training *training,
                              efv_model **model) {
    EFV_TRY(new_model(context, training, model));
    return efv_model_list_arrays(context, *model); /* so that ranks compare their vocabularies */
}

static efv_status check_classes(efv_context *context, const efv_labels *labels) {
    if (labels->class_count >= (labels->multilabel ? 1 : 2))
        return EFV_OK;
    return EFV_FAIL(context, EFV_ERROR_INPUT, "a classifier needs two classes or more, but %s%s",
                    labels->class_count ? "the only one is " : "there is none",
                    labels->class_count ? labels->class_names[0] : "");
}

/* Skipping unreadable inputs must not quietly empty a class. */
static efv_status check_no_class_lost(efv_context *context, const efv_training *training) {
    EFV_SCOPE(context);
    const efv_labels *labels = &training->labels;
    bool *present;
    EFV_SCRATCH_ZEROED(context, present, labels->class_count);
    for (size_t i = 0; i < training->corpus.count; i++) {
        const size_t *start = &labels->starts[training->corpus.members[i]];
        for (size_t item = start[0]; item < start[1]; item++)
            present[labels->items[item].class_index] = true;
    }
    for (size_t i = 0; i < labels->class_count; i++)
        if (!present[i])
            return EFV_FAIL(context, EFV_ERROR_INPUT, "class '%s' has no readable input",
                            labels->class_names[i]);
    return EFV_OK;
}

efv_status efv_training_prepare(efv_context *context, const efv_settings *settings,
                                const efv_model *vocabulary, const efv_dataset *dataset,
                                efv_training *training) {
    training->vocabulary = vocabulary;
    training->dataset = dataset;
    training->corpus = (efv_corpus){.inputs = efv_dataset_inputs(dataset),
                                    .input_count = efv_dataset_count(dataset)};
    EFV_TRY(efv_choose_recipe(context, settings, training));
    const bool anomaly = training->recipe.head.anomaly;
    EFV_TRY(anomaly ? efv_anomaly_labels(context, dataset, true, &training->labels)
                    : efv_dataset_labels(context, dataset, &training->labels));
    EFV_TRY(check_classes(context, &training->labels));
    EFV_TRY(efv_consider_spots(context, settings, training));
    training->seeks_duplicates = !training->labels.groups && !dataset->ungrouped;
    EFV_TRY(efv_check_same(context, training->seeks_duplicates, "groups"));
    EFV_OWNED(efv_model) blank = NULL;
    EFV_TRY(efv_training_blank(context, training, &blank));
    EFV_TRY(efv_survey(context, blank, &training->corpus));
    return anomaly ? EFV_OK : check_no_class_lost(context, training);
}

static bool same_patches(const efv_sampling *a, const efv_sampling *b) {
    return a->min_pixels == b->min_pixels && a->max_pixels == b->max_pixels &&
           a->max_zoom == b->max_zoom && fmax(a->scale, 0) == fmax(b->scale, 0) &&
           a->levels == b->levels && a->level_factor == b->level_factor && a->step == b->step &&
           a->mirror == b->mirror && a->thin == b->thin;
}

static efv_status adopt_vocabulary(efv_context *context, const efv_training *training,
                                   efv_model *model) {
    for (size_t i = 0; i < model->recipe.channel_count; i++)
        if (model->channels[i].theta == 0 ||
            model->feeds[i].turned != training->vocabulary->feeds[i].turned ||
            !same_patches(&model->recipe.channels[i].sampling,
                          &training->vocabulary->recipe.channels[i].sampling))
            efv_learn_sizes(&training->corpus, model, i);
    return efv_model_complete(context, model);
}

typedef struct saving {
    efv_checkpoint *checkpoint;
    efv_model *model;
} saving;

static efv_status save_if_due(efv_context *context, size_t member, const void *no_result,
                              void *argument) {
    (void)no_result;
    const efv_encoding_job *job = argument;
    const saving *s = job->user;
    if (!efv_checkpoint_is_due(s->checkpoint))
        return EFV_OK;
    return efv_checkpoint_save_vectors(context, s->checkpoint, s->model, job->store,
                                       efv_team_place(context, member) + 1);
}

static efv_status encode_members(efv_context *context, const efv_corpus *corpus,
                                 efv_checkpoint *checkpoint, efv_model *model, efv_store **store) {
    EFV_TRY(efv_store_new(context, model->dimension, efv_team_share(context, corpus->count),
                          efv_memory_share(context, model), store));
    EFV_TRY(efv_checkpoint_restore_vectors(context, checkpoint, model, *store));
    efv_encoding_job job = {model, corpus->inputs, corpus->members, .store = *store,
                            .user = &(saving){checkpoint, model}};
    const efv_map map = {
        .count = corpus->count, .resumed = checkpoint->saved_vectors, .consume = save_if_due};
    EFV_TRY(efv_map_vectors(context, &job, map));
    efv_scratch_trim(context);
    return EFV_OK;
}

/* Any groups that it finds are given to the training, in scratch memory of the caller's scope. */
static efv_status learn_head(efv_context *context, efv_training *training,
                             efv_checkpoint *checkpoint, efv_model *model) {
    const efv_corpus *corpus = &training->corpus;
    const size_t memory = efv_memory_share(context, model);
    EFV_TRY(efv_learn_image_size(context, corpus, &model->image_size));
    EFV_OWNED(efv_store) encoded = NULL;
    if (!training->vectors)
        EFV_TRY(encode_members(context, corpus, checkpoint, model, &encoded));
    const efv_store *store = training->vectors ?: encoded;
    EFV_TRY(efv_whiten_by_store(context, training->vocabulary, store, corpus->count, model));

    if (training->seeks_duplicates)
        EFV_TRY(efv_group_duplicates(context, corpus, model, store, &training->labels));
    training->seeks_duplicates = false;

    EFV_SCOPE(context);
    efv_labels labels;
    EFV_TRY(efv_labels_select(context, &training->labels, corpus->members, corpus->count, &labels));
    efv_head_data data = {
        store, &labels, memory, model->recipe.seed, &model->parts, .field = &model->field};
    EFV_TRY(efv_read_regions(context, training, &model->field, &data.regions));
    EFV_TRY(efv_head_learn(context, &model->recipe.head, &data, &model->head));
    efv_scratch_trim(context);
    return efv_model_complete(context, model);
}

static efv_status learn_vocabulary(efv_context *context, const efv_training *training, bool fold,
                                   efv_checkpoint *checkpoint, efv_model **model) {
    EFV_TRY(new_model(context, training, model));
    efv_model_use_cache(*model, training->corpus.cache);
    if (!fold)
        EFV_TRY(efv_checkpoint_begin(context, &training->corpus, *model, checkpoint));
    return training->vocabulary
               ? adopt_vocabulary(context, training, *model)
               : efv_learn_vocabulary(context, &training->corpus, checkpoint, *model);
}

efv_status efv_training_encode(efv_context *context, const efv_training *training,
                               efv_model **model, efv_store **vectors) {
    EFV_CHECKPOINT checkpoint = {0};
    EFV_TRY(learn_vocabulary(context, training, true, &checkpoint, model));
    return encode_members(context, &training->corpus, &checkpoint, *model, vectors);
}

/* Learns spots too, and lets them replace the model if they validate clearly better. */
static efv_status try_spots(efv_context *context, efv_training *training, efv_model **model) {
    EFV_OWNED(efv_model) spots = NULL;
    EFV_CHECKPOINT none = {0};
    bool better;
    EFV_TRY(efv_model_new(context, &training->spot_recipe, &spots));
    spots->radiometry = (*model)->radiometry;
    efv_model_use_cache(spots, training->corpus.cache);
    EFV_TRY(efv_model_complete(context, spots));
    EFV_TRY(learn_head(context, training, &none, spots));
    EFV_TRY(efv_spots_are_better(context, training, spots->head, (*model)->head, &better));
    if (!better)
        return EFV_OK;
    efv_notice(context,
               "classifying by spots, which score %.1f%% in validation against %.1f%% for whole "
               "images; set spots to false to keep those",
               100 * spots->head->validated, 100 * (*model)->head->validated);
    efv_model_free(*model);
    *model = EFV_TAKE(spots);
    return EFV_OK;
}

/* The members are then in scratch memory of the caller's scope. */
static efv_status keep_good(efv_context *context, efv_training *training) {
    const efv_corpus all = training->corpus;
    efv_corpus *good = &training->corpus;
    EFV_SCRATCH(context, good->members, all.count);
    good->count = 0;
    for (size_t i = 0; i < all.count; i++)
        if (efv_target(&training->labels, all.members[i], EFV_GOOD) > 0 &&
            efv_input_weight(&training->labels, all.members[i]) > 0)
            good->members[good->count++] = all.members[i];
    return good->count ? EFV_OK
                       : EFV_FAIL(context, EFV_ERROR_INPUT, "there is no good image to learn from");
}

efv_status efv_training_run(efv_context *context, const efv_training *given, bool fold,
                            efv_model **model) {
    EFV_SCOPE(context);
    EFV_CHECKPOINT checkpoint = {0};
    efv_training training = *given;
    if (training.recipe.head.anomaly)
        EFV_TRY(keep_good(context, &training));
    EFV_TRY(learn_vocabulary(context, &training, fold, &checkpoint, model));
    if (!fold && !training.tries_spots)
        efv_output_cache_close(training.corpus.cache);
    EFV_TRY(learn_head(context, &training, &checkpoint, *model));
    if (efv_spots_are_worth_trying(&training, (*model)->head))
        EFV_TRY(try_spots(context, &training, model));
    if (fold)
        return EFV_OK;
    efv_model_use_cache(*model, NULL);
    return efv_checkpoint_end(context, &checkpoint, *model);
}

static efv_status train(efv_context *context, const efv_settings *settings,
                        const efv_model *vocabulary, const efv_dataset *dataset,
                        efv_model **model) {
    EFV_SCOPE(context);
    EFV_TRAINING training = {0};
    efv_model_free(EFV_TAKE(*model)); /* that of an earlier attempt */
    EFV_TRY(efv_training_prepare(context, settings, vocabulary, dataset, &training));
    return efv_training_run(context, &training, false, model);
}

efv_status efv_train(efv_context *context, const efv_settings *settings,
                     const efv_model *vocabulary, const efv_dataset *dataset, efv_model **model) {
    EFV_OWNED(efv_model) made = NULL;
    EFV_TRY(EFV_RUN_RESTARTING(context, efv_dataset_inputs(dataset), efv_dataset_count(dataset),
                               train(context, settings, vocabulary, dataset, &made)));
    *model = EFV_TAKE(made);
    return EFV_OK;
}
