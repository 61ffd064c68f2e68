/* Each capital word in these file names is a hash:
 *
 *     efv-checkpoint-SETTINGS-INPUTS-lock-rank
 *     efv-checkpoint-SETTINGS-INPUTS-VERSIONS-vocabulary
 *     efv-checkpoint-SETTINGS-INPUTS-VERSIONS-vectors-VOCABULARY-rank-of-ranks
 *
 * So the files of another job are never used, and their names tell why. All that is read is checked
 * and copied, and nothing that later happens to the files can reach the running job. */
#include "job/learn/checkpoint.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/map.h"
#include "base/team.h"
#include "job/fingerprint.h"
#include "model/file.h"

#define PREFIX "efv-checkpoint-"
#define HASH "%016" PRIx64 "-"

/* How much of a name is shared by all checkpoints, those of the same settings, and of one job. */
enum { ANY_JOB = sizeof PREFIX - 1, SAME_SETTINGS = ANY_JOB + 17, SAME_JOB = SAME_SETTINGS + 17 };

static const char *folder_of(const efv_checkpoint *checkpoint) {
    return checkpoint->options->checkpoint;
}

/* Opens and locks a rank's lock file, for the job that has a file called `name`. Returns false only
 * if another job holds it: a file system without locks still has the checksums. */
