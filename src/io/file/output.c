#include "io/file/output.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/file/input.h"
#include "io/file/path.h"

enum { MOST_LINKS = 40, MOST_ATTEMPTS = 1000, BUFFER_SIZE = 1 << 16 };

struct efv_output {
    FILE *file;
    bool direct;        /* a device or pipe, which is written in place */
    efv_path path;      /* as given, for messages */
    efv_path target;    /* where its links lead */
    efv_path folder;    /* of the target */
    efv_path temporary; /* empty while the new file has no name */
    char handle[32];    /* the open file's path under /proc, through which it gets a name */
    char buffer[BUFFER_SIZE];
};

/* Follows symbolic links, the last of which may lead to no file yet. A link in /proc stands for a
 * file that is already open, as after `-o /dev/stdout >> log`, and that must not be replaced. */
static efv_status find_target(efv_context *context, efv_output *output) {
    struct stat proc, link;
    const bool has_proc = lstat("/proc/self", &proc) == 0;
    EFV_TRY(efv_path_join(context, ".", output->path, output->target));
    for (size_t links = 0; links < MOST_LINKS; links++) {
        efv_path_folder(output->target, output->folder);
        if (lstat(output->target, &link) != 0)
            return errno == ENOENT ? EFV_OK : EFV_FAIL_ERRNO(context, "write", output->path);
        if (!S_ISLNK(link.st_mode) || (has_proc && link.st_dev == proc.st_dev)) {
            output->direct = !S_ISREG(link.st_mode);
            return EFV_OK;
        }
        efv_path next = "";
        if (readlink(output->target, next, sizeof next - 1) < 0)
            return EFV_FAIL_ERRNO(context, "write", output->path);
        EFV_TRY(efv_path_join(context, output->folder, next, output->target));
    }
    errno = ELOOP;
    return EFV_FAIL_SYSTEM(context, "write", output->path);
}

static int create_named(const efv_output *output, const char *name) {
    struct stat old;
    const mode_t mode = stat(output->target, &old) == 0 ? old.st_mode & 0666 : 0666;
    return open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
}

static int link_unnamed(const efv_output *output, const char *name) {
    return linkat(AT_FDCWD, output->handle, AT_FDCWD, name, AT_SYMLINK_FOLLOW);
}

/* Calls `claim` with hidden names beside the target until one is free. */
static int claim_temporary(efv_output *output, int (*claim)(const efv_output *, const char *)) {
    int result = -1;
    errno = EEXIST;
    for (int attempt = 0; attempt < MOST_ATTEMPTS && result < 0 && errno == EEXIST; attempt++) {
        snprintf(output->temporary, sizeof output->temporary, "%.4050s.efv-%d-%d.tmp",
                 output->folder, (int)getpid(), attempt);
        result = claim(output, output->temporary);
    }
    if (result < 0)
        output->temporary[0] = 0;
    return result;
}

/* A file with no name leaves nothing behind if the process is killed. Network file systems have
 * no such files, and get a hidden name. */
static int create_replacement(efv_output *output) {
    if (access(output->target, W_OK) != 0 && errno != ENOENT)
        return -1;
#ifdef O_TMPFILE
    const int file = open(output->folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
    snprintf(output->handle, sizeof output->handle, "/proc/self/fd/%d", file);
    if (file >= 0 && access(output->handle, F_OK) == 0)
        return file;
    if (file >= 0)
        close(file);
#endif
    return claim_temporary(output, create_named);
}

efv_status efv_output_open(efv_context *context, const char *path, efv_output **output) {
    if (!*path)
        return EFV_FAIL(context, EFV_ERROR_USAGE, "the name of the output file is empty");
    EFV_OWNED(efv_output) made = NULL;
    EFV_NEW(context, made, 1);
    EFV_TRY(efv_path_join(context, "", path, made->path));
    EFV_TRY(find_target(context, made));
    const int file = made->direct ? open(path, O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC)
                                  : create_replacement(made);
    if (file < 0)
        return EFV_FAIL_ERRNO(context, "write", path);
    made->file = fdopen(file, "wb");
    if (!made->file) {
        close(file);
        return EFV_FAIL(context, EFV_ERROR_MEMORY, "%s: out of memory", path);
    }
    setvbuf(made->file, made->buffer, _IOFBF, sizeof made->buffer);
    *output = EFV_TAKE(made);
    return EFV_OK;
}

efv_status efv_output_write(efv_context *context, efv_output *output, const void *bytes,
                            size_t size) {
    if (size && fwrite(bytes, 1, size, output->file) != size)
        return EFV_FAIL_ERRNO(context, "write", output->path);
    return EFV_OK;
}

static void keep_permissions(int file, const char *target) {
    struct stat old;
    if (stat(target, &old) != 0)
        return;
    /* Only root may give a file away. Where even the group cannot be kept, the new one must not
     * inherit its rights. */
    const bool same_group =
        fchown(file, old.st_uid, old.st_gid) == 0 || fchown(file, (uid_t)-1, old.st_gid) == 0;
    fchmod(file, old.st_mode & (same_group ? 0777 : 0707));
}

static bool replace_target(efv_output *output) {
    const int file = fileno(output->file);
    keep_permissions(file, output->target);
    if (fsync(file) != 0 && errno != EINVAL)
        return false;
    if (!output->temporary[0]) {
        if (link_unnamed(output, output->target) == 0)
            return true;
        if (errno != EEXIST || claim_temporary(output, link_unnamed) < 0)
            return false;
    }
    if (rename(output->temporary, output->target) != 0)
        return false;
    output->temporary[0] = 0;
    return true;
}

efv_status efv_output_commit(efv_context *context, efv_output *output) {
    if (ferror(output->file))
        return EFV_FAIL(context, EFV_ERROR_SYSTEM, "cannot write %s: an earlier write failed",
                        output->path);
    if (fflush(output->file) != 0 || (!output->direct && !replace_target(output)))
        return EFV_FAIL_ERRNO(context, "write", output->path);
    /* Syncing the folder makes the new name outlast a power cut, where the file system can. */
    const int folder = output->direct ? -1 : open(output->folder, O_RDONLY | O_CLOEXEC);
    if (folder >= 0) {
        fsync(folder);
        close(folder);
    }
    return EFV_OK;
}

void efv_output_free(efv_output *output) {
    if (!output)
        return;
    if (output->file)
        fclose(output->file);
    if (output->temporary[0])
        unlink(output->temporary);
    free(output);
}

efv_status efv_write_file(efv_context *context, const char *path, const void *bytes, size_t size) {
    EFV_OWNED(efv_output) output = NULL;
    EFV_TRY(efv_output_open(context, path, &output));
    EFV_TRY(efv_output_write(context, output, bytes, size));
    return efv_output_commit(context, output);
}
