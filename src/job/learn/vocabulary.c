#include "job/learn/vocabulary.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/random.h"
#include "base/team.h"
#include "extractor/pca.h"
#include "job/batches.h"
#include "job/learn/resident.h"
#include "job/learn/sizing.h"

enum {
    /* A sample is drawn from only so many images, since each has to be decoded again for it. */
    PCA_IMAGES = 250,
    MIXTURE_IMAGES = 1000,
    PCA_ROWS = 100000,
    PCA_SCALING_ROWS = 1024
};

enum { PCA_STREAM, SAMPLE_STREAM, START_STREAM, REVIVAL_STREAM };

static uint64_t key_for(const efv_model *model, size_t stream, size_t channel) {
    return efv_hash(efv_hash(model->recipe.seed, stream), channel);
}

typedef struct sum_job {
    const efv_channel_sample *sample;
    const efv_mixture *mixture; /* or else: */
    const double *centre, *scale;
} sum_job;

static efv_status add_rows(efv_context *worker, size_t first, size_t count, double *sums,
                           void *argument) {
    const sum_job *job = argument;
    efv_rows rows;
    EFV_TRY(efv_sample_read(worker, job->sample, first, count, &rows));
    return job->mixture ? efv_mixture_accumulate(worker, job->mixture, EFV_ASSIGN_FIT, &rows, sums)
                        : efv_accumulate_moments(worker, &rows, job->centre, job->scale, sums);
}

static efv_status sum_over_team(efv_context *context, sum_job job, size_t length, double *sums) {
    const efv_rows *shape = &job.sample->shape;
    EFV_TRY(efv_sum_batches(context, shape->count, shape->dimension, add_rows, &job, length, sums));
    return efv_team_sum(context, sums, length);
}

static efv_status learn_pca(efv_context *context, const efv_channel_sample *sample,
                            efv_channel *channel) {
    EFV_SCOPE(context);
    const size_t inputs = channel->input_dimension, outputs = channel->recipe->pca;
    double *centre, *scale, *sums, *mean, *axes;
    efv_rows subset;
    EFV_SCRATCH(context, centre, inputs);
    EFV_SCRATCH(context, scale, inputs);
    EFV_SCRATCH(context, sums, inputs + inputs * inputs);
    EFV_SCRATCH(context, mean, inputs);
    EFV_SCRATCH(context, axes, outputs * inputs);
    EFV_TRY(efv_sample_subset(context, sample, NULL, PCA_SCALING_ROWS, &subset));
    EFV_TRY(efv_pca_scaling(context, &subset, centre, scale));
    EFV_TRY(sum_over_team(context, (sum_job){sample, NULL, centre, scale}, inputs + inputs * inputs,
                          sums));
    EFV_TRY(
        efv_pca_solve(context, inputs, sample->total, centre, scale, sums, outputs, mean, axes));
    return efv_channel_set_pca(context, channel, mean, axes);
}

static efv_status learn_projections(efv_context *context, const efv_corpus *corpus,
                                    efv_model *model) {
    size_t wanted[EFV_MAX_CHANNELS] = {0};
    for (size_t i = 0; i < model->recipe.channel_count; i++) {
        const efv_channel_recipe *recipe = &model->recipe.channels[i];
        if (recipe->pca && !model->channels[i].projection)
            wanted[i] = recipe->samples ? EFV_MIN(recipe->samples, PCA_ROWS) : SIZE_MAX;
    }
    EFV_OWNED(efv_samples) samples = NULL;
    EFV_TRY(efv_samples_draw(context, corpus, model, wanted, PCA_IMAGES,
                             key_for(model, PCA_STREAM, 0), &samples));
    for (size_t i = 0; i < model->recipe.channel_count; i++)
        if (wanted[i])
            EFV_TRY(learn_pca(context, &samples->channels[i], &model->channels[i]));
    return EFV_OK;
}