static bool try_lock(const char *folder, const char *name, size_t rank, bool create, FILE **lock) {
    char path[EFV_PATH_SIZE + 128];
    snprintf(path, sizeof path, "%s/%.*slock-%zu", folder, SAME_JOB, name, rank);
    *lock = fopen(path, create ? "ae" : "r+e");
    if (!*lock || flock(fileno(*lock), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
        return true;
    fclose(EFV_TAKE(*lock));
    return false;
}

static void unlock(FILE **lock) {
    if (!*lock)
        return;
    flock(fileno(*lock), LOCK_UN); /* closing is not enough if the process has forked */
    fclose(EFV_TAKE(*lock));
}

void efv_checkpoint_unlock(efv_checkpoint *checkpoint) { unlock(&checkpoint->lock); }

/* Whether some saved data has a name that starts with the first `length` characters of `name`. */
static bool has_data(const efv_checkpoint *checkpoint, const char *name, size_t length) {
    DIR *folder = opendir(folder_of(checkpoint));
    if (!folder)
        return false;
    bool found = false;
    for (const struct dirent *entry; !found && (entry = readdir(folder));)
        found = strncmp(entry->d_name, name, length) == 0 && !strstr(entry->d_name, "-lock-");
    closedir(folder);
    return found;
}

static void pass_over(efv_context *context, const efv_checkpoint *checkpoint, const char *reason) {
    efv_notice(context, "not using the checkpoint in %s: %s", folder_of(checkpoint), reason);
}

static void explain_other_checkpoints(efv_context *context, const efv_checkpoint *checkpoint) {
    const char *name = checkpoint->name;
    if (has_data(checkpoint, name, strlen(name)))
        return;
    if (has_data(checkpoint, name, SAME_JOB))
        pass_over(context, checkpoint, "the input files have changed since");
    else if (has_data(checkpoint, name, SAME_SETTINGS))
        pass_over(context, checkpoint, "it is for other inputs");
    else if (has_data(checkpoint, name, ANY_JOB))
        pass_over(context, checkpoint, "it is for other settings, or another version of efv");
}

/* The folder is made only when the first checkpoint is due, which is too late to find this out. */
static efv_status check_writable(efv_context *context, const char *folder) {
    char path[EFV_PATH_SIZE];
    memcpy(path, folder, sizeof path);
    if (access(path, W_OK) == 0 || (errno == ENOENT && access(dirname(path), W_OK) == 0))
        return EFV_OK;
    return EFV_FAIL_SYSTEM(context, "write to the checkpoint folder", folder);
}

static efv_status name_files(efv_context *context, const efv_corpus *corpus, efv_model *model,
                             efv_checkpoint *checkpoint) {
    uint64_t settings = efv_hash_bytes(0, EFV_VERSION, strlen(EFV_VERSION)), inputs = 0;
    EFV_TRY(efv_model_list_arrays(context, model));
    EFV_TRY(efv_hash_model(context, model, &settings));
    /* Skipped inputs belong to the job too, so that it keeps its name when a file vanishes. */
    uint64_t versions = efv_hash_bytes(0, corpus->members, corpus->count * sizeof(size_t));
    for (size_t i = 0, member = 0; i < (corpus->read ? corpus->count : corpus->input_count); i++) {
        const bool in_use = member < corpus->count && corpus->members[member] == i;
        member += in_use;
        efv_input input;
        EFV_TRY(efv_corpus_input(context, corpus, i, &input));
        EFV_TRY(efv_check_cancelled(context));
        if (input.array.device)
            return EFV_FAIL(context, EFV_ERROR_USAGE,
                            "a checkpoint needs its inputs in files or host memory, not on a GPU");
        if (in_use || input.kind == EFV_INPUT_FILE)
            EFV_TRY(efv_hash_input(context, &input, &inputs));
        if (in_use)
            efv_hash_file_versions(&input, &versions);
    }
    snprintf(checkpoint->name, sizeof checkpoint->name, PREFIX HASH HASH HASH, settings, inputs,
             versions);
    snprintf(checkpoint->vocabulary_path, sizeof checkpoint->vocabulary_path, "%s/%svocabulary",
             folder_of(checkpoint), checkpoint->name);
    return EFV_OK;
}

efv_status efv_checkpoint_begin(efv_context *context, const efv_corpus *corpus, efv_model *model,
                                efv_checkpoint *checkpoint) {
    *checkpoint = (efv_checkpoint){efv_job_options_of(context), .last_saved = efv_now()};
    const char *folder = folder_of(checkpoint);
    size_t enabled = folder[0] != 0;
    EFV_TRY(efv_team_least(context, &enabled));
    if (!enabled)
        return EFV_OK;
    EFV_TRY(check_writable(context, folder));
    EFV_TRY(name_files(context, corpus, model, checkpoint));
    enabled = try_lock(folder, checkpoint->name, context->team.rank, false, &checkpoint->lock);
    EFV_TRY(efv_team_least(context, &enabled));
    checkpoint->enabled = checkpoint->saving = enabled;
    if (enabled) {
        explain_other_checkpoints(context, checkpoint);
    } else {
        efv_checkpoint_unlock(checkpoint);
        pass_over(context, checkpoint, "it is in use by another job");
    }
    return EFV_OK;
}

/* Restoring -------------------------------------------------------------------------------- */

static void announce_resuming(efv_context *context, efv_checkpoint *checkpoint) {
    if (!checkpoint->resumed)
        efv_notice(context, "resuming from %s", folder_of(checkpoint));
    checkpoint->resumed = true;
}

efv_status efv_checkpoint_restore(efv_context *context, efv_checkpoint *checkpoint,
                                  efv_model *model) {
    if (!checkpoint->enabled)
        return EFV_OK;
    EFV_OWNED(efv_archive) archive = NULL;
    if (access(checkpoint->vocabulary_path, F_OK) == 0) {
        const efv_status status =
            efv_archive_read(context, checkpoint->vocabulary_path, true, &archive);
        if (!efv_is_input_failure(status))
            EFV_TRY(status);
        else
            pass_over(context, checkpoint, "its vocabulary is damaged or unreadable");
    }
    /* Ranks must agree, even if they do not all see the file yet. */
    size_t all_have_it = archive != NULL;
    EFV_TRY(efv_team_least(context, &all_have_it));
    if (!all_have_it)
        return EFV_OK;
    announce_resuming(context, checkpoint);
    return efv_model_restore_vocabulary(context, archive, model);
}

static void close_file(const int *file) {
    if (*file >= 0)
        close(*file);
}

/* In the file of vectors, each record is followed by this. */
static uint64_t checksum(const efv_checkpoint *checkpoint, size_t row, const void *record,
                         size_t size) {
    return efv_hash_bytes(checkpoint->vectors_key + row, record, size);
}

efv_status efv_checkpoint_restore_vectors(efv_context *context, efv_checkpoint *checkpoint,
                                          const efv_model *model, efv_store *store) {
    if (!checkpoint->enabled)
        return EFV_OK;
    EFV_SCOPE(context);
    /* A job that resumes on other ranks or processors may round its way to another vocabulary. */
    uint64_t vocabulary = 0;
    EFV_TRY(efv_hash_model(context, model, &vocabulary));
    char *path = checkpoint->vectors_path;
    snprintf(path, sizeof checkpoint->vectors_path, "%s/%svectors-" HASH "%zu-of-%zu",
             folder_of(checkpoint), checkpoint->name, vocabulary, context->team.rank,
             context->team.size);
    const char *name = strrchr(path, '/') + 1;
    checkpoint->vectors_key = efv_hash_bytes(0, name, strlen(name));
    EFV_CLEANUP(close_file) const int file = open(path, O_RDONLY | O_CLOEXEC);
    size_t others =
        file < 0 && has_data(checkpoint, name, strlen(checkpoint->name) + strlen("vectors"));
    /* No rank may start to save before all have looked. */
    EFV_TRY(efv_team_least(context, &others));
    if (others)
        efv_notice(context,
                   "not using the vectors in %s: they are for another number of processes, or "
                   "another vocabulary",
                   folder_of(checkpoint));

    const size_t size = store->layout.size, entry_size = size + sizeof(uint64_t);
    uint64_t *entry;
    EFV_SCRATCH(context, entry, entry_size / sizeof *entry);
    for (size_t row = 0; file >= 0 && row * size < store->records.size;
         checkpoint->saved_vectors = ++row) {
        EFV_TRY(efv_check_cancelled(context));
        if (efv_read_at(context, file, path, entry, entry_size, row * entry_size) != EFV_OK)
            break;
        if (entry[size / sizeof *entry] != checksum(checkpoint, row, entry, size)) {
            efv_notice(context, "using only %zu of the vectors in %s: the next is damaged", row,
                       folder_of(checkpoint));
            break;
        }
        announce_resuming(context, checkpoint);
        EFV_TRY(efv_spill_write(context, &store->records, row * size, size, entry));
    }
    return EFV_OK;
}

/* Saving ----------------------------------------------------------------------------------- */

bool efv_checkpoint_is_due(const efv_checkpoint *checkpoint) {
    return checkpoint->saving &&
           efv_now() - checkpoint->last_saved >= checkpoint->options->checkpoint_interval;
}

static efv_status write_vocabulary(efv_context *context, efv_checkpoint *checkpoint,
                                   efv_model *model) {
    const char *folder = folder_of(checkpoint);
    if (mkdir(folder, 0700) != 0 && errno != EEXIST)
        return EFV_FAIL_SYSTEM(context, "create the checkpoint folder", folder);
    if (!checkpoint->lock &&
        !try_lock(folder, checkpoint->name, context->team.rank, true, &checkpoint->lock))
        return EFV_FAIL(context, EFV_ERROR_SYSTEM, "the one in %s is in use by another job",
                        folder);
    if (context->team.rank != 0 || checkpoint->vocabulary_saved)
        return EFV_OK;
    EFV_TRY(efv_model_list_arrays(context, model));
    checkpoint->vocabulary_saved = model->dimension > 0;
    return efv_model_save(context, model, checkpoint->vocabulary_path);
}

static efv_status write_vectors(efv_context *context, efv_checkpoint *checkpoint,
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
        const uint64_t sum = checksum(checkpoint, row, record, size);
        EFV_TRY(efv_write_at(context, file, path, record, size, row * entry_size));
        EFV_TRY(efv_write_at(context, file, path, &sum, sizeof sum, row * entry_size + size));
    }
    return fsync(file) == 0 ? EFV_OK : EFV_FAIL_SYSTEM(context, "write", path);
}

/* After a save that has failed, as on a full disk, the job goes on and saves no more. */
static efv_status after_saving(efv_context *context, efv_checkpoint *checkpoint,
                               efv_status status) {
    checkpoint->last_saved = efv_now();
    if (!efv_is_input_failure(status))
        return status;
    efv_notice(context, "going on without checkpoints: %s", context->message);
    checkpoint->saving = false;
    return EFV_OK;
}

efv_status efv_checkpoint_save(efv_context *context, efv_checkpoint *checkpoint, efv_model *model) {
    return after_saving(context, checkpoint, write_vocabulary(context, checkpoint, model));
}

efv_status efv_checkpoint_save_vectors(efv_context *context, efv_checkpoint *checkpoint,
                                       efv_model *model, const efv_store *store, size_t count) {
    EFV_TRY(efv_checkpoint_save(context, checkpoint, model));
    if (!checkpoint->saving)
        return EFV_OK;
    const efv_status status = write_vectors(context, checkpoint, store, count);
    if (efv_is_input_failure(status))
        unlink(checkpoint->vectors_path); /* to give the space back */
    return after_saving(context, checkpoint, status);
}

/* Ending ----------------------------------------------------------------------------------- */

/* The job's files and, in the model's own folder, those that earlier jobs left. Those of a running
 * job stay. Returns their size, and removes them if asked. */
static size_t sweep_files(const efv_checkpoint *checkpoint, bool remove) {
    DIR *folder = checkpoint->enabled ? opendir(folder_of(checkpoint)) : NULL;
    if (!folder)
        return 0;
    const size_t shared = checkpoint->options->checkpoint_chosen ? SAME_JOB : ANY_JOB;
    size_t bytes = 0;
    bool removed = false;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        FILE *lock;
        struct stat file;
        if (strncmp(entry->d_name, checkpoint->name, shared) != 0 ||
            !try_lock(folder_of(checkpoint), entry->d_name, 0, false, &lock))
            continue;
        unlock(&lock);
        bytes += fstatat(dirfd(folder), entry->d_name, &file, 0) == 0 ? (size_t)file.st_size : 0;
        removed |= remove && unlinkat(dirfd(folder), entry->d_name, 0) == 0;
    }
    closedir(folder);
    if (removed)
        rmdir(folder_of(checkpoint));
    return bytes;
}

