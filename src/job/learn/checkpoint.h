/* What lets a killed job resume. A checkpoint that cannot be read or written never fails the job,
 * which says why and goes on without it. With no checkpoint folder, all of this does nothing. */
#pragma once

#include <stdio.h>

#include "job/learn/corpus.h"
#include "job/run.h"

typedef struct efv_checkpoint {
    const efv_job_options *options;
    bool enabled;                   /* the same on all ranks */
    bool saving;                    /* this rank has not had to give up */
    bool resumed, vocabulary_saved; /* in its final form */
    char name[96];                  /* how the names of its files start */
    char vocabulary_path[EFV_PATH_SIZE + 192], vectors_path[EFV_PATH_SIZE + 192];
    uint64_t vectors_key;
    size_t saved_vectors; /* of this rank */
    double last_saved;
    FILE *lock;
} efv_checkpoint;

/* `EFV_CHECKPOINT checkpoint = {0};` is unlocked when it goes out of scope. */
void efv_checkpoint_unlock(efv_checkpoint *checkpoint);
#define EFV_CHECKPOINT EFV_CLEANUP(efv_checkpoint_unlock) efv_checkpoint

/* Collective. For a new model, with or without a vocabulary. */
efv_status efv_checkpoint_begin(efv_context *context, const efv_corpus *corpus, efv_model *model,
                                efv_checkpoint *checkpoint);

/* Collective. Fills a new model with as much of its vocabulary as was saved. */
efv_status efv_checkpoint_restore(efv_context *context, efv_checkpoint *checkpoint,
                                  efv_model *model);

/* Puts into the store this rank's first `saved_vectors`: those that were saved and are intact. */
efv_status efv_checkpoint_restore_vectors(efv_context *context, efv_checkpoint *checkpoint,
                                          const efv_model *model, efv_store *store);

bool efv_checkpoint_is_due(const efv_checkpoint *checkpoint);

/* Saves the vocabulary as it stands. */
efv_status efv_checkpoint_save(efv_context *context, efv_checkpoint *checkpoint, efv_model *model);

/* Also saves the store's first `count` vectors, while later ones may still be being put. */
efv_status efv_checkpoint_save_vectors(efv_context *context, efv_checkpoint *checkpoint,
                                       efv_model *model, const efv_store *store, size_t count);

/* Collective, for a job that has succeeded. Saves the model if the run has a place for it, and only
 * then removes the checkpoint. */
efv_status efv_checkpoint_end(efv_context *context, efv_checkpoint *checkpoint,
                              const efv_model *model);
