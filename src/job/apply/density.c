/* A model of one channel used as the mixture that it is: to assign, to draw from, to update. */
#include <math.h>

#include "base/random.h"
#include "extractor/source.h"
#include "job/batches.h"
#include "job/result.h"

/* A batch's share is its part of all rows seen, to this power. Below 1, early batches fade, having
 * been assigned by a worse mixture; above 1/2, the steps still settle. */
static const double FORGETTING = 0.6;

static efv_status need_mixture(efv_context *context, const efv_model *model) {
    if (model->recipe.channel_count == 1 && model->channels[0].mixture)
        return EFV_OK;
    return EFV_FAIL(context, EFV_ERROR_USAGE, "this needs a model with exactly one mixture");
}

/* Rows are taken as they enter the channel, before its PCA, even if it describes images itself. */
static efv_status open_rows(efv_context *context, const efv_model *model, const efv_input *input,
                            efv_source *source) {
    EFV_TRY(need_mixture(context, model));
    return efv_source_open(context, &(efv_recipe){.images = false}, input, 0, source);
}

static efv_status read_checked(efv_context *context, const efv_source *source,
                               const efv_channel *channel, size_t first, size_t count,
                               efv_rows *rows) {
    EFV_TRY(efv_source_check_rows(context, source, channel, first, count));
    EFV_TRY(efv_source_rows(context, source, channel, first, count, rows));
    if (rows->dimension != efv_mixture_dimension(channel->mixture))
        return EFV_FAIL(context, EFV_ERROR_USAGE,
                        "this model's mixture takes only its own features");
    return EFV_OK;
}

efv_status efv_assign(efv_context *context, const efv_model *model, const efv_array *descriptors,
                      double *posteriors, int32_t *components, double *log_likelihoods) {
    const efv_input input = {.kind = EFV_INPUT_DESCRIPTORS, .array = *descriptors};
    const efv_channel *channel = model->channels;
    EFV_SOURCE(source);
    EFV_TRY(open_rows(context, model, &input, &source));
    const size_t total = descriptors->shape[0], batch = efv_batch_rows(channel->input_dimension);
    for (size_t first = 0; first < total; first += batch) {
        EFV_SCOPE(context);
        efv_rows rows;
        EFV_TRY(efv_check_cancelled(context));
        EFV_TRY(
            read_checked(context, &source, channel, first, EFV_MIN(batch, total - first), &rows));
        EFV_TRY(efv_mixture_assign(
            context, channel->mixture, &rows,
            posteriors ? posteriors + first * efv_mixture_components(channel->mixture) : NULL,
            components ? components + first : NULL,
            log_likelihoods ? log_likelihoods + first : NULL));
    }
    return EFV_OK;
}

efv_status efv_sample(efv_context *context, const efv_model *model, size_t count, uint64_t seed,
                      efv_result **result) {
    EFV_TRY(need_mixture(context, model));
    const efv_mixture *mixture = model->channels[0].mixture;
    const size_t side = efv_mixture_side(mixture);
    const efv_array shape = {.type = EFV_FLOAT64,
                             .rank = side ? 3 : 2,
                             .shape = {count, side ? side : efv_mixture_dimension(mixture), side}};
    EFV_OWNED(efv_result) made = NULL;
    double *rows;
    int32_t *components;
    EFV_TRY(efv_result_new(context, &made));
    EFV_ASSIGN(rows, efv_result_add(context, made, "descriptors", shape));
    EFV_ASSIGN(components, efv_result_add(context, made, "components",
                                          (efv_array){NULL, EFV_INT32, 1, {count}, {0}, 0}));
    EFV_TRY(efv_mixture_sample(context, mixture, count, seed, rows, components));
    *result = EFV_TAKE(made);
    return EFV_OK;
}

static efv_status learn_batch(efv_context *context, const efv_source *source, uint64_t seed,
                              efv_channel *channel) {
    EFV_SCOPE(context);
    efv_rows rows;
    double *statistics;
    EFV_TRY(read_checked(context, source, channel, 0, source->array.shape[0], &rows));
    EFV_SCRATCH_ZEROED(context, statistics, efv_mixture_statistics_length(channel->mixture));
    EFV_TRY(efv_mixture_accumulate(context, channel->mixture, EFV_ASSIGN_FIT, &rows, statistics));
    channel->log_likelihood = efv_mixture_mean_log_likelihood(channel->mixture, statistics);

    const double before = (double)channel->rows_seen, added = (double)rows.count;
    efv_mixture *next;
    bool revived;
    EFV_TRY(efv_mixture_maximise(context, channel->mixture, statistics,
                                 pow(added / (before + added), FORGETTING), &rows,
                                 efv_hash(seed, channel->rows_seen), &next, &revived));
    efv_mixture_free(channel->mixture);
    channel->mixture = next;
    if (before > 0 && channel->theta > 0)
        channel->theta = (before + added) / (before / channel->theta + 1);
    channel->rows_seen += rows.count;
    channel->iterations++;
    channel->converged = false;
    return EFV_OK;
}

efv_status efv_fit_more(efv_context *context, const efv_model *model, const efv_array *batch,
                        efv_model **updated) {
    const efv_input input = {.kind = EFV_INPUT_DESCRIPTORS, .array = *batch};
    EFV_SOURCE(source);
    EFV_OWNED(efv_model) made = NULL;
    EFV_TRY(open_rows(context, model, &input, &source));
    EFV_TRY(efv_model_copy_vocabulary(context, model, &model->recipe, &made));
    if (batch->shape[0])
        EFV_TRY(learn_batch(context, &source, model->recipe.seed, made->channels));
    EFV_TRY(efv_model_complete(context, made));
    *updated = EFV_TAKE(made);
    return EFV_OK;
}
