/* The inputs of a learning job, each read once to see that it can be, and how many rows it gives.
 */
#pragma once

#include "extractor/source.h"

typedef struct efv_corpus {
    const efv_input *inputs; /* or else, only to be read in order by the calling thread: */
    efv_batch_reader *read;
    void *user;
    size_t input_count;

    /* Set by efv_survey. A job may narrow the members further, as a fold does. */
    size_t count;
    const size_t *members;             /* rising indices of the inputs in use */
    const size_t *rows;                /* by input, then by channel */
    efv_rows shapes[EFV_MAX_CHANNELS]; /* of raw rows */
    efv_columns columns;               /* of the first table with a header */
    bool seekable;                     /* any rows can be read again at little cost */
} efv_corpus;

/* The recipe that `settings` give for these inputs, reusing `vocabulary` if there is one. */
efv_status efv_corpus_recipe(efv_context *context, const efv_corpus *corpus,
                             const efv_settings *settings, const efv_model *vocabulary,
                             efv_recipe *recipe);

/* Uses scratch memory of the caller's scope. The model need only have its recipe. */
efv_status efv_survey(efv_context *context, const efv_model *model, efv_corpus *corpus);

efv_status efv_corpus_input(efv_context *context, const efv_corpus *corpus, size_t index,
                            efv_input *input);

/* `room` holds a batch's input for as long as the source is open. */
efv_status efv_corpus_open(efv_context *context, const efv_corpus *corpus, const efv_recipe *recipe,
                           size_t input, efv_input *room, efv_source *source);

static inline size_t efv_corpus_rows(const efv_corpus *corpus, const efv_recipe *recipe,
                                     size_t member, size_t channel) {
    return corpus->rows[corpus->members[member] * recipe->channel_count + channel];
}

size_t efv_corpus_total_rows(const efv_corpus *corpus, const efv_recipe *recipe, size_t channel);
