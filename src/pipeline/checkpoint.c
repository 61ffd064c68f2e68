#include "pipeline/checkpoint.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/random.h"
#include "base/team.h"
#include "pipeline/model_file.h"

static const char PREFIX[] = "efv-checkpoint-";

static uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size) {
    for (size_t done = 0; done < size; done += sizeof hash) {
        uint64_t word = 0;
        memcpy(&word, (const char *)bytes + done, EFV_MIN(sizeof word, size - done));
        hash = efv_hash(hash, word);
    }
    return efv_hash(hash, size);
}

static uint64_t hash_file(uint64_t hash, const char *path) {
    struct stat status;
    if (!path || stat(path, &status) != 0)
        return efv_hash(hash, 0);
    const int64_t version[] = {status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
    return hash_bytes(hash_bytes(hash, path, strlen(path)), version, sizeof version);
}

static uint64_t hash_array(uint64_t hash, const efv_array *array) {
    const efv_array view = efv_array_strided(array);
    const size_t size = efv_type_size(view.type);
    hash = hash_bytes(efv_hash(hash, view.type), view.shape, sizeof view.shape);
    if (!view.rank || efv_array_is_contiguous(array))
        return hash_bytes(hash, view.data, view.rank ? efv_array_count(array) * size : 0);
    for (ptrdiff_t i = 0; i < (ptrdiff_t)view.shape[0]; i++)
        for (ptrdiff_t j = 0; j < (ptrdiff_t)view.shape[1]; j++)
            for (ptrdiff_t k = 0; k < (ptrdiff_t)view.shape[2]; k++)
                hash = hash_bytes(hash,
                                  (const char *)view.data + i * view.strides[0] +
                                      j * view.strides[1] + k * view.strides[2],
                                  size);
    return hash;
}

static uint64_t hash_input(uint64_t hash, const efv_input *input) {
    hash = input->kind == EFV_INPUT_FILE ? hash_file(hash, input->path)
                                         : hash_array(hash, &input->array);
    hash = hash_array(hash_file(hash, input->mask_path), &input->mask);
    return hash_bytes(efv_hash(hash, !input->boxes), input->boxes,
                      input->box_count * sizeof(efv_box));
}

efv_status efv_checkpoint_begin(efv_context *context, const efv_corpus *corpus, efv_model *model,
                                efv_checkpoint *checkpoint) {
    *checkpoint = (efv_checkpoint){.enabled = context->checkpoint[0], .last_saved = efv_now()};
    if (!checkpoint->enabled)
        return EFV_OK;
    EFV_FREED char *header = NULL;
    EFV_TRY(efv_model_describe(context, model, &header));
    EFV_TRY(efv_model_list_arrays(context, model));
    uint64_t hash = hash_bytes(0, EFV_VERSION, strlen(EFV_VERSION));
    hash = hash_bytes(hash, header, strlen(header));
    for (size_t i = 0; i < model->array_count; i++)
        hash = hash_array(hash, &model->arrays[i].array);
    for (size_t i = 0; i < corpus->count; i++) {
        efv_input input;
        EFV_TRY(efv_corpus_input(context, corpus, corpus->members[i], &input));
        EFV_TRY(efv_check_cancelled(context));
        if (input.array.device)
            return EFV_FAIL(context, EFV_ERROR_USAGE,
                            "a checkpoint needs its inputs in files or host memory, not on a GPU");
        hash = hash_input(hash, &input);
    }
    snprintf(checkpoint->vocabulary_path, sizeof checkpoint->vocabulary_path,
             "%s/%s%016llx-vocabulary", context->checkpoint, PREFIX, (unsigned long long)hash);
    snprintf(checkpoint->vectors_path, sizeof checkpoint->vectors_path,
             "%s/%s%016llx-vectors-%u-of-%u", context->checkpoint, PREFIX, (unsigned long long)hash,
             (unsigned)context->team.rank, (unsigned)context->team.size);
    return EFV_OK;
}

efv_status efv_checkpoint_restore(efv_context *context, const efv_checkpoint *checkpoint,
                                  efv_model *model) {
    if (!checkpoint->enabled)
        return EFV_OK;
    /* Ranks must agree, even if they do not all see the file yet. */
    double missing = access(checkpoint->vocabulary_path, F_OK) != 0;
    EFV_TRY(efv_team_sum(context, &missing, 1));
    if (missing > 0)
        return EFV_OK;
    EFV_OWNED(efv_archive) archive = NULL;
    EFV_TRY_IN(context, efv_archive_read(context, checkpoint->vocabulary_path, true, &archive),
               "cannot resume, so remove %s", context->checkpoint);
    efv_notice(context, "resuming from %s", context->checkpoint);
    return efv_model_restore_vocabulary(context, archive, model);
}

bool efv_checkpoint_is_due(const efv_context *context, const efv_checkpoint *checkpoint) {
    return checkpoint->enabled &&
           efv_now() - checkpoint->last_saved >= context->checkpoint_interval;
}

efv_status efv_checkpoint_save(efv_context *context, efv_checkpoint *checkpoint, efv_model *model) {
    if (mkdir(context->checkpoint, 0700) != 0 && errno != EEXIST)
        return EFV_FAIL_SYSTEM(context, "create the checkpoint folder", context->checkpoint);
    if (context->team.rank == 0 && !checkpoint->vocabulary_saved) {
        EFV_TRY(efv_model_list_arrays(context, model));
        EFV_TRY(efv_model_save(context, model, checkpoint->vocabulary_path));
        checkpoint->vocabulary_saved = model->dimension > 0;
    }
    checkpoint->last_saved = efv_now();
    return EFV_OK;
}

efv_status efv_checkpoint_end(efv_context *context, const efv_checkpoint *checkpoint) {
    if (!checkpoint->enabled)
        return EFV_OK;
    double all_have_finished = 0;
    EFV_TRY(efv_team_sum(context, &all_have_finished, 1));
    if (!context->keep_checkpoint)
        efv_checkpoint_remove(context);
    return EFV_OK;
}

void efv_checkpoint_remove(const efv_context *context) {
    DIR *folder = context->team.rank == 0 ? opendir(context->checkpoint) : NULL;
    if (!folder)
        return;
    bool removed = false;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (strncmp(entry->d_name, PREFIX, strlen(PREFIX)) == 0)
            removed |= unlinkat(dirfd(folder), entry->d_name, 0) == 0;
    closedir(folder);
    if (removed)
        rmdir(context->checkpoint);
}
