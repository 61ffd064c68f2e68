#include "io/array/set_file.h"

#include <pthread.h>
#include <string.h>
#include <sys/stat.h>

typedef struct entry {
    efv_set_file opened; /* first, so that a pointer to it leads back to the entry */
    int64_t version[5];  /* tells the file from any other, and from itself once it is rewritten */

    struct entry *next;
    size_t users;
    const efv_context *last_user;

    pthread_mutex_t opening; /* guards all that follows */
    bool tried;
    efv_status status;
    char message[EFV_MESSAGE_SIZE];
} entry;

/* Guards each job's list of entries, and their users. Nothing is read while it is held. */
static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;

efv_status efv_set_file_open(efv_context *context, const char *path, efv_set_file *opened) {
    EFV_TRY(efv_array_file_open(context, path, &opened->file));
    const efv_status status = efv_find_sets(context, &opened->file, false, &opened->sets);
    /* A failure to read has named the file already. */
    if (status != EFV_OK && strncmp(context->message, path, strlen(path)) != 0)
        efv_prefix_message(context, "%s", path);
    return status;
}

void efv_set_file_close(efv_set_file *opened) {
    efv_array_file_close(&opened->file);
    free(opened->sets.starts);
}

static void free_entries(void *first) {
    for (entry *e = first, *next; e; e = next) {
        next = e->next;
        efv_set_file_close(&e->opened);
        pthread_mutex_destroy(&e->opening);
        free(e);
    }
}

/* Finds or adds the file's entry, and moves to `finished` those that this thread is done with. */
static entry *claim_entry(efv_context *context, const struct stat *file, entry **finished) {
    const int64_t version[] = {(int64_t)file->st_dev, (int64_t)file->st_ino, file->st_size,
                               file->st_mtim.tv_sec, file->st_mtim.tv_nsec};
    efv_context *job = context;
    while (job->parent)
        job = (efv_context *)job->parent;
    entry *kept = NULL, *found = NULL;
    for (entry *e = job->cache, *next; e; e = next) {
        next = e->next;
        if (memcmp(e->version, version, sizeof version) == 0)
            found = e;
        entry **list = e != found && !e->users && e->last_user == context ? finished : &kept;
        e->next = *list;
        *list = e;
    }
    if (!found && (found = efv_allocate(context, sizeof *found, true))) {
        memcpy(found->version, version, sizeof version);
        pthread_mutex_init(&found->opening, NULL);
        found->next = kept;
        kept = found;
    }
    if (found)
        found->users++;
    job->cache = kept;
    job->free_cache = free_entries;
    return found;
}

/* A failure is kept too, since each of the file's sets would meet it again. */
static efv_status open_once(efv_context *context, const char *path, entry *e) {
    if (e->tried)
        return e->status == EFV_OK ? EFV_OK : EFV_FAIL(context, e->status, "%s", e->message);
    e->status = efv_set_file_open(context, path, &e->opened);
    if (e->status == EFV_OK)
        e->status = efv_array_file_prepare(context, &e->opened.file);
    memcpy(e->message, context->message, sizeof e->message);
    e->tried = true;
    return e->status;
}

efv_status efv_set_file_borrow(efv_context *context, const char *path,
                               const efv_set_file **shared) {
    struct stat file;
    if (stat(path, &file) != 0)
        return EFV_FAIL_ERRNO(context, "open", path);
    entry *finished = NULL;
    pthread_mutex_lock(&list_lock);
    entry *e = claim_entry(context, &file, &finished);
    pthread_mutex_unlock(&list_lock);
    free_entries(finished);
    if (!e)
        return EFV_ERROR_MEMORY;
    pthread_mutex_lock(&e->opening);
    const efv_status status = open_once(context, path, e);
    pthread_mutex_unlock(&e->opening);
    if (status == EFV_OK)
        *shared = &e->opened;
    else
        efv_set_file_release(context, &e->opened);
    return status;
}

void efv_set_file_release(const efv_context *context, const efv_set_file *shared) {
    entry *e = (entry *)shared;
    pthread_mutex_lock(&list_lock);
    e->users--;
    e->last_user = context;
    pthread_mutex_unlock(&list_lock);
}
