/* A zip of .npy arrays, which numpy.load opens. A sealed one, as models and checkpoints are, also
 * holds one JSON text and a checksum of the whole file. */
#pragma once

#include "base/memory.h"

typedef struct efv_archive {
    char *json;              /* NULL unless sealed */
    efv_named_array *arrays; /* contiguous, in the machine's byte order, scalars as shape (1,) */
    size_t count;
} efv_archive;

/* The same contents always give the same bytes, which are for free(). Sealed if `json` is given. */
efv_status efv_archive_pack(efv_context *context, const char *json, const efv_named_array *arrays,
                            size_t count, void **bytes, size_t *size);

/* With `sealed`, any truncation or alteration is refused with its cause. Copies what it needs. */
efv_status efv_archive_unpack(efv_context *context, const void *bytes, size_t size, bool sealed,
                              efv_archive **archive);

/* The same for files. Messages name the file, and writing is atomic. */
efv_status efv_archive_write(efv_context *context, const char *path, const char *json,
                             const efv_named_array *arrays, size_t count);
efv_status efv_archive_read(efv_context *context, const char *path, bool sealed,
                            efv_archive **archive);

/* Reads the only array of an .npz file or, of several, the first of `names` (NULL ends them). */
efv_status efv_archive_read_one(efv_context *context, const char *path, const char *const *names,
                                efv_archive **archive);

/* Brings the checksum of a sealed archive up to date. It ends the zip's comment, and so the file.
 */
void efv_archive_update_checksum(void *bytes, size_t size);

void efv_archive_free(efv_archive *archive);
EFV_DEFINE_OWNED(efv_archive)
