#include "model/encode.h"

#include <float.h>
#include <stdio.h>

#include "base/map.h"
#include "base/sum.h"
#include "extractor/image/intensity.h"

efv_status efv_gather_statistics(efv_context *context, const efv_model *model,
                                 const efv_source *source, double **statistics) {
    EFV_SCRATCH_ZEROED(context, *statistics, model->statistics_length);
    for (const efv_channel *c = model->channels; c < model->channels + model->recipe.channel_count;
         c++)
        EFV_TRY(
            efv_channel_accumulate(context, source, c, *statistics + c->statistics_offset, NULL));
    return EFV_OK;
}

/* Opens the input and gathers its statistics, both in the caller's scope. */
static efv_status accumulate(efv_context *context, const efv_model *model, const efv_input *input,
                             size_t index, efv_source *source, double **statistics) {
    EFV_TRY(efv_model_open_input(context, model, input, index, source));
    EFV_TRY(efv_source_remark(context, source, model->feeds));
    return efv_gather_statistics(context, model, source, statistics);
}

efv_status efv_accumulate(efv_context *context, const efv_model *model, const efv_input *input,
                          double *statistics) {
    EFV_SCOPE(context);
    EFV_SOURCE(source);
    double *own;
    EFV_TRY(accumulate(context, model, input, 0, &source, &own));
    efv_merge(model, own, statistics);
    return EFV_OK;
}

void efv_merge(const efv_model *model, const double *part, double *statistics) {
    for (size_t i = 0; i < model->statistics_length; i++)
        statistics[i] += part[i];
}

efv_status efv_finish_whole(efv_context *context, const efv_model *model, const double *statistics,
                            float *vector) {
    for (const efv_channel *c = model->channels; c < model->channels + model->recipe.channel_count;
         c++)
        EFV_TRY(efv_channel_finish(context, c, statistics + c->statistics_offset, vector));
    return EFV_OK;
}

efv_status efv_finish(efv_context *context, const efv_model *model, const double *statistics,
                      float *vector) {
    if (!model->whitening)
        return efv_finish_whole(context, model, statistics, vector);
    EFV_SCOPE(context);
    float *whole;
    EFV_SCRATCH(context, whole, model->dimension);
    EFV_TRY(efv_finish_whole(context, model, statistics, whole));
    return efv_whiten(context, model->whitening, whole, vector);
}

/* Adds a channel's share of the trait "fit", and returns whether the channel has rows. The
 * statistics of each pooling cell start with the number of those. */
static bool add_fit(const efv_model *model, const efv_channel *channel, const double *cells,
                    efv_profile *profile) {
    if (channel->layer)
        return cells[0] > 0;
    const size_t length = efv_encoder_statistics_length(channel->encoder);
    double rows = 0, evidence = 0;
    for (size_t cell = 0; cell < channel->pooling.cell_count; cell++) {
        rows += cells[cell * length];
        evidence += efv_encoder_evidence(channel->encoder, cells + cell * length);
    }
    /* A mixture of layer means has seen only one row of each input, and fits no new one well. */
    if (rows > 0 && channel->mixture && !channel->recipe->tap.average) {
        const double fit = evidence / rows / sqrt((double)channel->mixture->hyper.dimension);
        const double finite = fmin(fmax(fit, -FLT_MAX / 2), FLT_MAX / 2);
        profile->traits[EFV_TRAIT_FIT] += (float)(finite / (double)model->recipe.channel_count);
    }
    return rows > 0;
}

efv_status efv_measure_profile(efv_context *context, const efv_model *model,
                               const efv_source *source, const double *statistics,
                               efv_profile *profile, bool *described) {
    *profile = (efv_profile){0};
    *described = false;
    for (const efv_channel *c = model->channels; c < model->channels + model->recipe.channel_count;
         c++)
        *described |= add_fit(model, c, statistics + c->statistics_offset, profile);
    efv_look look = {0};
    const efv_masked_image *image = source->image;
    if (image) {
        const efv_feed *feed = model->feeds;
        const double scale = feed->extractor->scale(feed, image->width, image->height);
        EFV_TRY(efv_measure_look(context, &image->pyramid.pixels, scale, &look));
    }
    profile->traits[EFV_TRAIT_BLANK] = look.flat || !*described;
    profile->traits[EFV_TRAIT_GRAIN] = (float)sqrt(look.grain);
    profile->traits[EFV_TRAIT_BRIGHTNESS] = (float)look.brightness;
    profile->traits[EFV_TRAIT_CONTRAST] = (float)sqrt(look.contrast);
    return EFV_OK;
}

efv_status efv_encode_input(efv_context *context, const efv_model *model, const efv_input *input,
                            size_t index, float *vector, efv_profile *profile) {
    EFV_SCOPE(context);
    EFV_SOURCE(source);
    double *statistics;
    EFV_TRY(accumulate(context, model, input, index, &source, &statistics));
    if (!profile)
        return efv_source_blame(context, &source, efv_finish(context, model, statistics, vector));
    EFV_TRY(efv_measure_profile(context, model, &source, statistics, profile, &(bool){0}));
    return efv_source_blame(context, &source, efv_finish_whole(context, model, statistics, vector));
}

