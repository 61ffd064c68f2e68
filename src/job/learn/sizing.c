#include "job/learn/sizing.h"

#include "base/number.h"
#include "mixture/start.h"

/* With K left to us, it is the largest power of two within these. */
enum {
    MOST_COMPONENTS = 256,
    FEWEST_COMPONENTS = 16,
    MOST_MEANS = 1 << 14, /* K times D */
    ROWS_PER_COMPONENT = 40
};

void efv_learn_sizes(const efv_corpus *corpus, efv_model *model, size_t channel) {
    const size_t rows = efv_corpus_total_rows(corpus, channel);
    model->channels[channel].theta = (double)rows / (double)corpus->count;
    double least = INFINITY, most = 0, logarithms = 0, known = 0;
    for (size_t i = 0; i < corpus->count; i++) {
        const double factor =
            corpus->magnifications[corpus->members[i] * corpus->channel_count + channel];
        if (factor > 0) {
            least = fmin(least, factor);
            most = fmax(most, factor);
            logarithms += log(factor);
            known++;
        }
    }
    model->feeds[channel].magnification =
        known > 0 ? (efv_magnification){least, exp(logarithms / known), most}
                  : (efv_magnification){0};
}

efv_status efv_learn_image_size(efv_context *context, const efv_corpus *corpus,
                                efv_image_size *size) {
    EFV_SCOPE(context);
    const size_t count = corpus->count;
    float *widths, *heights;
    EFV_SCRATCH(context, widths, count);
    EFV_SCRATCH(context, heights, count);
    for (size_t i = 0; i < count; i++) {
        widths[i] = corpus->sides[2 * corpus->members[i]];
        heights[i] = corpus->sides[2 * corpus->members[i] + 1];
    }
    qsort(widths, count, sizeof *widths, efv_compare_floats);
    qsort(heights, count, sizeof *heights, efv_compare_floats);
    *size = (efv_image_size){(size_t)widths[count / 2], (size_t)heights[count / 2],
                             (size_t)widths[count - 1], (size_t)heights[count - 1]};
    return EFV_OK;
}

static efv_status choose_components(efv_context *context, efv_channel_recipe *recipe,
                                    size_t dimension, size_t rows) {
    size_t *components = &recipe->mixture.components;
    rows = EFV_MIN(rows, efv_rows_wanted(recipe));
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
    const size_t preferred = *components;
    while (*components > 1 && *components * ROWS_PER_COMPONENT > rows)
        *components /= 2;
    if (*components < preferred)
        efv_notice(context, "lowering K from %zu to %zu, as there are only %zu descriptors",
                   preferred, *components, rows);
    return EFV_OK;
}

/* What a fit cannot spill: the rows that it starts from, their working copy, and several arrays the
 * size of the mixture, or what its PCA needs. */
static efv_status check_memory(efv_context *context, const efv_channel_recipe *recipe,
                               const efv_rows *shape, size_t available) {
    enum { PROGRAM_BYTES = 16 << 20, MIXTURE_COPIES = 12 };
    const size_t components = recipe->mixture.components;
    const size_t dimension = recipe->pca ? recipe->pca : shape->dimension;
    const size_t rows = EFV_MIN(available, efv_rows_wanted(recipe));
    const size_t start = EFV_MIN(rows, efv_mixture_start_size(components, dimension));
    const size_t row = efv_row_size(recipe->pca ? EFV_ROWS_FLOAT : shape->type, dimension);
    const size_t mixture = start * (row + dimension * sizeof(float)) +
                           MIXTURE_COPIES * components * dimension * sizeof(double);
    const size_t pca_rows = EFV_MIN(available, efv_pca_rows_wanted(recipe));
    const size_t pca = recipe->pca ? efv_pca_memory(pca_rows, shape->dimension, recipe->pca) : 0;
    const size_t needed = PROGRAM_BYTES + EFV_MAX(mixture, pca);
    if (needed <= efv_memory_budget(context))
        return EFV_OK;
    return EFV_FAIL(context, EFV_ERROR_MEMORY,
                    "fitting K = %zu in %zu dimensions needs a memory of %zuM or more", components,
                    shape->dimension, (needed >> 20) + 1);
}

