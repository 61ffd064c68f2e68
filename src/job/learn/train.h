/* Learning a head, with the vocabulary under it. */
#pragma once

#include "job/learn/training.h"

/* `EFV_TRAINING training = {0};` is released when it goes out of scope. */
void efv_training_clear(efv_training *training);
#define EFV_TRAINING EFV_CLEANUP(efv_training_clear) efv_training

/* Uses scratch memory of the caller's scope. */
efv_status efv_training_prepare(efv_context *context, const efv_settings *settings,
                                const efv_model *vocabulary, const efv_dataset *dataset,
                                efv_training *training);

/* A model for the survey, which has only any given vocabulary. On failure the caller still frees
 * it. */
efv_status efv_training_blank(efv_context *context, const efv_training *training,
                              efv_model **model);

/* Learns from the members of the training's corpus. A fold keeps no checkpoints, and its model goes
 * on using the corpus's cache. On failure the caller still frees the model. */
efv_status efv_training_run(efv_context *context, const efv_training *given, bool fold,
                            efv_model **model);

/* The steps of a fold up to the head: a vocabulary, and the members' vectors. On failure the caller
 * still frees both. */
efv_status efv_training_encode(efv_context *context, const efv_training *training,
                               efv_model **model, efv_store **vectors);