static efv_status expect(efv_context *context, const efv_channel_sample *sample,
                         const efv_rows *resident, const efv_mixture *mixture, double *statistics) {
    const size_t length = efv_mixture_statistics_length(mixture);
    if (!resident->device)
        return sum_over_team(context, (sum_job){sample, mixture, NULL, NULL}, length, statistics);
    memset(statistics, 0, length * sizeof *statistics);
    EFV_TRY(efv_mixture_accumulate(context, mixture, EFV_ASSIGN_FIT, resident, statistics));
    return efv_team_sum(context, statistics, length);
}

/* Near an optimum EM creeps along one direction, and any multiple of its step below 2 converges. */
static const double LONG_STEP = 1.8;

static bool is_creeping(const efv_channel *channel, double previous) {
    const double gain = channel->log_likelihood - previous;
    return channel->iterations >= 10 && !channel->recipe->mixture.hard && gain > 0 && gain < 0.1;
}

/* One iteration. The last one stops after its E-step, so that the likelihood is the final one. */
static efv_status iterate(efv_context *context, const efv_channel_sample *sample,
                          const efv_rows *resident, const efv_rows *subset, uint64_t key,
                          efv_channel *channel) {
    EFV_SCOPE(context);
    double *statistics;
    EFV_SCRATCH(context, statistics, efv_mixture_statistics_length(channel->mixture));
    EFV_TRY(expect(context, sample, resident, channel->mixture, statistics));
    const double previous = channel->log_likelihood;
    channel->log_likelihood = efv_mixture_mean_log_likelihood(channel->mixture, statistics);
    channel->converged = fabs(channel->log_likelihood - previous) < channel->recipe->tolerance;
    channel->fitted = channel->converged || channel->iterations >= channel->recipe->iterations;
    if (channel->fitted)
        return EFV_OK;

    efv_mixture *next;
    bool revived;
    key = efv_hash(key, channel->iterations);
    efv_status status = EFV_ERROR_INPUT;
    if (is_creeping(channel, previous))
        status = efv_mixture_maximise(context, channel->mixture, statistics, LONG_STEP, subset, key,
                                      &next, &revived);
    if (status == EFV_ERROR_INPUT) /* a long step may leave the family */
        status = efv_mixture_maximise(context, channel->mixture, statistics, 1, subset, key, &next,
                                      &revived);
    EFV_TRY(status);
    efv_mixture_free(channel->mixture);
    channel->mixture = next;
    channel->iterations++;
    if (revived) /* the next change of likelihood says nothing of convergence */
        channel->log_likelihood = NAN;
    return EFV_OK;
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
    efv_progress(context, stage, channel->iterations, steps);

    EFV_DEVICE_MEMORY(context, memory);
    efv_rows resident, subset;
    EFV_TRY(efv_sample_to_device(context, sample, &memory, &resident));
    EFV_TRY(efv_sample_subset(
        context, sample, &resident,
        efv_mixture_start_size(recipe->mixture.components, sample->shape.dimension), &subset));
    if (!channel->mixture)
        EFV_TRY(efv_mixture_start(context, &recipe->mixture, &subset,
                                  key_for(model, START_STREAM, sample->channel),
                                  &channel->mixture));
    while (!channel->fitted) {
        EFV_TRY(iterate(context, sample, &resident, &subset,
                        key_for(model, REVIVAL_STREAM, sample->channel), channel));
        if (efv_checkpoint_is_due(context, checkpoint))
            EFV_TRY(efv_checkpoint_save(context, checkpoint, model));
        efv_progress(context, stage, channel->fitted ? steps : channel->iterations, steps);
    }
    return EFV_OK;
}

static efv_status learn_mixtures(efv_context *context, const efv_corpus *corpus,
                                 efv_checkpoint *checkpoint, efv_model *model) {
    size_t wanted[EFV_MAX_CHANNELS] = {0};
    for (size_t i = 0; i < model->recipe.channel_count; i++)
        if (efv_has_mixture(&model->recipe.channels[i]) && !model->channels[i].fitted)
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
    EFV_TRY(learn_projections(context, corpus, model));
    EFV_TRY(learn_mixtures(context, corpus, checkpoint, model));
    efv_scratch_trim(context);
    return efv_model_complete(context, model);
}
