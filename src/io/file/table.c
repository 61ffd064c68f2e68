#include "io/file/table.h"

#include <csv.h>
#include <string.h>

#include "base/limits.h"
#include "io/file/text.h"

enum { LEADING_ROWS = 100, MOST_CELLS = 2 * EFV_MAX_DIMENSION, LONGEST_ROW = 1 << 24 };

struct efv_table {
    struct csv_parser parser;
    const char *name, *rest;
    size_t line;

    efv_context *context; /* of the call in progress */
    efv_status status;
    bool row_ended;
    char *text; /* the row's cells, one after another */
    size_t used, capacity, count;
    char **cells;
    size_t cell_capacity;
};

efv_status efv_table_open(efv_context *context, const char *name, const char *text, char delimiter,
                          efv_table **table) {
    efv_table *made;
    EFV_NEW(context, made, 1);
    *made = (efv_table){.name = name, .rest = text, .line = 1};
    csv_init(&made->parser, 0);
    csv_set_delim(&made->parser, (unsigned char)delimiter);
    csv_set_blk_size(&made->parser, 1 << 16);
    *table = made;
    return EFV_OK;
}

void efv_table_free(efv_table *table) {
    if (!table)
        return;
    csv_free(&table->parser);
    free(table->text);
    free(table->cells);
    free(table);
}

static efv_status keep_cell(efv_table *table, const void *bytes, size_t size) {
    if (table->count == MOST_CELLS)
        return EFV_FAIL_AT(table->context, table->name, table->line,
                           "the row has more than %d cells", MOST_CELLS);
    EFV_RESERVE(table->context, table->text, table->capacity, table->used + size + 1);
    memcpy(table->text + table->used, bytes, size);
    table->used += size;
    table->text[table->used++] = 0;
    table->count++;
    return EFV_OK;
}

static void on_cell(void *bytes, size_t size, void *user) {
    efv_table *table = user;
    if (table->status == EFV_OK && (size || csv_get_delim(&table->parser) != ' '))
        table->status = keep_cell(table, bytes, size);
}

static void on_row_end(int terminator, void *user) {
    (void)terminator;
    ((efv_table *)user)->row_ended = true;
}

/* Feeds the parser line by line, because it does not count them. */
static efv_status parse_row(efv_context *context, efv_table *table, size_t *line) {
    table->context = context;
    table->row_ended = false;
    table->used = table->count = 0;
    size_t fed = 0;
    while (*table->rest && !table->row_ended) {
        const char *start = table->rest;
        size_t size = strcspn(start, "\r\n");
        const bool blank = strspn(start, " \t") == size;
        size += start[size] == '\r' && start[size + 1] == '\n' ? 2 : start[size] != 0;
        *line = fed ? *line : table->line;
        fed += fed || !blank ? size : 0;
        if (fed > LONGEST_ROW)
            return EFV_FAIL_AT(context, table->name, *line,
                               "the row is longer than %d bytes; is a quote left open?",
                               LONGEST_ROW);
        if (csv_parse(&table->parser, start, size, on_cell, on_row_end, table) != size)
            return EFV_FAIL(context, EFV_ERROR_MEMORY, "%s: out of memory", table->name);
        EFV_TRY(table->status);
        table->rest += size;
        table->line++;
    }
    if (table->row_ended)
        return EFV_OK;
    csv_set_opts(&table->parser, CSV_STRICT | CSV_STRICT_FINI);
    if (csv_fini(&table->parser, on_cell, on_row_end, table) != 0)
        return EFV_FAIL_AT(context, table->name, *line, "a quote is opened and never closed");
    return table->status;
}

efv_status efv_table_next(efv_context *context, efv_table *table, efv_table_row *row) {
    *row = (efv_table_row){0};
    while (!row->count && *table->rest) {
        EFV_TRY(efv_check_cancelled(context));
        EFV_TRY(parse_row(context, table, &row->line));
        EFV_RESERVE(context, table->cells, table->cell_capacity, table->count);
        row->cells = table->cells;
        char *next = table->text;
        for (size_t i = 0; i < table->count; i++) {
            char *cell = next;
            next += strlen(cell) + 1;
            row->cells[i] = efv_trim(cell);
            row->count = *row->cells[i] ? i + 1 : row->count;
        }
    }
    return EFV_OK;
}

efv_status efv_table_delimiter(efv_context *context, const char *text, const char *delimiters,
                               bool (*test)(const efv_table_row *row), char *delimiter) {
    for (; (*delimiter = *delimiters); delimiters++) {
        EFV_OWNED(efv_table) table = NULL;
        EFV_TRY(efv_table_open(context, "", text, *delimiter, &table));
        for (size_t i = 0; i < LEADING_ROWS; i++) {
            efv_table_row row;
            const efv_status status = efv_table_next(context, table, &row);
            if (status == EFV_ERROR_INPUT || (status == EFV_OK && !row.count))
                break;
            EFV_TRY(status);
            if (test(&row))
                return EFV_OK;
        }
    }
    return EFV_OK;
}
