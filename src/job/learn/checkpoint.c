#include "job/learn/checkpoint.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/random.h"
#include "base/team.h"
#include "model/file.h"

#define PREFIX "efv-checkpoint-"
#define JOB_PREFIX PREFIX "%016" PRIx64 "-"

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

/* Row by row, so that a large array does not delay cancelling. */
static efv_status hash_array(efv_context *context, const efv_array *array, uint64_t *hash) {
    if (!array->rank)
        return EFV_OK;
    const efv_array view = efv_array_strided(array);
    const size_t size = efv_type_size(view.type), row_size = view.shape[1] * view.shape[2] * size;
    const bool contiguous = efv_array_is_contiguous(array);
    *hash = hash_bytes(efv_hash(*hash, view.type), view.shape, sizeof view.shape);
    for (ptrdiff_t i = 0; row_size && i < (ptrdiff_t)view.shape[0]; i++) {
        EFV_TRY(efv_check_cancelled(context));
        const char *row = (const char *)view.data + i * view.strides[0];
        if (contiguous) {
            *hash = hash_bytes(*hash, row, row_size);
            continue;
        }
        for (ptrdiff_t j = 0; j < (ptrdiff_t)view.shape[1]; j++)
            for (ptrdiff_t k = 0; k < (ptrdiff_t)view.shape[2]; k++)
                *hash = hash_bytes(*hash, row + j * view.strides[1] + k * view.strides[2], size);
    }
    return EFV_OK;
}

static efv_status hash_input(efv_context *context, const efv_input *input, uint64_t *hash) {
    if (input->kind == EFV_INPUT_FILE)
        *hash = hash_file(*hash + input->set, input->path);
    else
        EFV_TRY(hash_array(context, &input->array, hash));
    *hash = hash_file(*hash, input->mask_path);
    if (input->boxes)
        *hash = hash_bytes(*hash, input->boxes, input->box_count * sizeof(efv_box));
    return hash_array(context, &input->mask, hash);
}

static efv_status hash_model(efv_context *context, efv_model *model, uint64_t *hash) {
    EFV_FREED char *header = NULL;
    EFV_TRY(efv_model_describe(context, model, &header));
    EFV_TRY(efv_model_list_arrays(context, model));
    *hash = hash_bytes(*hash, header, strlen(header));
    for (size_t i = 0; i < model->recipe.channel_count; i++) /* the header does not show this */
        *hash = efv_hash(*hash, model->recipe.channels[i].chosen_components);
    for (size_t i = 0; i < model->array_count; i++)
        EFV_TRY(hash_array(context, &model->arrays[i].array, hash));
    return EFV_OK;
}

/* The folder is made only when the first checkpoint is due, which is too late to find this out. */
static efv_status check_writable(efv_context *context, const char *folder) {
    char path[EFV_PATH_SIZE];
    memcpy(path, folder, sizeof path);
    if (access(path, W_OK) == 0 || (errno == ENOENT && access(dirname(path), W_OK) == 0))
        return EFV_OK;
    return EFV_FAIL_SYSTEM(context, "write to the checkpoint folder", folder);
}

efv_status efv_checkpoint_begin(efv_context *context, const efv_corpus *corpus, efv_model *model,
                                efv_checkpoint *checkpoint) {
    const efv_job_options *options = efv_job_options_of(context);
    size_t enabled = options->checkpoint[0] != 0;
    EFV_TRY(efv_team_least(context, &enabled));
    *checkpoint = (efv_checkpoint){.enabled = enabled, .options = options, .last_saved = efv_now()};
    if (!enabled)
        return EFV_OK;
    EFV_TRY(check_writable(context, options->checkpoint));
    uint64_t hash = hash_bytes(0, EFV_VERSION, strlen(EFV_VERSION));
    EFV_TRY(hash_model(context, model, &hash));
    for (size_t i = 0; i < corpus->count; i++) {
        efv_input input;
        EFV_TRY(efv_corpus_input(context, corpus, corpus->members[i], &input));
        EFV_TRY(efv_check_cancelled(context));
        if (input.array.device)
            return EFV_FAIL(context, EFV_ERROR_USAGE,
                            "a checkpoint needs its inputs in files or host memory, not on a GPU");
        EFV_TRY(hash_input(context, &input, &hash));
    }
    checkpoint->fingerprint = hash;
    snprintf(checkpoint->vocabulary_path, sizeof checkpoint->vocabulary_path,
             "%s/" JOB_PREFIX "vocabulary", checkpoint->options->checkpoint, hash);
    return EFV_OK;
}

static void close_file(const int *file) {
    if (*file >= 0)
        close(*file);
}

/* The file holds each vector's record and then its checksum. Its name covers the vocabulary too,
 * since a job that resumes on other ranks or processors may round its way to another one. */
