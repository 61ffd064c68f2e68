/* The rows that a channel learns from: all that a corpus has, or a draw that depends only on the
 * seed. Each rank has those of its own inputs, which it keeps in memory, spills to a file, or reads
 * again from where they came, as the memory allowed dictates. The rows are the same either way. */
#pragma once

#include "base/spill.h"
#include "job/learn/corpus.h"

typedef struct efv_channel_sample {
    const efv_corpus *corpus;
    const efv_model *model;
    size_t channel;
    uint64_t key;
    size_t share;         /* how many members this rank holds */
    efv_rows shape;       /* its count is this rank's */
    size_t total;         /* of the whole team */
    size_t *starts;       /* of each member's rows among the team's, and then the total */
    size_t *local_starts; /* the same for this rank's members and rows */
    efv_spill kept;       /* empty if the rows are read again */
    bool pooled;          /* as by efv_sample_pool */
} efv_channel_sample;

typedef struct efv_samples {
    efv_channel_sample channels[EFV_MAX_CHANNELS];
} efv_samples;

/* Draws up to wanted[c] rows, which may be 0, for each channel c in one pass over the corpus. They
 * are raw for a channel that awaits its PCA, and otherwise as its mixture takes them. Beyond
 * `inputs` images, no more are described than the draw needs. */
efv_status efv_samples_draw(efv_context *context, const efv_corpus *corpus, const efv_model *model,
                            const size_t *wanted, size_t inputs, uint64_t key,
                            efv_samples **samples);
void efv_samples_free(efv_samples *samples);
EFV_DEFINE_OWNED(efv_samples)

/* Some of this rank's rows: a view, or in scratch memory of the caller's scope. */
efv_status efv_sample_read(efv_context *context, const efv_channel_sample *sample, size_t first,
                           size_t count, efv_rows *rows);

/* Up to `count` of the team's rows, the same on every rank, in scratch memory of the caller's
 * scope. `resident` is NULL, or what efv_sample_to_device gave. */
efv_status efv_sample_subset(efv_context *context, const efv_channel_sample *sample,
                             const efv_rows *resident, size_t count, efv_rows *subset);

/* Gives every rank all the team's rows, in the order that one process would have them. Afterwards
 * the sample can only be read. */
efv_status efv_sample_pool(efv_context *context, efv_channel_sample *sample);
