#include "job/search/learn.h"

#include "base/map.h"
#include "base/random.h"
#include "base/team.h"
#include "job/learn/checkpoint.h"
#include "job/search/reduce.h"
#include "vectors/search/whitening_fit.h"

/* With 10 bits an entry and 16 bytes of keys, an item of an index then takes 256 bytes. */
enum { USUAL_ENTRIES = 192 };

void efv_short_model_clear(efv_short_model *learned) {
    efv_model_free(learned->model);
    free(learned->members);
    efv_store_free(learned->vectors);
}

static efv_status survey(efv_context *context, const efv_training *training, efv_corpus *corpus) {
    EFV_OWNED(efv_model) blank = NULL;
    EFV_TRY(efv_training_blank(context, training, &blank));
    const efv_status status = efv_survey(context, blank, corpus);
    if (!efv_is_input_failure(status) || corpus->count || !corpus->recover)
        return status;
    /* All were passed over, so let the first say why. */
    EFV_CORPUS first = {.inputs = corpus->inputs, .input_count = 1};
    EFV_TRY_IN(context, efv_survey(context, blank, &first), "there are no readable inputs");
    return status;
}

efv_status efv_learn_short_model(efv_context *context, efv_training training,
                                 efv_short_model *learned) {
    EFV_SCOPE(context);
    const size_t count = training.corpus.input_count, seed = training.recipe.seed;
    const size_t drawn = learned->drawn = EFV_MIN(count, (size_t)EFV_WHITENING_SAMPLE);
    if (!drawn)
        return EFV_FAIL(context, EFV_ERROR_INPUT, "there are no inputs");
    efv_input *sample;
    EFV_SCRATCH(context, sample, drawn);
    for (size_t i = 0; i < drawn; i++)
        sample[i] = training.corpus.inputs[efv_stratified(seed, i, drawn, count)];
    EFV_CORPUS corpus = {
        .inputs = sample, .input_count = drawn, .recover = training.corpus.recover};
    EFV_TRY(survey(context, &training, &corpus));
    training.corpus = corpus;
    EFV_TRY(efv_training_encode(context, &training, &learned->model, &learned->vectors));
    efv_model *model = learned->model;
    efv_model_use_cache(model, NULL);
    efv_output_cache_free(EFV_TAKE(corpus.cache));

    learned->count = corpus.count;
    learned->members = EFV_TAKE(corpus.members);
    for (size_t i = 0; i < learned->count; i++)
        learned->members[i] = efv_stratified(seed, learned->members[i], drawn, count);
    if (model->recipe.reduce == EFV_AUTO)
        model->recipe.reduce = EFV_MIN(model->dimension, (size_t)USUAL_ENTRIES);
    return efv_whiten_by_store(context, NULL, learned->vectors, learned->count, model);
}

static efv_status reduce(efv_context *context, const efv_settings *settings, efv_training *training,
                         efv_short_model *learned) {
    EFV_TRY(efv_corpus_recipe(context, &training->corpus, settings, training->vocabulary,
                              &training->recipe));
    if (training->recipe.reduce == EFV_AUTO)
        return EFV_FAIL(context, EFV_ERROR_USAGE,
                        "a given vocabulary has nothing more to learn without 'reduce'");
    EFV_TRY(efv_learn_short_model(context, *training, learned));
    return efv_checkpoint_end(
        context, &(efv_checkpoint){efv_job_options_of(context), .enabled = false}, learned->model);
}

efv_status efv_reduce(efv_context *context, const efv_settings *settings,
                      const efv_model *vocabulary, const efv_input *inputs, size_t count,
                      efv_model **model) {
    EFV_CLEANUP(efv_short_model_clear) efv_short_model learned = {0};
    efv_training training = {.vocabulary = vocabulary,
                             .corpus = {.inputs = inputs, .input_count = count}};
    EFV_TRY(efv_team_finish(context, reduce(context, settings, &training, &learned)));
    *model = EFV_TAKE(learned.model);
    return EFV_OK;
}
