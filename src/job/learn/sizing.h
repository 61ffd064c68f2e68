/* The sizes of a vocabulary, which follow from its recipe and the survey of its corpus. */
#pragma once

#include "job/learn/corpus.h"

/* Settles the intensity ranges, and each channel's input shape, theta and K, so that a job that is
 * impossible or too large for the memory allowed fails before any long work. */
efv_status efv_size_vocabulary(efv_context *context, const efv_corpus *corpus, efv_model *model);

/* Records the sizes of the training inputs: theta of eq. 6, which is the mean number of their rows,
 * and the factors by which the images were scaled. */
void efv_learn_sizes(const efv_corpus *corpus, efv_model *model, size_t channel);

efv_status efv_learn_image_size(efv_context *context, const efv_corpus *corpus,
                                efv_image_size *size);

static inline size_t efv_rows_wanted(const efv_channel_recipe *recipe) {
    return recipe->samples ? recipe->samples : SIZE_MAX;
}

enum { EFV_PCA_ROWS = 100000 };

static inline size_t efv_pca_rows_wanted(const efv_channel_recipe *recipe) {
    return recipe->samples ? EFV_MIN(recipe->samples, (size_t)EFV_PCA_ROWS) : SIZE_MAX;
}
