/* The inputs of a learning job. A survey reads each once, to find bad files before any long work
 * and to count the rows that it gives. */
#pragma once

#include "extractor/network/cache.h"
#include "model/model.h"

typedef struct efv_corpus {
    const efv_input *inputs;
    size_t input_count;
    efv_batch_reader *read; /* in place of those; only the calling thread may use it, in order */
    void *user;
    /* What to do with a bad input, as in efv_map; by default, efv_skip_or_fail. */
    efv_status (*recover)(efv_context *context, size_t item, efv_status status, void *job);

    /* Set by efv_survey. A job may narrow the members of a copy, as a fold does. */
    size_t count, member_capacity;
    size_t *members; /* rising indices of the inputs in use */
    size_t channel_count, row_capacity;
    size_t *rows;          /* by input, then by channel */
    float *magnifications; /* likewise */
    float *sides;          /* by input: the width and the height */
    char *summaries; /* of each image's intensities, if the model has yet to learn its ranges */
    size_t magnification_capacity, side_capacity, summary_size, summary_capacity;
    efv_output_cache *cache;           /* NULL without a network */
    efv_rows shapes[EFV_MAX_CHANNELS]; /* of rows before PCA */
    efv_columns columns;               /* of the first table with a header */
    bool seekable;                     /* any rows can be read again at little cost */
} efv_corpus;

/* `EFV_CORPUS corpus = {...};` releases what its survey found when it goes out of scope. */
void efv_corpus_clear(efv_corpus *corpus);
#define EFV_CORPUS EFV_CLEANUP(efv_corpus_clear) efv_corpus

/* The recipe that `settings` give for these inputs, reusing `vocabulary` if there is one. */
efv_status efv_corpus_recipe(efv_context *context, const efv_corpus *corpus,
                             const efv_settings *settings, const efv_model *vocabulary,
                             efv_recipe *recipe);

/* The model need not have learned anything yet. */
efv_status efv_survey(efv_context *context, const efv_model *model, efv_corpus *corpus);

/* Learns the ranges from the members, if they are pending. */
efv_status efv_corpus_learn_ranges(efv_context *context, const efv_corpus *corpus,
                                   efv_radiometry *radiometry);

efv_status efv_corpus_input(efv_context *context, const efv_corpus *corpus, size_t index,
                            efv_input *input);

/* Opens a member, unless it has changed since the survey. `room` must outlive the source. */
efv_status efv_corpus_open(efv_context *context, const efv_corpus *corpus, const efv_model *model,
                           size_t member, efv_input *room, efv_source *source);

/* The failure of an input that is no longer what the survey found. */
efv_status efv_corpus_changed(efv_context *context, const efv_source *source);

static inline size_t efv_corpus_rows(const efv_corpus *corpus, size_t member, size_t channel) {
    return corpus->rows[corpus->members[member] * corpus->channel_count + channel];
}

size_t efv_corpus_total_rows(const efv_corpus *corpus, size_t channel);
