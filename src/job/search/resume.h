/* What lets a killed index resume: the index as far as it has come. As with job/learn/checkpoint.h,
 * one that cannot be read or written never fails the job. */
#pragma once

#include "job/run.h"
#include "job/search/index.h"

typedef struct efv_index_checkpoint {
    char path[EFV_PATH_SIZE + 32]; /* empty if there are to be none */
    uint64_t job;
    double due;
} efv_index_checkpoint;

/* For a new index that has its keys and knows what was asked. `saved` becomes what the same job
 * left, whose items are its inputs; those that are not yet encoded have no keys. Else it stays
 * NULL. */
efv_status efv_index_checkpoint_begin(efv_context *context, const efv_index *index,
                                      const efv_network *network, const efv_index *previous,
                                      efv_index_checkpoint *checkpoint, efv_index **saved);

efv_status efv_index_checkpoint_if_due(efv_context *context, efv_index_checkpoint *checkpoint,
                                       const efv_index *index, const bool *encoded);

/* Saves the finished index if the run has a place for it, and only then removes the checkpoint. */
efv_status efv_index_checkpoint_end(efv_context *context, const efv_index_checkpoint *checkpoint,
                                    const efv_index *index);
