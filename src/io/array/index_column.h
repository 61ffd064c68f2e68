/* Whether the first column of a table names its rows or holds data. Its head alone cannot tell:
 * "NO" may be a serial number or nitric oxide. */
#pragma once

#include "base/memory.h"

typedef struct efv_index_column {
    const struct efv_index_head *head;
    double *values; /* NaN for text; for free() */
    size_t count, capacity;
} efv_index_column;

/* Whether a column with this head may be an index. Notes the head in `column`. If the row may hold
 * units, an empty head says little. */
bool efv_heads_index(const char *head, bool may_be_units, efv_index_column *column);

efv_status efv_index_column_add(efv_context *context, efv_index_column *column, double value);

/* Says whether the cells are data after all, and refuses those that could be either. `path` and the
 * header's `line` are for the message. */
efv_status efv_judge_index_column(efv_context *context, const char *path, size_t line,
                                  efv_index_column *column, bool *is_data);
