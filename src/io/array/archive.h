/* A zip of .npy arrays, which numpy.load opens. A checksummed archive, which models and
 * checkpoints are, also holds one JSON text, and its zip comment ends with the CRC-32 of all bytes
 * before it. */
#pragma once

#include "base/memory.h"

typedef struct efv_archive {
    char *json;              /* NULL unless checksummed */
    efv_named_array *arrays; /* contiguous, in the machine's byte order, scalars as shape (1,) */
    size_t count;
} efv_archive;

/* The same contents always give the same bytes, which are for free(). With `json`, the archive is
 * checksummed. */
efv_status efv_archive_pack(efv_context *context, const char *json, const efv_named_array *arrays,
                            size_t count, void **bytes, size_t *size);

/* With `checksummed`, any truncation or alteration is refused with its cause. Copies what it needs.
 */
efv_status efv_archive_unpack(efv_context *context, const void *bytes, size_t size,
                              bool checksummed, efv_archive **archive);

/* The same for files. Messages name the file, and writing is atomic. */
efv_status efv_archive_write(efv_context *context, const char *path, const char *json,
                             const efv_named_array *arrays, size_t count);
efv_status efv_archive_read(efv_context *context, const char *path, bool checksummed,
                            efv_archive **archive);

/* Hands over the data of one of its arrays, for free(), and leaves that array empty. */
void *efv_archive_take(const efv_archive *archive, const efv_array *array);

/* Rewrites the checksum at the end of a checksummed archive to match the bytes before it. */
void efv_archive_update_checksum(void *bytes, size_t size);

void efv_archive_free(efv_archive *archive);
EFV_DEFINE_OWNED(efv_archive)
