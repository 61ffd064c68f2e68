#include "job/learn/vocabulary.h"

#include <stdio.h>

#include "base/random.h"
#include "base/sum.h"
#include "base/team.h"
#include "extractor/pca.h"
#include "job/learn/far_rows.h"
#include "job/learn/resident.h"
#include "job/learn/sizing.h"
#include "mixture/start.h"

enum {
    /* A sample is drawn from only so many images, since each has to be decoded again for it. */
    PCA_IMAGES = 250,
    MIXTURE_IMAGES = 1000
};

enum { PCA_STREAM, SAMPLE_STREAM, START_STREAM, REVIVAL_STREAM };

static uint64_t key_for(const efv_model *model, size_t stream, size_t channel) {
    return efv_hash(efv_hash(model->recipe.seed, stream), channel);
}

typedef struct sum_job {
    const efv_channel_sample *sample;
    const efv_mixture *mixture; /* or else: */
    const efv_moment_request *moments;
} sum_job;

static efv_status add_rows(efv_context *worker, size_t first, size_t count, double *sums,
                           const void *argument) {
    const sum_job *job = argument;
    efv_rows rows;
    EFV_TRY(efv_sample_read(worker, job->sample, first, count, &rows));
    return job->mixture ? efv_mixture_accumulate(worker, job->mixture, EFV_ASSIGN_FIT, &rows, sums)
                        : efv_accumulate_moments(worker, &rows, job->moments, sums);
}

static efv_status sum_over_team(efv_context *context, sum_job job, size_t length, double *sums) {
    const efv_rows *shape = &job.sample->shape;
    EFV_TRY(efv_sum_batches(context, shape->count, shape->dimension, add_rows, &job, sums, length));
    return job.sample->pooled ? EFV_OK : efv_team_sum(context, sums, length);
}

static efv_status sum_moments(efv_context *context, const efv_moment_request *request, double *sums,
                              const void *source) {
    const efv_channel_sample *sample = source;
    return sum_over_team(context, (sum_job){sample, NULL, request},
                         efv_moments_length(request, sample->shape.dimension), sums);
}

static efv_status learn_pca(efv_context *context, efv_channel_sample *sample, efv_pca *pca) {
    EFV_SCOPE(context);
    efv_pca_rows rows = {.count = sample->total, .sum = sum_moments, .source = sample};
    const size_t size = efv_pca_subset_size(sample->total, sample->shape.dimension, pca->outputs);
    EFV_TRY(efv_sample_subset(context, sample, NULL, size, &rows.subset));
    /* Sums by rank would round differently, and rounding decides between axes of equal variance. */
    if (context->team.size > 1 && sample->total <= EFV_PCA_ROWS)
        EFV_TRY(efv_sample_pool(context, sample));
    EFV_TRY(efv_pca_fit(context, &rows, pca));
    efv_spill_close(&sample->kept); /* to leave room for the next channel */
    sample->kept = (efv_spill){0};
    return EFV_OK;
}

efv_status efv_learn_projections(efv_context *context, const efv_corpus *corpus, efv_model *model) {
    size_t wanted[EFV_MAX_CHANNELS] = {0};
    for (size_t i = 0; i < model->recipe.channel_count; i++) {
        const efv_channel_recipe *recipe = &model->recipe.channels[i];
        if (recipe->pca && !model->channels[i].feed->pca.projection)
            wanted[i] = efv_pca_rows_wanted(recipe);
    }
    EFV_OWNED(efv_samples) samples = NULL;
    EFV_TRY(efv_samples_draw(context, corpus, model, wanted, PCA_IMAGES,
                             key_for(model, PCA_STREAM, 0), &samples));
    for (size_t i = 0; i < model->recipe.channel_count; i++)
        if (wanted[i])
            EFV_TRY(learn_pca(context, &samples->channels[i], &model->channels[i].feed->pca));
    return EFV_OK;
}

typedef struct em_data {
    const efv_channel_sample *sample;
    efv_rows resident; /* the whole sample, if it is on the GPU */
} em_data;

static efv_status expect(efv_context *context, const efv_mixture *mixture, double *statistics,
                         const void *argument) {
    const em_data *data = argument;
    const size_t length = efv_mixture_statistics_length(mixture);
    if (!data->resident.device)
        return sum_over_team(context, (sum_job){data->sample, mixture, NULL}, length, statistics);
    EFV_TRY(efv_mixture_accumulate(context, mixture, EFV_ASSIGN_FIT, &data->resident, statistics));
    return efv_team_sum(context, statistics, length);
}

/* A density starts again if its first step over all the rows finds them far less likely than the
 * subset was, by more than overfitting explains, and so shows that the subset missed far rows. */