/* Nearly the length that efv_model_complete will find, and never more. */
static efv_status check_length(efv_context *context, const efv_model *model) {
    size_t length = 0;
    for (size_t i = 0; i < model->recipe.channel_count; i++) {
        const efv_channel_recipe *recipe = &model->recipe.channels[i];
        const size_t encoder = recipe->encoding.encoder;
        if (!efv_has_mixture(recipe))
            continue;
        size_t width = recipe->pca ? recipe->pca : model->channels[i].feed->dimension;
        if (recipe->mixture.components * width > EFV_MAX_VECTOR / 2)
            return EFV_FAIL(context, EFV_ERROR_USAGE,
                            "K times the dimension is %zu, over the limit of %d",
                            recipe->mixture.components * width, EFV_MAX_VECTOR / 2);
        if (encoder == EFV_ENCODER_BOW)
            width = 1;
        else if (encoder == EFV_ENCODER_FISHER && efv_family_of(recipe)->lift == EFV_LIFT_QUADRATIC)
            width *= 2;
        efv_pooling pooling;
        EFV_TRY(efv_pooling_of(context, &model->recipe, recipe, &pooling));
        length += pooling.region_count * recipe->mixture.components * width;
    }
    return efv_check_vector_length(context, length);
}

static efv_status size_channel(efv_context *context, const efv_corpus *corpus, efv_model *model,
                               size_t index) {
    efv_channel *channel = &model->channels[index];
    efv_channel_recipe *recipe = &model->recipe.channels[index];
    channel->rows_seen = efv_corpus_total_rows(corpus, index);
    if (!channel->rows_seen)
        return EFV_FAIL(context, EFV_ERROR_INPUT, "%s",
                        model->recipe.images
                            ? "no patch fits in any image or mask; raise max-zoom or lower patch"
                            : "the inputs hold no descriptors");
    channel->feed->dimension = corpus->shapes[index].dimension;
    channel->feed->side = corpus->shapes[index].side;
    channel->feed->columns = corpus->columns;
    efv_learn_sizes(corpus, model, index);

    const size_t dimension = channel->feed->dimension;
    if (recipe->pca > dimension || (recipe->pca && dimension > EFV_MAX_PCA_DIMENSION))
        return EFV_FAIL(context, EFV_ERROR_USAGE,
                        "PCA cannot take %zu dimensions to %zu; it reduces, from at most %d",
                        dimension, recipe->pca, EFV_MAX_PCA_DIMENSION);
    const size_t kept = recipe->pca ? recipe->pca : dimension;
    if (efv_is_field(recipe))
        return EFV_OK;
    if (!efv_has_mixture(recipe)) { /* the encoder knows which codes it can count */
        EFV_OWNED(efv_encoder) trial = NULL;
        return efv_encoder_new(context, &recipe->encoding, NULL, kept, &trial);
    }
    if (channel->mixture) /* EM goes on from it */
        return EFV_OK;
    return choose_components(context, recipe, kept, channel->rows_seen);
}

efv_status efv_size_vocabulary(efv_context *context, const efv_corpus *corpus, efv_model *model) {
    EFV_TRY(efv_corpus_learn_ranges(context, corpus, &model->radiometry));
    efv_output_cache_expect(corpus->cache, &model->radiometry);
    for (size_t i = 0; i < model->recipe.channel_count; i++)
        EFV_TRY(size_channel(context, corpus, model, i));
    EFV_TRY(check_length(context, model));
    for (size_t i = 0; i < model->recipe.channel_count; i++) {
        const efv_channel_recipe *recipe = &model->recipe.channels[i];
        if (efv_has_mixture(recipe))
            EFV_TRY(
                check_memory(context, recipe, &corpus->shapes[i], model->channels[i].rows_seen));
    }
    return EFV_OK;
}
