/* Delimited text as spreadsheets save it, row by row. */
#pragma once

#include "base/memory.h"

typedef struct efv_csv efv_csv;

/* Valid until the next row is read. */
typedef struct efv_csv_row {
    size_t line;  /* where it starts, from 1 */
    size_t count; /* up to the last cell that is not empty; 0 past the last row */
    char **cells; /* trimmed */
    char delimiter;
} efv_csv_row;

/* `name` and `text` must outlive the reader. */
efv_status efv_csv_open(efv_context *context, const char *name, const char *text, char delimiter,
                        efv_csv **csv);
void efv_csv_free(efv_csv *csv);
EFV_DEFINE_OWNED(efv_csv)

/* Passes over blank rows. Where spaces delimit, a run of them counts as one. */
efv_status efv_csv_next(efv_context *context, efv_csv *csv, efv_csv_row *row);

typedef bool efv_row_test(const efv_csv_row *row, const void *user);

/* Tries each of `delimiters` until one of the first 100 rows passes `test`. Gives that row, and a
 * reader that stands after it, or NULL if there is no such row. */
efv_status efv_csv_find_row(efv_context *context, const char *name, const char *text,
                            const char *delimiters, efv_row_test *test, const void *user,
                            efv_csv **csv, efv_csv_row *row);

#define EFV_FAIL_AT(context, name, line, format, ...)                                              \
    EFV_FAIL(context, EFV_ERROR_INPUT, "%s, line %zu: " format, name, line, ##__VA_ARGS__)