static efv_status start_mixture(efv_context *context, const efv_channel_sample *sample,
                                const efv_em *em, uint64_t seed, efv_channel *channel) {
    EFV_SCOPE(context);
    const efv_mixture_settings *settings = &channel->recipe->mixture;
    efv_start start = {settings, *em->rows, sample->total, em->max_iterations, seed};
    double expected;
    EFV_TRY(efv_mixture_start(context, &start, &channel->mixture, &expected));
    if (!settings->density || !channel->mixture->family->real ||
        start.subset.count == sample->total)
        return EFV_OK;
    expected -= 0.25 + 2 * (double)efv_mixture_free_parameters(channel->mixture) /
                           (double)start.subset.count;
    EFV_TRY(efv_em_step(context, em, &channel->mixture, &channel->em));
    if (!(channel->em.log_likelihood < expected))
        return EFV_OK;
    EFV_TRY(efv_add_far_rows(context, sample, channel->mixture, &start.subset));
    if (start.subset.count == em->rows->count)
        return EFV_OK;
    efv_mixture_free(EFV_TAKE(channel->mixture));
    channel->em = EFV_EM_START;
    return efv_mixture_start(context, &start, &channel->mixture, &expected);
}

static efv_status learn_mixture(efv_context *context, const efv_channel_sample *sample,
                                efv_checkpoint *checkpoint, efv_model *model) {
    EFV_SCOPE(context);
    efv_channel *channel = &model->channels[sample->channel];
    const efv_channel_recipe *recipe = channel->recipe;
    char stage[64] = "fitting the mixture";
    if (model->recipe.channel_count > 1)
        snprintf(stage, sizeof stage, "fitting mixture %zu of %zu", sample->channel + 1,
                 model->recipe.channel_count);
    const size_t steps = recipe->iterations + 1;
    efv_progress(context, stage, channel->em.iterations, steps);

    EFV_DEVICE_MEMORY(context, memory);
    em_data data = {.sample = sample};
    efv_rows subset;
    EFV_TRY(efv_sample_to_device(context, sample, &memory, &data.resident));
    EFV_TRY(efv_sample_subset(
        context, sample, &data.resident,
        efv_mixture_start_size(recipe->mixture.components, sample->shape.dimension), &subset));
    const efv_em em = {recipe->iterations,
                       recipe->tolerance,
                       0,
                       key_for(model, REVIVAL_STREAM, sample->channel),
                       &subset,
                       expect,
                       &data,
                       false};
    if (!channel->mixture)
        EFV_TRY(start_mixture(context, sample, &em, key_for(model, START_STREAM, sample->channel),
                              channel));
    while (!channel->em.finished) {
        EFV_TRY(efv_em_step(context, &em, &channel->mixture, &channel->em));
        if (efv_checkpoint_is_due(checkpoint))
            EFV_TRY(efv_checkpoint_save(context, checkpoint, model));
        efv_progress(context, stage, channel->em.finished ? steps : channel->em.iterations, steps);
    }
    /* The recipes for images stop early on purpose. */
    if (!channel->em.converged && recipe->iterations && !model->recipe.images)
        efv_notice(context,
                   "EM has not converged after %zu iterations; raise iterations or tolerance",
                   channel->em.iterations);
    return EFV_OK;
}

static efv_status learn_mixtures(efv_context *context, const efv_corpus *corpus,
                                 efv_checkpoint *checkpoint, efv_model *model) {
    size_t wanted[EFV_MAX_CHANNELS] = {0};
    for (size_t i = 0; i < model->recipe.channel_count; i++)
        if (efv_has_mixture(&model->recipe.channels[i]) && !model->channels[i].em.finished)
            wanted[i] = efv_rows_wanted(&model->recipe.channels[i]);
    EFV_OWNED(efv_samples) samples = NULL;
    EFV_TRY(efv_samples_draw(context, corpus, model, wanted, MIXTURE_IMAGES,
                             key_for(model, SAMPLE_STREAM, 0), &samples));
    for (size_t i = 0; i < model->recipe.channel_count; i++)
        if (wanted[i])
            EFV_TRY(learn_mixture(context, &samples->channels[i], checkpoint, model));
    return EFV_OK;
}

efv_status efv_learn_vocabulary(efv_context *context, const efv_corpus *corpus,
                                efv_checkpoint *checkpoint, efv_model *model) {
    EFV_TRY(efv_size_vocabulary(context, corpus, model));
    EFV_TRY(efv_checkpoint_restore(context, checkpoint, model));
    EFV_TRY(efv_learn_projections(context, corpus, model));
    EFV_TRY(learn_mixtures(context, corpus, checkpoint, model));
    efv_scratch_trim(context);
    return efv_model_complete(context, model);
}