efv_status efv_checkpoint_restore_vectors(efv_context *context, efv_checkpoint *checkpoint,
                                          efv_model *model, efv_store *store) {
    EFV_SCOPE(context);
    if (!checkpoint->enabled)
        return EFV_OK;
    uint64_t vocabulary = 0;
    EFV_TRY(hash_model(context, model, &vocabulary));
    snprintf(checkpoint->vectors_path, sizeof checkpoint->vectors_path,
             "%s/" JOB_PREFIX "vectors-%016" PRIx64 "-%u-of-%u", checkpoint->options->checkpoint,
             checkpoint->fingerprint, vocabulary, (unsigned)context->team.rank,
             (unsigned)context->team.size);
    EFV_CLEANUP(close_file) const int file = open(checkpoint->vectors_path, O_RDONLY | O_CLOEXEC);
    const size_t size = store->layout.size, entry_size = size + sizeof(uint64_t);
    uint64_t *entry;
    EFV_SCRATCH(context, entry, entry_size / sizeof *entry);
    for (size_t row = 0; row * size < store->records.size; checkpoint->saved_vectors = ++row) {
        EFV_TRY(efv_check_cancelled(context));
        if (efv_read_at(context, file, "", entry, entry_size, row * entry_size) != EFV_OK ||
            entry[size / sizeof *entry] != hash_bytes(row, entry, size))
            break;
        EFV_TRY(efv_spill_write(context, &store->records, row * size, size, entry));
    }
    return EFV_OK;
}

efv_status efv_checkpoint_save_vectors(efv_context *context, efv_checkpoint *checkpoint,
                                       const efv_store *store, size_t count) {
    const char *path = checkpoint->vectors_path;
    EFV_CLEANUP(close_file) const int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    if (file < 0)
        return EFV_FAIL_SYSTEM(context, "create", path);
    const size_t size = store->layout.size, entry_size = size + sizeof(uint64_t);
    for (size_t row = checkpoint->saved_vectors; row < count; checkpoint->saved_vectors = ++row) {
        EFV_SCOPE(context);
        const void *record;
        EFV_TRY(efv_check_cancelled(context));
        EFV_TRY(efv_store_read(context, store, row, 0, size, NULL, &record));
        const uint64_t checksum = hash_bytes(row, record, size);
        EFV_TRY(efv_write_at(context, file, path, record, size, row * entry_size));
        EFV_TRY(
            efv_write_at(context, file, path, &checksum, sizeof checksum, row * entry_size + size));
    }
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
               "cannot resume, so remove %s", checkpoint->options->checkpoint);
    efv_notice(context, "resuming from %s", checkpoint->options->checkpoint);
    return efv_model_restore_vocabulary(context, archive, model);
}

bool efv_checkpoint_is_due(const efv_checkpoint *checkpoint) {
    return checkpoint->enabled &&
           efv_now() - checkpoint->last_saved >= checkpoint->options->checkpoint_interval;
}

efv_status efv_checkpoint_save(efv_context *context, efv_checkpoint *checkpoint, efv_model *model) {
    if (mkdir(checkpoint->options->checkpoint, 0700) != 0 && errno != EEXIST)
        return EFV_FAIL_SYSTEM(context, "create the checkpoint folder",
                               checkpoint->options->checkpoint);
    if (context->team.rank == 0 && !checkpoint->vocabulary_saved) {
        EFV_TRY(efv_model_list_arrays(context, model));
        EFV_TRY(efv_model_save(context, model, checkpoint->vocabulary_path));
        checkpoint->vocabulary_saved = model->dimension > 0;
    }
    checkpoint->last_saved = efv_now();
    return EFV_OK;
}

/* Removes the job's files and, from the model's own folder, those that earlier jobs left. */
static void remove_files(const efv_checkpoint *checkpoint) {
    const efv_job_options *options = checkpoint->options;
    char prefix[64] = PREFIX;
    if (options->checkpoint_chosen)
        snprintf(prefix, sizeof prefix, JOB_PREFIX, checkpoint->fingerprint);
    DIR *folder = opendir(options->checkpoint);
    if (!folder)
        return;
    bool removed = false;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (strncmp(entry->d_name, prefix, strlen(prefix)) == 0)
            removed |= unlinkat(dirfd(folder), entry->d_name, 0) == 0;
    closedir(folder);
    if (removed)
        rmdir(options->checkpoint);
}

efv_status efv_checkpoint_end(efv_context *context, const efv_checkpoint *checkpoint,
                              const efv_model *model) {
    double all_have_finished = 0;
    EFV_TRY(efv_team_sum(context, &all_have_finished, 1));
    if (context->team.rank != 0)
        return EFV_OK;
    if (checkpoint->options->output[0])
        EFV_TRY(efv_model_save(context, model, checkpoint->options->output));
    if (checkpoint->enabled)
        remove_files(checkpoint);
    return EFV_OK;
}
