/* The public calls that learn a vocabulary alone. */
#include "job/learn/restart.h"
#include "job/learn/vocabulary.h"
#include "job/search/reduce.h"
#include "recipe/settings.h"

/* One small array is a table to be modelled. More is the material for a vocabulary. */
static bool is_small_table(const efv_corpus *corpus, const efv_recipe *recipe) {
    enum { MOST_ROWS = 10000 };
    return !recipe->images && corpus->count == 1 && efv_corpus_rows(corpus, 0, 0) <= MOST_ROWS;
}

static efv_status first_model(efv_context *context, const efv_recipe *recipe,
                              const efv_model *start, efv_model **model) {
    if (!start)
        return efv_model_new(context, recipe, model);
    EFV_TRY(efv_model_copy_vocabulary(context, start, recipe, model));
    for (size_t i = 0; i < recipe->channel_count; i++)
        (*model)->channels[i].em = EFV_EM_START;
    return EFV_OK;
}

static efv_status fit(efv_context *context, const efv_settings *settings, const efv_model *start,
                      efv_corpus inputs, efv_model **model) {
    EFV_CORPUS corpus = inputs;
    efv_recipe recipe;
    EFV_CHECKPOINT checkpoint = {0};
    efv_model_free(EFV_TAKE(*model)); /* that of an earlier attempt */
    EFV_TRY(efv_corpus_recipe(context, &corpus, settings, start, &recipe));
    EFV_TRY(first_model(context, &recipe, start, model));
    EFV_TRY(efv_survey(context, *model, &corpus));
    if (!start && is_small_table(&corpus, &recipe) && !efv_settings_has(settings, "density"))
        for (size_t i = 0; i < recipe.channel_count; i++)
            (*model)->recipe.channels[i].mixture.density = true;
    EFV_TRY(efv_checkpoint_begin(context, &corpus, *model, &checkpoint));
    efv_model_use_cache(*model, corpus.cache);
    EFV_TRY(efv_learn_vocabulary(context, &corpus, &checkpoint, *model));
    EFV_TRY(efv_whiten_by_corpus(context, &corpus, *model));
    efv_model_use_cache(*model, NULL);
    return efv_checkpoint_end(context, &checkpoint, *model);
}

static efv_status fit_as_team(efv_context *context, const efv_settings *settings,
                              const efv_model *start, efv_corpus corpus, efv_model **model) {
    EFV_OWNED(efv_model) made = NULL;
    EFV_TRY(EFV_RUN_RESTARTING(context, corpus.inputs, corpus.input_count,
                               fit(context, settings, start, corpus, &made)));
    *model = EFV_TAKE(made);
    return EFV_OK;
}

efv_status efv_fit_from(efv_context *context, const efv_settings *settings, const efv_model *start,
                        const efv_input *inputs, size_t count, efv_model **model) {
    return fit_as_team(context, settings, start,
                       (efv_corpus){.inputs = inputs, .input_count = count}, model);
}

efv_status efv_fit_batches_from(efv_context *context, const efv_settings *settings,
                                const efv_model *start, efv_batch_reader *read, void *user,
                                efv_model **model) {
    if (context->team.size > 1)
        return EFV_FAIL(context, EFV_ERROR_USAGE, "a team needs its inputs listed, not in batches");
    return fit_as_team(context, settings, start, (efv_corpus){.read = read, .user = user}, model);
}

efv_status efv_fit(efv_context *context, const efv_settings *settings, const efv_input *inputs,
                   size_t count, efv_model **model) {
    return efv_fit_from(context, settings, NULL, inputs, count, model);
}

efv_status efv_fit_batches(efv_context *context, const efv_settings *settings,
                           efv_batch_reader *read, void *user, efv_model **model) {
    return efv_fit_batches_from(context, settings, NULL, read, user, model);
}
