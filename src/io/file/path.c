#include "io/file/path.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

efv_status efv_path_join(efv_context *context, const char *folder, const char *name,
                         efv_path joined) {
    const size_t kept = name[0] == '/' ? 0 : strlen(folder), size = strlen(name) + 1;
    const size_t start = kept + (kept && folder[kept - 1] != '/');
    if (start + size > EFV_PATH_SIZE)
        return EFV_FAIL(context, EFV_ERROR_INPUT, "the path of %.200s is longer than %d bytes",
                        name, EFV_PATH_SIZE - 1);
    memmove(joined, folder, kept + 1);
    joined[kept] = '/';
    memcpy(joined + start, name, size);
    return EFV_OK;
}

void efv_path_folder(const char *path, efv_path folder) {
    const char *slash = strrchr(path, '/');
    snprintf(folder, EFV_PATH_SIZE, "%.*s", slash ? (int)(slash + 1 - path) : 0, path);
}

const char *efv_path_ending(const char *path) {
    const char *dot = strrchr(path, '.');
    return dot && !strchr(dot, '/') ? dot + 1 : "";
}

efv_status efv_path_as_written(efv_context *context, const char *folder, char *written,
                               efv_path joined) {
    if (strchr(written, '\\')) {
        EFV_TRY(efv_path_join(context, folder, written, joined));
        if (access(joined, F_OK) == 0)
            return EFV_OK;
        for (char *at = written; (at = strchr(at, '\\'));)
            *at = '/';
    }
    char *to = written;
    for (const char *from = written; *from; from++)
        if (*from != '/' || to == written || to[-1] != '/')
            *to++ = *from;
    *to = 0;
    while (strncmp(written, "./", 2) == 0 && written[2])
        written += 2;
    const bool has_drive = written[0] && strncmp(written + 1, ":/", 2) == 0;
    return efv_path_join(context, has_drive ? "" : folder, written, joined);
}

bool efv_is_folder(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool efv_is_file(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}
