/* A model of one channel used as the mixture that it is: to assign, to draw from, to update. */
#include <math.h>

#include "base/random.h"
#include "base/sum.h"
#include "job/result.h"
#include "model/model.h"

/* A batch's share is its part of all rows seen, to this power. Below 1, early batches fade, having
 * been assigned by a worse mixture; above 1/2, the steps still settle. */
static const double FORGETTING = 0.6;
/* An imported mixture does not say how many rows made it, so each component counts as this many. */
enum { IMPORTED_ROWS = 1000 };

static efv_status need_mixture(efv_context *context, const efv_model *model) {
    if (model->recipe.channel_count == 1 && model->channels[0].mixture)
        return EFV_OK;
    return EFV_FAIL(context, EFV_ERROR_USAGE, "this needs a model with exactly one mixture");
}

/* Whether rows are already as the mixture takes them, as from efv_extract or efv_sample. If a PCA
 * keeps every dimension, their width does not tell: a model of descriptors then takes them as raw.
 */
static bool are_features(const efv_model *model, const efv_array *array) {
    const efv_feed *feed = model->feeds;
    const size_t width = model->channels[0].mixture->hyper.dimension;
    return array->rank == 2 && array->shape[1] == width &&
           (model->recipe.images || (width != feed->dimension && !feed->packed_bits));
}

/* The channel, made to read the caller's rows even if it describes images itself. */
typedef struct given_rows {
    efv_input input;
    efv_feed feed;
    efv_channel channel;
} given_rows;

static efv_status open_rows(efv_context *context, const efv_model *model, const efv_array *array,
                            given_rows *given, efv_source *source) {
    EFV_TRY(need_mixture(context, model));
    *given = (given_rows){
        {.kind = EFV_INPUT_DESCRIPTORS, .array = *array}, model->feeds[0], model->channels[0]};
    if (are_features(model, array))
        given->feed = (efv_feed){.binary = given->feed.binary, .dimension = array->shape[1]};
    given->feed.extractor = &efv_file_extractor;
    given->channel.feed = &given->feed;
    EFV_TRY(efv_source_open(context, &given->feed, 1, &given->input, 0, source));
    EFV_TRY(efv_channel_check_set(context, source, &given->channel));
    if (efv_feed_shape(&given->feed).dimension != given->channel.mixture->hyper.dimension)
        return EFV_FAIL(context, EFV_ERROR_USAGE,
                        "this mixture takes descriptors as they are extracted with its model");
    return EFV_OK;
}

efv_status efv_assign(efv_context *context, const efv_model *model, const efv_array *descriptors,
                      double *posteriors, int32_t *components, double *log_likelihoods) {
    given_rows given;
    EFV_SOURCE(source);
    EFV_TRY(open_rows(context, model, descriptors, &given, &source));
    const efv_mixture *mixture = given.channel.mixture;
    const size_t total = descriptors->shape[0], batch = efv_batch_rows(given.feed.dimension);
    for (size_t first = 0; first < total; first += batch) {
        EFV_SCOPE(context);
        const efv_describe_request request = {.first = first,
                                              .count = EFV_MIN(batch, total - first)};
        efv_features features;
        EFV_TRY(efv_check_cancelled(context));
        EFV_TRY(efv_channel_describe(context, &source, &given.channel, request, &features));
        EFV_TRY(efv_mixture_assign(context, mixture, &features.rows,
                                   posteriors ? posteriors + first * mixture->components : NULL,
                                   components ? components + first : NULL,
                                   log_likelihoods ? log_likelihoods + first : NULL));
    }
    return EFV_OK;
}

efv_status efv_sample(efv_context *context, const efv_model *model, size_t count, uint64_t seed,
                      efv_result **result) {
    EFV_TRY(need_mixture(context, model));
    const efv_mixture *mixture = model->channels[0].mixture;
    const size_t side = mixture->hyper.side;
    const efv_array shape = {.type = EFV_FLOAT64,
                             .rank = side ? 3 : 2,
                             .shape = {count, side ? side : mixture->hyper.dimension, side}};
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

static efv_status learn_batch(efv_context *context, const efv_rows *rows, uint64_t seed,
                              efv_channel *channel) {
    if (!channel->rows_seen)
        channel->rows_seen = IMPORTED_ROWS * channel->mixture->components;
    const double before = (double)channel->rows_seen, added = (double)rows->count;
    const efv_em em = {SIZE_MAX, .online_share = pow(added / (before + added), FORGETTING),
                       .seed = efv_hash(seed, channel->rows_seen), .rows = rows};
    EFV_TRY(efv_em_step(context, &em, &channel->mixture, &channel->em));
    if (channel->theta > 0)
        channel->theta = (before + added) / (before / channel->theta + 1);
    channel->rows_seen += rows->count;
    return EFV_OK;
}

efv_status efv_fit_more(efv_context *context, const efv_model *model, const efv_array *batch,
                        efv_model **updated) {
    EFV_SCOPE(context);
    given_rows given;
    efv_features features;
    EFV_SOURCE(source);
    EFV_OWNED(efv_model) made = NULL;
    EFV_TRY(open_rows(context, model, batch, &given, &source));
    EFV_TRY(efv_refuse_reduce(context, &model->recipe));
    EFV_TRY(efv_model_copy_vocabulary(context, model, &model->recipe, &made));
    if (batch->shape[0]) {
        EFV_TRY(efv_channel_describe(context, &source, &given.channel,
                                     (efv_describe_request){.count = batch->shape[0]}, &features));
        EFV_TRY(learn_batch(context, &features.rows, model->recipe.seed, made->channels));
    }
    EFV_TRY(efv_model_complete(context, made));
    *updated = EFV_TAKE(made);
    return EFV_OK;
}
