#include "job/search/reduce.h"

#include <string.h>

#include "base/random.h"
#include "base/team.h"
#include "job/run.h"
#include "job/vectors.h"
#include "model/encode.h"
#include "recipe/fields.h"
#include "vectors/search/whitening_fit.h"
#include "vectors/select.h"

static size_t sample_size(size_t count) { return EFV_MIN(count, (size_t)EFV_WHITENING_SAMPLE); }

static size_t sampled(const efv_model *model, size_t i, size_t count) {
    return efv_stratified(model->recipe.seed, i, sample_size(count), count);
}

static efv_status fit(efv_context *context, const efv_store *sample, size_t count,
                      efv_model *model) {
    EFV_TRY(efv_whitening_new(context, model->dimension, model->recipe.reduce, &model->whitening));
    EFV_TRY(efv_whitening_fit(context, sample, count, efv_memory_share(context, model),
                              model->whitening));
    efv_scratch_trim(context);
    return efv_model_list_arrays(context, model);
}

/* Batches must all be read, and in order. */
static efv_status encode_batches(efv_context *context, const efv_corpus *corpus,
                                 const efv_model *model, const size_t *members, efv_store *store) {
    float *vector;
    EFV_SCRATCH(context, vector, model->dimension);
    for (size_t index = 0, row = 0; row < sample_size(corpus->count); index++) {
        efv_input input;
        EFV_TRY(efv_check_cancelled(context));
        EFV_TRY(efv_corpus_input(context, corpus, index, &input));
        if (index != members[row])
            continue;
        EFV_TRY(efv_encode_input(context, model, &input, index, vector, &(efv_profile){0}));
        EFV_TRY(efv_store_put(context, store, row++, vector));
    }
    return EFV_OK;
}

efv_status efv_whiten_by_corpus(efv_context *context, const efv_corpus *corpus, efv_model *model) {
    if (model->recipe.reduce == EFV_AUTO)
        return EFV_OK;
    EFV_SCOPE(context);
    const size_t count = sample_size(corpus->count);
    size_t *members;
    EFV_SCRATCH(context, members, count);
    for (size_t i = 0; i < count; i++)
        members[i] = corpus->members[sampled(model, i, corpus->count)];
    EFV_OWNED(efv_store) store = NULL;
    EFV_TRY(efv_store_new(context, model->dimension, efv_team_share(context, count),
                          efv_memory_share(context, model), &store));
    efv_encoding_job job = {model, corpus->inputs, members, .store = store};
    EFV_TRY(corpus->read ? encode_batches(context, corpus, model, members, store)
                         : efv_map_vectors(context, &job, (efv_map){.count = count}));
    return fit(context, store, count, model);
}

bool efv_keeps_whitening(const efv_recipe *recipe, const efv_model *vocabulary) {
    if (!vocabulary || !vocabulary->whitening || recipe->turns != vocabulary->recipe.turns)
        return false;
    for (size_t i = 0; i < recipe->channel_count; i++)
        if (strcmp(recipe->channels[i].pooling, vocabulary->recipe.channels[i].pooling) != 0)
            return false;
    return !efv_first_difference(recipe, &vocabulary->recipe, EFV_FOR_VECTORS | EFV_FOR_GRID);
}

efv_status efv_whiten_by_store(efv_context *context, const efv_model *vocabulary,
                               const efv_store *store, size_t count, efv_model *model) {
    if (model->recipe.reduce == EFV_AUTO)
        return EFV_OK;
    if (efv_keeps_whitening(&model->recipe, vocabulary)) {
        EFV_TRY(efv_whitening_copy(context, vocabulary->whitening, &model->whitening));
        return efv_model_list_arrays(context, model);
    }
    if (count == sample_size(count))
        return fit(context, store, count, model);
    EFV_SCOPE(context);
    bool *chosen;
    EFV_SCRATCH_ZEROED(context, chosen, count);
    for (size_t i = 0; i < sample_size(count); i++)
        chosen[sampled(model, i, count)] = true;
    EFV_OWNED(efv_store) sample = NULL;
    EFV_TRY(efv_store_select(context, store, count, chosen, efv_memory_share(context, model) / 2,
                             &sample));
    return fit(context, sample, sample_size(count), model);
}
