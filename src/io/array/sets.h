/* Where each set of descriptors lies in an array that may hold many. Messages do not name a file.
 */
#pragma once

#include "io/array/array_file.h"

typedef struct efv_sets {
    size_t count;
    bool
        stacked; /* set i starts array[i]; otherwise the sets follow each other on the first axis */
    /* Set i has starts[i + 1] - starts[i] rows. For free(), even after a failure. NULL if the array
     * is simply one set. */
    size_t *starts;
} efv_sets;

/* Goes by the shape, by `offsets` and `lengths`, and by the data where those leave a doubt. A
 * square N x D x D array of symmetric matrices is one set, unless `stacked` says that it is not. */
efv_status efv_find_sets(efv_context *context, efv_array_file *file, bool stacked, efv_sets *sets);

/* A view in which set `index` is the `*count` rows from `*first` on. It owns nothing. */
efv_array_file efv_select_set(const efv_array_file *file, const efv_sets *sets, size_t index,
                              size_t *first, size_t *count);
