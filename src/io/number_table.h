/* CSV files of numbers, as spreadsheets, pandas, NumPy and R save them. */
#pragma once

#include "base/memory.h"

/* Gives the rows one after another, for free(), without any title, header or index column. What
 * could be read in two ways is refused. Messages name the file and line. */
efv_status efv_read_number_table(efv_context *context, const char *path, double **values,
                                 size_t *rows, size_t *columns);
