#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

efv_status efv_read_at(efv_context *context, int file, const char *name, void *data, size_t size,
                       size_t offset) {
    for (size_t done = 0; done < size;) {
        const ssize_t got = pread(file, (char *)data + done, size - done, (off_t)(offset + done));
        if (got == 0)
            return EFV_FAIL(context, EFV_ERROR_INPUT, "%s: the file is truncated", name);
        if (got < 0 && errno != EINTR)
            return EFV_FAIL_SYSTEM(context, "read", name);
        done += got > 0 ? (size_t)got : 0;
    }
    return EFV_OK;
}

efv_status efv_write_at(efv_context *context, int file, const char *name, const void *data,
                        size_t size, size_t offset) {
    for (size_t done = 0; done < size;) {
        const ssize_t put =
            pwrite(file, (const char *)data + done, size - done, (off_t)(offset + done));
        if (put < 0 && errno != EINTR)
            return EFV_FAIL_SYSTEM(context, "write", name);
        done += put > 0 ? (size_t)put : 0;
    }
    return EFV_OK;
}

efv_status efv_open_spill_file(efv_context *context, int *file) {
    char path[EFV_PATH_SIZE + 32];
    const char *folder = getenv("TMPDIR");
    if (context->checkpoint[0])
        snprintf(path, sizeof path, "%s.XXXXXX", context->checkpoint);
    else /* /tmp is often held in memory */
        snprintf(path, sizeof path, "%s/efv.XXXXXX", folder && *folder ? folder : "/var/tmp");
    *file = mkostemp(path, O_CLOEXEC);
    if (*file < 0)
        return EFV_FAIL_SYSTEM(context, "create the temporary file", path);
    unlink(path);
    return EFV_OK;
}
