/* The public calls that learn a vocabulary alone. */
#include "job/learn/restart.h"
#include "job/learn/vocabulary.h"
#include "recipe/settings.h"

static bool is_lone_array(const efv_corpus *corpus, const efv_recipe *recipe) {
    size_t filled = 0;
    for (size_t i = 0; i < corpus->count; i++)
        filled += efv_corpus_rows(corpus, i, 0) > 0;
    return !recipe->images && filled == 1;
}

static efv_status fit(efv_context *context, const efv_settings *settings, efv_corpus inputs,
                      efv_model **model) {
    EFV_CORPUS corpus = inputs;
    efv_recipe recipe;
    EFV_CHECKPOINT checkpoint = {0};
    efv_model_free(EFV_TAKE(*model)); /* that of an earlier attempt */
    EFV_TRY(efv_corpus_recipe(context, &corpus, settings, NULL, &recipe));
    EFV_TRY(efv_model_new(context, &recipe, model));
    EFV_TRY(efv_survey(context, *model, &corpus));
    /* A lone array is usually many sets stacked. Taken as theta, its size would make the
     * cardinality term outweigh the rest of every vector. */
    if (is_lone_array(&corpus, &recipe) && !efv_settings_has(settings, "cardinality"))
        for (size_t i = 0; i < recipe.channel_count; i++)
            (*model)->recipe.channels[i].encoding.cardinality = false;
    EFV_TRY(efv_checkpoint_begin(context, &corpus, *model, &checkpoint));
    efv_model_use_cache(*model, corpus.cache);
    EFV_TRY(efv_learn_vocabulary(context, &corpus, &checkpoint, *model));
    efv_model_use_cache(*model, NULL);
    return efv_checkpoint_end(context, &checkpoint, *model);
}

static efv_status fit_as_team(efv_context *context, const efv_settings *settings, efv_corpus corpus,
                              efv_model **model) {
    EFV_OWNED(efv_model) made = NULL;
    EFV_TRY(EFV_RUN_RESTARTING(context, corpus.inputs, corpus.input_count,
                               fit(context, settings, corpus, &made)));
    *model = EFV_TAKE(made);
    return EFV_OK;
}

efv_status efv_fit(efv_context *context, const efv_settings *settings, const efv_input *inputs,
                   size_t count, efv_model **model) {
    return fit_as_team(context, settings, (efv_corpus){.inputs = inputs, .input_count = count},
                       model);
}

efv_status efv_fit_batches(efv_context *context, const efv_settings *settings,
                           efv_batch_reader *read, void *user, efv_model **model) {
    if (context->team.size > 1)
        return EFV_FAIL(context, EFV_ERROR_USAGE, "a team needs its inputs listed, not in batches");
    return fit_as_team(context, settings, (efv_corpus){.read = read, .user = user}, model);
}
