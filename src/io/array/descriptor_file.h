/* One set of descriptors in a .npy, .npz, .fvecs, .bvecs or CSV file. Messages name the file. */
#pragma once

#include "io/array/number_table.h"

/* By the ending of its name. */
bool efv_may_hold_many_sets(const char *path);

/* Gives 1 for a file that cannot be read, whose fault is reported when it is opened. */
efv_status efv_count_sets(efv_context *context, const char *path, size_t *count);

typedef struct efv_descriptor_file efv_descriptor_file;

/* `set` is as in efv_input. Free the file before the job ends. */
efv_status efv_descriptor_file_open(efv_context *context, const char *path, size_t set,
                                    efv_descriptor_file **file);
void efv_descriptor_file_free(efv_descriptor_file *file);
EFV_DEFINE_OWNED(efv_descriptor_file)

/* The type and shape, N x D or N x D x D, without data. An empty file may give D as 0. */
efv_array efv_descriptor_file_shape(const efv_descriptor_file *file);

/* Zero unless `file`, which may be NULL, is a table with a header. */
efv_columns efv_descriptor_file_columns(const efv_descriptor_file *file);

/* True if opening the file and reading a range of rows is cheap, as it is not held whole. */
bool efv_descriptor_file_streams(const efv_descriptor_file *file);

/* Some rows, in scratch memory of the caller's scope or in the file's own. Only they need fit in
 * memory. Threads may read from one file at once. */
efv_status efv_descriptor_file_read(efv_context *context, const efv_descriptor_file *file,
                                    size_t first, size_t count, efv_array *rows);
