#include "pipeline/vocabulary.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/random.h"
#include "base/team.h"
#include "descriptor/pca.h"
#include "pipeline/batches.h"
#include "pipeline/resident.h"

enum {
    /* Describing more images than these costs time and changes no result that we could measure. */
    PCA_IMAGES = 250,
    MIXTURE_IMAGES = 1000,
    PCA_ROWS = 100000,
    PCA_FRAME_ROWS = 1024,
    /* With K left to us, it is the largest power of two within these. */
    MOST_COMPONENTS = 256,
    FEWEST_COMPONENTS = 16,
    MOST_MEANS = 1 << 14, /* K times D */
    ROWS_PER_COMPONENT = 40
};

enum { PCA_STREAM, SAMPLE_STREAM, START_STREAM, REVIVAL_STREAM };

static uint64_t key_for(const efv_model *model, size_t stream, size_t channel) {
    return efv_hash(efv_hash(model->recipe.seed, stream), channel);
}

void efv_learn_theta(const efv_corpus *corpus, efv_model *model, size_t channel) {
    const size_t rows = efv_corpus_total_rows(corpus, &model->recipe, channel);
    model->channels[channel].theta = (double)rows / (double)corpus->count;
}

static bool has_mixture(const efv_channel_recipe *recipe) {
    return recipe->encoding.encoder != EFV_ENCODER_HISTOGRAM;
}

static size_t rows_wanted(const efv_channel_recipe *recipe) {
    return recipe->samples ? recipe->samples : SIZE_MAX;
}

static efv_status choose_components(efv_context *context, efv_channel_recipe *recipe,
                                    size_t dimension, size_t rows) {
    size_t *components = &recipe->mixture.components;
    rows = EFV_MIN(rows, rows_wanted(recipe));
    if (recipe->chosen_components) {
        if (*components <= rows)
            return EFV_OK;
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "K is %zu, but there are only %zu descriptors to fit it to; lower K",
                        *components, rows);
    }
    if (*components == EFV_AUTO)
        for (*components = MOST_COMPONENTS;
             *components > FEWEST_COMPONENTS && *components * dimension > MOST_MEANS;)
            *components /= 2;
    const size_t wished = *components;
    while (*components > 1 && *components * ROWS_PER_COMPONENT > rows)
        *components /= 2;
    if (*components < wished)
        efv_notice(context, "lowering K from %zu to %zu, as there are only %zu descriptors", wished,
                   *components, rows);
    return EFV_OK;
}

/* What a fit cannot spill: the rows that it starts from, their working copy, and several arrays the
 * size of the mixture or of the PCA's moments. */
static efv_status check_memory(efv_context *context, const efv_channel_recipe *recipe,
                               const efv_rows *shape, size_t rows) {
    enum { PROGRAM_BYTES = 16 << 20, MIXTURE_COPIES = 12, MOMENT_COPIES = 5 };
    const size_t components = recipe->mixture.components;
    const size_t dimension = recipe->pca ? recipe->pca : shape->dimension;
    const size_t start = EFV_MIN(rows, efv_mixture_start_size(components, dimension));
    const size_t row = efv_row_size(recipe->pca ? EFV_ROWS_FLOAT : shape->type, dimension);
    const size_t mixture = start * (row + dimension * sizeof(float)) +
                           MIXTURE_COPIES * components * dimension * sizeof(double);
    const size_t moments =
        recipe->pca ? MOMENT_COPIES * shape->dimension * shape->dimension * sizeof(double) : 0;
    const size_t needed = PROGRAM_BYTES + EFV_MAX(mixture, moments);
    if (needed <= efv_memory_budget(context))
        return EFV_OK;
    return EFV_FAIL(context, EFV_ERROR_MEMORY,
                    "fitting K = %zu in %zu dimensions needs a memory of %zuM or more", components,
                    shape->dimension, (needed >> 20) + 1);
}

