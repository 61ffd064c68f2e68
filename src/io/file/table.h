/* Delimited text as spreadsheets save it, row by row. */
#pragma once

#include "base/memory.h"

typedef struct efv_table efv_table;

/* Valid until the next row is read. */
typedef struct efv_table_row {
    size_t line;  /* where it starts, from 1 */
    size_t count; /* up to the last cell that is not empty; 0 past the last row */
    char **cells; /* trimmed */
} efv_table_row;

/* `name` and `text` must outlive the table. */
efv_status efv_table_open(efv_context *context, const char *name, const char *text, char delimiter,
                          efv_table **table);
void efv_table_free(efv_table *table);
EFV_DEFINE_OWNED(efv_table)

/* Passes over blank rows. Where spaces delimit, a run of them counts as one. */
efv_status efv_table_next(efv_context *context, efv_table *table, efv_table_row *row);

/* The first of `delimiters` with which one of the leading rows passes `test`, or else 0. */
efv_status efv_table_delimiter(efv_context *context, const char *text, const char *delimiters,
                               bool (*test)(const efv_table_row *row), char *delimiter);

#define EFV_FAIL_AT(context, name, line, format, ...)                                              \
    EFV_FAIL(context, EFV_ERROR_INPUT, "%s, line %zu: " format, name, line, ##__VA_ARGS__)
