/* The array in a .npy, .npz, .fvecs, .bvecs or CSV file, read by ranges of its first axis. Messages
 * name the file. */
#pragma once

#include "io/array/npy.h"
#include "io/array/number_table.h"
#include "io/array/zip.h"

typedef struct efv_array_file {
    char *path;
    efv_array array;            /* has data once it is in memory */
    size_t side;                /* as in efv_npy */
    efv_array offsets, lengths; /* the members of an .npz that have these names, or of rank 0 */
    efv_columns columns;

    efv_file stream;
    efv_npy npy; /* its offset counts from the start of the file, and is 0 if there is none */
    efv_zip zip;
    size_t member;
    void *owned[3]; /* the data of `array`, `offsets` and `lengths` */
} efv_array_file;

/* Reads only the header of a .npy or .npz file. `file` starts zeroed. */
efv_status efv_array_file_open(efv_context *context, const char *path, efv_array_file *file);
void efv_array_file_close(efv_array_file *file);

/* Brings all of a .npy or .npz file's array into memory, unless it is there already. */
efv_status efv_array_file_load(efv_context *context, efv_array_file *file);

/* Loads an array that cannot be read in parts, because it is compressed. */
efv_status efv_array_file_prepare(efv_context *context, efv_array_file *file);

/* Part of a prepared array, in scratch memory of the caller's scope or in the file's own. Several
 * threads may call this on one file. */
efv_status efv_array_file_read(efv_context *context, const efv_array_file *file, size_t first,
                               size_t count, efv_array *rows);

/* A view of array[index], which owns nothing. The array has three axes, and is loaded or is in C
 * order. */
efv_array_file efv_array_file_item(const efv_array_file *file, size_t index);
