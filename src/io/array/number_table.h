/* CSV files of numbers, as spreadsheets, pandas, NumPy and R save them. */
#pragma once

#include "base/memory.h"

/* Hashes of a header's names, without and with their order. Zero where there is no header. */
typedef struct efv_columns {
    uint32_t names, order;
} efv_columns;

/* Refuses the same names in another order. `whose` says where `expected` came from. */
efv_status efv_check_columns(efv_context *context, efv_columns found, efv_columns expected,
                             const char *whose);

/* Gives the numbers row by row, without any title, header or index column. Free `values` even after
 * a failure. A file that could be read in two ways is refused, with its name and the line. */
efv_status efv_read_number_table(efv_context *context, const char *path, double **values,
                                 size_t *rows, size_t *columns, efv_columns *header);
