#include "job/search/resume.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/map.h"
#include "base/random.h"
#include "job/fingerprint.h"

/* A checkpoint grows with the collection, so the time between two must grow as well. */
enum { WORK_OVER_SAVING = 20 };

static efv_status hash_job(efv_context *context, const efv_index *index, const efv_network *network,
                           const efv_index *previous, uint64_t *hash) {
    EFV_FREED char *asked = NULL;
    EFV_TRY(efv_json_to_text(context, json_incref(index->asked), &asked));
    *hash = efv_hash_bytes(index->vocabulary, asked, strlen(asked));
    for (size_t i = 0; i < index->summary.count; i++)
        *hash = efv_hash(*hash, index->keys[i].content);
    if (network)
        *hash = efv_hash_bytes(*hash, network->bytes, network->size);
    return previous ? efv_hash_model(context, previous->model, hash) : EFV_OK;
}

efv_status efv_index_checkpoint_begin(efv_context *context, const efv_index *index,
                                      const efv_network *network, const efv_index *previous,
                                      efv_index_checkpoint *checkpoint, efv_index **saved) {
    const efv_job_options *options = efv_job_options_of(context);
    if (!options->checkpoint[0])
        return EFV_OK;
    /* Several jobs may share a folder that the user chose. */
    const size_t named = options->checkpoint_chosen ? strlen(options->output) : 0;
    snprintf(checkpoint->path, sizeof checkpoint->path, "%s/index-%08x", options->checkpoint,
             (unsigned)efv_hash_bytes(0, options->output, named));
    checkpoint->due = efv_now() + options->checkpoint_interval;
    EFV_TRY(hash_job(context, index, network, previous, &checkpoint->job));
    if (access(checkpoint->path, F_OK) != 0)
        return EFV_OK;
    EFV_OWNED(efv_index) found = NULL;
    const efv_status status = efv_index_load(context, checkpoint->path, &found);
    if (!efv_is_input_failure(status))
        EFV_TRY(status);
    if (status != EFV_OK) {
        efv_notice(context, "starting afresh: %s", context->message);
    } else if (found->job != checkpoint->job || !found->model ||
               found->summary.count != index->summary.count) {
        efv_notice(context, "starting afresh: the checkpoint in %s is of other inputs or settings",
                   options->checkpoint);
    } else {
        efv_notice(context, "resuming from %s", options->checkpoint);
        *saved = EFV_TAKE(found);
    }
    return EFV_OK;
}

static efv_status save(efv_context *context, const efv_index_checkpoint *checkpoint,
                       const efv_index *index, const bool *encoded) {
    EFV_SCOPE(context);
    const char *folder = efv_job_options_of(context)->checkpoint;
    if (mkdir(folder, 0700) != 0 && errno != EEXIST)
        return EFV_FAIL_SYSTEM(context, "create the checkpoint folder", folder);
    efv_index partial = *index;
    partial.job = checkpoint->job;
    EFV_SCRATCH(context, partial.keys, index->summary.count);
    for (size_t i = 0; i < index->summary.count; i++)
        partial.keys[i] = encoded[i] ? index->keys[i] : (efv_item_keys){0};
    return efv_index_save(context, &partial, checkpoint->path);
}

efv_status efv_index_checkpoint_if_due(efv_context *context, efv_index_checkpoint *checkpoint,
                                       const efv_index *index, const bool *encoded) {
    const double start = efv_now();
    if (!checkpoint->path[0] || start < checkpoint->due)
        return EFV_OK;
    const efv_status status = save(context, checkpoint, index, encoded);
    const double now = efv_now();
    checkpoint->due = now + fmax(efv_job_options_of(context)->checkpoint_interval,
                                 WORK_OVER_SAVING * (now - start));
    if (!efv_is_input_failure(status))
        return status;
    efv_notice(context, "going on without checkpoints: %s", context->message);
    checkpoint->due = INFINITY;
    return EFV_OK;
}

efv_status efv_index_checkpoint_end(efv_context *context, const efv_index_checkpoint *checkpoint,
                                    const efv_index *index) {
    const efv_job_options *options = efv_job_options_of(context);
    if (options->output[0])
        EFV_TRY(efv_index_save(context, index, options->output));
    if (checkpoint->path[0] && unlink(checkpoint->path) == 0)
        rmdir(options->checkpoint);
    return EFV_OK;
}
