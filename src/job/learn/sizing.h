/* The sizes of a vocabulary, which follow from its recipe and the survey of its corpus. */
#pragma once

#include "job/learn/corpus.h"

/* Settles each channel's input shape, theta and K, so that a job that is impossible or too large
 * for the memory allowed fails before any long work. */
efv_status efv_size_vocabulary(efv_context *context, const efv_corpus *corpus, efv_model *model);

/* Sets theta of eq. 6 to the mean size of the corpus's sets. */
void efv_learn_theta(const efv_corpus *corpus, efv_model *model, size_t channel);

static inline size_t efv_rows_wanted(const efv_channel_recipe *recipe) {
    return recipe->samples ? recipe->samples : SIZE_MAX;
}