/* Whether the model fits on its disk only once the checkpoint has gone from there. */
static bool is_in_the_way(const efv_checkpoint *checkpoint, const efv_model *model) {
    char path[EFV_PATH_SIZE];
    struct stat own, output;
    struct statvfs disk;
    if (stat(dirname(memcpy(path, checkpoint->options->output, sizeof path)), &output) != 0 ||
        stat(folder_of(checkpoint), &own) != 0 || own.st_dev != output.st_dev ||
        statvfs(folder_of(checkpoint), &disk) != 0)
        return false;
    /* The rest is for the header, and the archive's own records. */
    const size_t needed = efv_model_array_bytes(model) + (16 << 10);
    const size_t room = disk.f_bavail * disk.f_frsize;
    return room < needed && needed <= room + sweep_files(checkpoint, false);
}

efv_status efv_checkpoint_end(efv_context *context, efv_checkpoint *checkpoint,
                              const efv_model *model) {
    efv_checkpoint_unlock(checkpoint);
    double all_have_finished = 0;
    EFV_TRY(efv_team_sum(context, &all_have_finished, 1));
    if (context->team.rank != 0)
        return EFV_OK;
    const char *output = checkpoint->options->output;
    if (output[0] && is_in_the_way(checkpoint, model))
        sweep_files(checkpoint, true);
    if (output[0])
        EFV_TRY(efv_model_save(context, model, output));
    sweep_files(checkpoint, true);
    return EFV_OK;
}
