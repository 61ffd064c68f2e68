#include "io/file/csv_reader.h"

#include <csv.h>
#include <string.h>

#include "base/limits.h"
#include "io/file/text.h"

enum { LEADING_ROWS = 100, MOST_CELLS = 2 * EFV_MAX_DIMENSION, LONGEST_ROW = 1 << 24 };

struct efv_csv {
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

efv_status efv_csv_open(efv_context *context, const char *name, const char *text, char delimiter,
                        efv_csv **csv) {
    EFV_NEW(context, *csv, 1);
    **csv = (efv_csv){.name = name, .rest = text, .line = 1};
    csv_init(&(*csv)->parser, 0);
    csv_set_delim(&(*csv)->parser, (unsigned char)delimiter);
    csv_set_blk_size(&(*csv)->parser, 1 << 16);
    return EFV_OK;
}

void efv_csv_free(efv_csv *csv) {
    if (!csv)
        return;
    csv_free(&csv->parser);
    free(csv->text);
    free(csv->cells);
    free(csv);
}

static efv_status keep_cell(efv_csv *csv, const void *bytes, size_t size) {
    if (csv->count == MOST_CELLS)
        return EFV_FAIL_AT(csv->context, csv->name, csv->line, "the row has more than %d cells",
                           MOST_CELLS);
    EFV_RESERVE(csv->context, csv->text, csv->capacity, csv->used + size + 1);
    memcpy(csv->text + csv->used, bytes, size);
    csv->used += size;
    csv->text[csv->used++] = 0;
    csv->count++;
    return EFV_OK;
}

static void on_cell(void *bytes, size_t size, void *user) {
    efv_csv *csv = user;
    if (csv->status == EFV_OK && (size || csv_get_delim(&csv->parser) != ' '))
        csv->status = keep_cell(csv, bytes, size);
}

static void on_row_end(int terminator, void *user) {
    (void)terminator;
    ((efv_csv *)user)->row_ended = true;
}

/* Feeds libcsv one line at a time, because it does not count lines. */
static efv_status parse_row(efv_context *context, efv_csv *csv, size_t *line) {
    csv->context = context;
    csv->row_ended = false;
    csv->used = csv->count = 0;
    size_t fed = 0;
    while (*csv->rest && !csv->row_ended) {
        const char *start = csv->rest;
        size_t size = strcspn(start, "\r\n");
        const bool blank = strspn(start, " \t") == size;
        size += start[size] == '\r' && start[size + 1] == '\n' ? 2 : start[size] != 0;
        *line = fed ? *line : csv->line;
        fed += fed || !blank ? size : 0;
        if (fed > LONGEST_ROW)
            return EFV_FAIL_AT(context, csv->name, *line,
                               "the row is longer than %d bytes; is a quote left open?",
                               LONGEST_ROW);
        if (csv_parse(&csv->parser, start, size, on_cell, on_row_end, csv) != size)
            return EFV_FAIL(context, EFV_ERROR_MEMORY, "%s: out of memory", csv->name);
        EFV_TRY(csv->status);
        csv->rest += size;
        csv->line++;
    }
    if (csv->row_ended)
        return EFV_OK;
    csv_set_opts(&csv->parser, CSV_STRICT | CSV_STRICT_FINI);
    if (csv_fini(&csv->parser, on_cell, on_row_end, csv) != 0)
        return EFV_FAIL_AT(context, csv->name, *line, "a quote is opened and never closed");
    return csv->status;
}

efv_status efv_csv_next(efv_context *context, efv_csv *csv, efv_csv_row *row) {
    *row = (efv_csv_row){.delimiter = (char)csv_get_delim(&csv->parser)};
    while (!row->count && *csv->rest) {
        EFV_TRY(efv_check_cancelled(context));
        EFV_TRY(parse_row(context, csv, &row->line));
        EFV_RESERVE(context, csv->cells, csv->cell_capacity, csv->count);
        row->cells = csv->cells;
        char *next = csv->text;
        for (size_t i = 0; i < csv->count; i++) {
            char *cell = next;
            next += strlen(cell) + 1;
            row->cells[i] = efv_trim(cell);
            row->count = *row->cells[i] ? i + 1 : row->count;
        }
    }
    return EFV_OK;
}

efv_status efv_csv_find_row(efv_context *context, const char *name, const char *text,
                            const char *delimiters, efv_row_test *test, const void *user,
                            efv_csv **csv, efv_csv_row *row) {
    for (*csv = NULL; *delimiters; delimiters++) {
        EFV_OWNED(efv_csv) tried = NULL;
        EFV_TRY(efv_csv_open(context, name, text, *delimiters, &tried));
        for (size_t i = 0; i < LEADING_ROWS; i++) {
            const efv_status status = efv_csv_next(context, tried, row);
            if (status == EFV_ERROR_INPUT || (status == EFV_OK && !row->count))
                break;
            EFV_TRY(status);
            if (test(row, user))
                return *csv = EFV_TAKE(tried), EFV_OK;
        }
    }
    return EFV_OK;
}
