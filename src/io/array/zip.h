/* libzip with our errors and clean-up. Messages do not name the file. */
#pragma once

#include <zip.h>

#include "io/file/input.h"

typedef struct efv_zip {
    zip_source_t *source;
    zip_t *zip;
    zip_error_t error;
    FILE *file; /* what the source reads, if it reads from disk */
} efv_zip;

/* `flags` are those of zip_open. The bytes, or the file, must outlive the zip. */
efv_status efv_zip_open_bytes(efv_context *context, const void *bytes, size_t size, int flags,
                              efv_zip *zip);
efv_status efv_zip_open_file(efv_context *context, const efv_file *file, efv_zip *zip);
void efv_zip_close(efv_zip *zip);
#define EFV_ZIP EFV_CLEANUP(efv_zip_close) efv_zip

efv_status efv_zip_failure(efv_context *context, zip_error_t *error);

/* The name of a member if it is a .npy array, or else NULL. */
const char *efv_zip_array_name(const efv_zip *zip, size_t index);

/* The most bytes that the members of a compressed file may come to. */
static inline size_t efv_zip_room(efv_context *context, const efv_file *file) {
    return EFV_MIN(efv_product(file->size, EFV_MOST_INFLATION), efv_whole_input_limit(context));
}

/* Reads a whole member and verifies its checksum. The bytes have a NUL after them, and are for
 * free() even after a failure. Their number is subtracted from `room`, which it must not exceed. */
efv_status efv_zip_read(efv_context *context, const efv_zip *zip, size_t index, size_t *room,
                        char **bytes, size_t *size);

/* Reads up to `limit` bytes from the start of a member. Gives its whole size, and where its bytes
 * lie in the file on disk, or 0 if they are compressed or the zip is in memory. */
efv_status efv_zip_peek(efv_context *context, const efv_zip *zip, size_t index, char *start,
                        size_t limit, size_t *size, size_t *offset);
