#include "base/spill.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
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

efv_status efv_spill_open(efv_context *context, const char *name, size_t size, size_t resident,
                          efv_spill *spill) {
    *spill = (efv_spill){.name = name, .resident = resident};
    EFV_NEW_RAW(context, spill->memory, resident);
    if (resident < size) {
        char path[EFV_PATH_SIZE + 32];
        const char *folder = getenv("TMPDIR");
        if (context->spill_prefix)
            snprintf(path, sizeof path, "%s.XXXXXX", context->spill_prefix);
        else /* /tmp is often held in memory */
            snprintf(path, sizeof path, "%s/efv.XXXXXX", folder && *folder ? folder : "/var/tmp");
        spill->file = mkostemp(path, O_CLOEXEC);
        if (spill->file < 0)
            return EFV_FAIL_SYSTEM(context, "create the temporary file", path);
        unlink(path);
    }
    spill->size = size;
#ifdef __linux__
    /* Taking the space now fails early, and keeps other files from taking it first. */
    if (resident < size && fallocate(spill->file, 0, 0, (off_t)(size - resident)) != 0 &&
        (errno == ENOSPC || errno == EDQUOT))
        return EFV_FAIL_SYSTEM(context, "make room for", name);
#endif
    return EFV_OK;
}

void efv_spill_close(efv_spill *spill) {
    free(spill->memory);
    if (spill->resident < spill->size)
        close(spill->file);
}

efv_status efv_spill_write(efv_context *context, const efv_spill *spill, size_t offset, size_t size,
                           const void *data) {
    if (offset >= spill->resident)
        return efv_write_at(context, spill->file, spill->name, data, size,
                            offset - spill->resident);
    memcpy(spill->memory + offset, data, size);
    return EFV_OK;
}

efv_status efv_spill_read(efv_context *context, const efv_spill *spill, size_t offset, size_t size,
                          void *buffer, const void **bytes) {
    if (offset < spill->resident) {
        *bytes = spill->memory + offset;
        return EFV_OK;
    }
    if (!buffer)
        EFV_ASSIGN(buffer, efv_scratch(context, size, false));
    *bytes = buffer;
    return efv_read_at(context, spill->file, spill->name, buffer, size, offset - spill->resident);
}
