/* What lets a killed job resume. Files are named by a fingerprint of the job, so that those of any
 * other job are never used. With no checkpoint folder, all of this does nothing. */
#pragma once

#include "job/learn/corpus.h"
#include "job/run.h"

typedef struct efv_checkpoint {
    bool enabled, vocabulary_saved; /* in its final form */
    const efv_job_options *options;
    uint64_t fingerprint;
    double last_saved;
    size_t saved_vectors; /* of this rank */
    char vocabulary_path[EFV_PATH_SIZE + 96], vectors_path[EFV_PATH_SIZE + 96];
} efv_checkpoint;

/* For a new model, with or without a vocabulary. */
efv_status efv_checkpoint_begin(efv_context *context, const efv_corpus *corpus, efv_model *model,
                                efv_checkpoint *checkpoint);

/* Fills a new model with as much of its vocabulary as was saved. */
efv_status efv_checkpoint_restore(efv_context *context, const efv_checkpoint *checkpoint,
                                  efv_model *model);

/* Puts into the store the first `saved_vectors` of this rank, as far as they are intact. */
efv_status efv_checkpoint_restore_vectors(efv_context *context, efv_checkpoint *checkpoint,
                                          efv_model *model, efv_store *store);

bool efv_checkpoint_is_due(const efv_checkpoint *checkpoint);

/* Makes the folder, and saves the vocabulary as it stands. */
efv_status efv_checkpoint_save(efv_context *context, efv_checkpoint *checkpoint, efv_model *model);

/* Saves the store's first `count` vectors, while later ones may still be being put. */
efv_status efv_checkpoint_save_vectors(efv_context *context, efv_checkpoint *checkpoint,
                                       const efv_store *store, size_t count);

/* For a job that has succeeded: saves the model if the run has a place for it, and only then
 * removes the checkpoint. */
efv_status efv_checkpoint_end(efv_context *context, const efv_checkpoint *checkpoint,
                              const efv_model *model);
