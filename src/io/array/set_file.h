/* An open file of descriptors with the places of its sets. Finding those can mean inflating or
 * reading all of the file, so the threads of a job share one that holds many. */
#pragma once

#include "io/array/sets.h"

typedef struct efv_set_file {
    efv_array_file file;
    efv_sets sets;
} efv_set_file;

/* Opens a file for the caller alone, reading as little as it can. `opened` starts zeroed. */
efv_status efv_set_file_open(efv_context *context, const char *path, efv_set_file *opened);
void efv_set_file_close(efv_set_file *opened);

/* Gives a prepared file, which is opened only if the job does not have it open already. It stays
 * open until the thread that last released it borrows another, or the job ends. */
efv_status efv_set_file_borrow(efv_context *context, const char *path, const efv_set_file **shared);
void efv_set_file_release(const efv_context *context, const efv_set_file *shared);