/* Settles all that follows from the survey, so that an impossible job fails before any long work.
 */
static efv_status plan_channel(efv_context *context, const efv_corpus *corpus, efv_model *model,
                               size_t index) {
    efv_channel *channel = &model->channels[index];
    efv_channel_recipe *recipe = &model->recipe.channels[index];
    channel->rows_seen = efv_corpus_total_rows(corpus, &model->recipe, index);
    if (!channel->rows_seen)
        return EFV_FAIL(context, EFV_ERROR_INPUT, "%s",
                        model->recipe.images
                            ? "no patch fits in any image or mask; raise max-zoom or lower patch"
                            : "the inputs hold no descriptors");
    channel->input_dimension = corpus->shapes[index].dimension;
    channel->input_side = corpus->shapes[index].side;
    channel->columns = corpus->columns;
    efv_learn_theta(corpus, model, index);

    const size_t dimension = channel->input_dimension;
    if (recipe->pca > dimension || (recipe->pca && dimension > EFV_MAX_PCA_DIMENSION))
        return EFV_FAIL(context, EFV_ERROR_USAGE,
                        "PCA cannot take %zu dimensions to %zu; it reduces, from at most %d",
                        dimension, recipe->pca, EFV_MAX_PCA_DIMENSION);
    if (!has_mixture(recipe))
        return EFV_OK;
    const size_t kept = recipe->pca ? recipe->pca : dimension;
    EFV_TRY(choose_components(context, recipe, kept, channel->rows_seen));
    if (recipe->mixture.components * kept > EFV_MAX_VECTOR / 2)
        return EFV_FAIL(context, EFV_ERROR_USAGE,
                        "K times the dimension is %zu, over the limit of %d",
                        recipe->mixture.components * kept, EFV_MAX_VECTOR / 2);
    return check_memory(context, recipe, &corpus->shapes[index],
                        EFV_MIN(channel->rows_seen, rows_wanted(recipe)));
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
    EFV_TRY(efv_sample_subset(context, sample, NULL, PCA_FRAME_ROWS, &subset));
    EFV_TRY(efv_pca_frame(context, &subset, centre, scale));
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
    EFV_TRY(efv_mixture_maximise(context, channel->mixture, statistics, 1, subset,
                                 efv_hash(key, channel->iterations), &next, &revived));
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
        if (has_mixture(&model->recipe.channels[i]) && !model->channels[i].fitted)
            wanted[i] = rows_wanted(&model->recipe.channels[i]);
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
    for (size_t i = 0; i < model->recipe.channel_count; i++)
        EFV_TRY(plan_channel(context, corpus, model, i));
    EFV_TRY(efv_checkpoint_restore(context, checkpoint, model));
    EFV_TRY(learn_projections(context, corpus, model));
    EFV_TRY(learn_mixtures(context, corpus, checkpoint, model));
    efv_scratch_trim(context);
    return efv_model_seal(context, model);
}

static efv_status fit(efv_context *context, const efv_settings *settings, efv_corpus corpus,
                      efv_model **model) {
    EFV_SCOPE(context);
    efv_recipe recipe;
    efv_checkpoint checkpoint;
    EFV_TRY(efv_corpus_recipe(context, &corpus, settings, NULL, &recipe));
    EFV_TRY(efv_model_new(context, &recipe, model));
    EFV_TRY(efv_survey(context, *model, &corpus));
    EFV_TRY(efv_checkpoint_begin(context, &corpus, *model, &checkpoint));
    EFV_TRY(efv_learn_vocabulary(context, &corpus, &checkpoint, *model));
    return efv_checkpoint_end(context, &checkpoint);
}

static efv_status fit_as_team(efv_context *context, const efv_settings *settings, efv_corpus corpus,
                              efv_model **model) {
    EFV_OWNED(efv_model) made = NULL;
    EFV_TRY(efv_team_finish(context, fit(context, settings, corpus, &made)));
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