/* Gives a notice if the input has no rows or passes a bound. A flat or clipped image has had one.
 */
static efv_status remark_if_far(efv_context *context, const efv_model *model,
                                const efv_source *source, const double *statistics, bool *far) {
    efv_profile profile;
    bool described;
    EFV_TRY(efv_measure_profile(context, model, source, statistics, &profile, &described));
    const char *cause = efv_bounds_judge(&model->head->bounds, &profile);
    *far = cause;
    char text[256] = "";
    if (cause && source->image)
        EFV_TRY(efv_judge_intensities(context, &source->image->pyramid.pixels, text, sizeof text));
    if (!described && model->field.length) /* No answer is safer than "good". */
        return efv_source_blame(
            context, source,
            EFV_FAIL(context, EFV_ERROR_INPUT, "its mask or boxes leave no place to look at"));
    if (!described)
        cause = source->image ? "no patch fits in the image, its mask or its boxes"
                              : "it holds no descriptors";
    else if (!cause || text[0])
        return EFV_OK;
    snprintf(text, sizeof text, model->recipe.head.anomaly ? "%s" : "%s, so its class is %s", cause,
             *far && efv_model_reject_rate(model) > 0 ? "unknown" : "a guess");
    efv_source_notice(context, source, text);
    return EFV_OK;
}

efv_status efv_draft_input(efv_context *context, const efv_model *model, const efv_input *input,
                           size_t index, efv_draft *draft) {
    EFV_SCOPE(context);
    EFV_SOURCE(source);
    double *statistics;
    EFV_TRY(accumulate(context, model, input, index, &source, &statistics));
    EFV_TRY(efv_source_blame(context, &source,
                             efv_finish_whole(context, model, statistics, draft->vector)));
    draft->sides[0] = (float)source.width;
    draft->sides[1] = (float)source.height;
    return remark_if_far(context, model, &source, statistics, &draft->far);
}

efv_status efv_look_up_input(efv_context *context, const efv_model *model, const efv_input *input,
                             size_t index, float *scores, float *familiarity) {
    EFV_SCOPE(context);
    EFV_SOURCE(source);
    const efv_head *head = model->head;
    double *statistics;
    float *vector = NULL;
    EFV_TRY(accumulate(context, model, input, index, &source, &statistics));
    if (familiarity && head->familiarity.count) {
        EFV_SCRATCH(context, vector, model->dimension);
        EFV_TRY(efv_source_blame(context, &source,
                                 efv_finish_whole(context, model, statistics, vector)));
    }
    efv_lookup_scores(model->lookup, statistics, scores);
    for (size_t i = 0; i < head->class_count; i++)
        scores[i] += head->biases[i];
    bool far;
    EFV_TRY(remark_if_far(context, model, &source, statistics, &far));
    return familiarity
               ? efv_head_familiarity(context, head, model->isa, vector, scores, far, familiarity)
               : EFV_OK;
}

static efv_status read_whole_set(efv_context *context, const efv_source *source,
                                 const efv_channel *channel, efv_rows *rows) {
    EFV_TRY(efv_channel_rows_in_place(context, source, channel, true, rows));
    if (rows->device)
        return EFV_OK;
    efv_contents contents;
    efv_features features;
    EFV_TRY(efv_source_count(context, source, channel->feed, &contents));
    if (!contents.rows.count || contents.rows.count > efv_batch_rows(channel->feed->dimension))
        return EFV_ERROR_INPUT;
    EFV_TRY(efv_channel_describe(context, source, channel,
                                 (efv_describe_request){.count = contents.rows.count}, &features));
    *rows = features.rows;
    return EFV_OK;
}

static void close_group(efv_source (*sources)[EFV_MAX_GROUP]) {
    for (size_t i = 0; i < EFV_MAX_GROUP; i++)
        efv_source_close(&(*sources)[i]);
}

efv_status efv_encode_group(efv_context *context, const efv_model *model, size_t count,
                            const efv_input *const *inputs, float *const *vectors,
                            efv_profile *profiles) {
    EFV_SCOPE(context);
    EFV_CLEANUP(close_group) efv_source sources[EFV_MAX_GROUP] = {0};
    for (size_t i = 0; i < count; i++) {
        EFV_TRY(efv_model_open_input(context, model, inputs[i], i, &sources[i]));
        profiles[i] = (efv_profile){0};
    }
    for (const efv_channel *c = model->channels; c < model->channels + model->recipe.channel_count;
         c++) {
        EFV_SCOPE(context);
        efv_rows sets[EFV_MAX_GROUP];
        const double *statistics;
        for (size_t i = 0; i < count; i++)
            EFV_TRY(read_whole_set(context, &sources[i], c, &sets[i]));
        EFV_TRY(efv_encoder_sum_sets(context, c->encoder, sets, count, &statistics));
        const size_t length = efv_encoder_statistics_length(c->encoder);
        for (size_t i = 0; i < count; i++) {
            EFV_TRY(efv_channel_finish(context, c, statistics + i * length, vectors[i]));
            profiles[i].traits[EFV_TRAIT_BLANK] =
                !add_fit(model, c, statistics + i * length, &profiles[i]);
        }
    }
    return EFV_OK;
}
