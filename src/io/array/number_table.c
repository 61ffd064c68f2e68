#include "io/array/number_table.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/number.h"
#include "base/random.h"
#include "io/array/index_column.h"
#include "io/file/csv_reader.h"
#include "io/file/input.h"
#include "io/file/text.h"

static const char DIGITS[] = "0123456789";
enum { LONGEST_NUMBER = 512, QUOTED_SIZE = 40, SHORTEST_INDEX = 8 };

/* How a file uses points, or commas, within numbers: 1,234 could be two different values. */
typedef struct mark_use {
    size_t line; /* of the first use */
    char cell[QUOTED_SIZE];
    bool decimal; /* some cell, such as 0,5, shows that it is a decimal mark */
} mark_use;

typedef struct reading {
    const char *path;
    double *values;
    size_t capacity, rows, columns, first_line;
    mark_use points, commas;

    /* The rows of text above the numbers. The last is the header, and the one with the most
     * numbers may really be a descriptor with a typing error. */
    size_t header_line, header_count;
    bool indexed;            /* the first column is left out, as it names or numbers the rows */
    bool keeps_first_column; /* whatever its head says */
    efv_index_column index;
    efv_columns header;
    size_t most_numbers, most_numbers_line;
    char most_numbers_cell[QUOTED_SIZE];

    bool first_row_counts, first_column_counts; /* they read 0, 1, 2, ... so far */
} reading;

static bool parse_cell(const char *cell, double *value) {
    if (efv_parse_number(cell, value))
        return true;
    *value = efv_is_one_of(cell, "true");
    if (efv_is_one_of(cell, "true false"))
        return true;
    char plain[LONGEST_NUMBER];
    const bool typeset_minus = strncmp(cell, "\xe2\x88\x92", 3) == 0;
    if (snprintf(plain, sizeof plain, typeset_minus ? "-%s" : "%s", cell + 3 * typeset_minus) >=
        (int)sizeof plain)
        return false;
    char *comma = strchr(plain, ',');
    if (comma && strspn(comma + 1, DIGITS))
        *comma = '.';
    return efv_parse_number(plain, value);
}

/* The first cell from `first` on that is no number, or the count. */
static size_t find_text(const efv_csv_row *row, size_t first) {
    for (double value; first < row->count && parse_cell(row->cells[first], &value);)
        first++;
    return first;
}

static bool has_several_numbers(const efv_csv_row *row, const void *unused) {
    (void)unused;
    double value;
    return row->count > 1 && find_text(row, 1) == row->count &&
           (row->count > 2 || !*row->cells[0] || parse_cell(row->cells[0], &value));
}

static bool is_integer(const char *cell, size_t value) {
    return *cell && !cell[strspn(cell, DIGITS)] && strtoull(cell, NULL, 10) == value;
}

static bool counts_from(const efv_csv_row *row, size_t first_cell, size_t start) {
    for (size_t i = first_cell; i < row->count; i++)
        if (!is_integer(row->cells[i], start + i - first_cell))
            return false;
    return true;
}

/* A comment starts with "# ", as numpy.savetxt writes it. A spreadsheet's #N/A is none. */
static bool is_comment(const efv_csv_row *row) {
    const char *start = row->cells[0];
    return strncmp(start, "# ", 2) == 0 ||
           (strcmp(start, "#") == 0 && (row->delimiter == ' ' || row->count == 1));
}

static efv_columns hash_names(const efv_csv_row *row, size_t first) {
    uint64_t names = 0, order = 0;
    for (size_t i = first; i < row->count; i++) {
        uint64_t name = 0;
        for (const char *letter = row->cells[i]; *letter; letter++)
            if (*letter != '#' && *letter != ' ') /* numpy.savetxt writes "# x,y" */
                name = efv_hash(name, (unsigned char)efv_lower(*letter));
        names += name;
        order = efv_hash(order, name);
    }
    return (efv_columns){(uint32_t)names, (uint32_t)order};
}

efv_status efv_check_columns(efv_context *context, efv_columns found, efv_columns expected,
                             const char *whose) {
    if (!found.names || found.names != expected.names || found.order == expected.order)
        return EFV_OK;
    return EFV_FAIL(context, EFV_ERROR_INPUT,
                    "the columns are in another order than in %s; put them in the same order",
                    whose);
}

static void note_text_row(reading *r, const efv_csv_row *row) {
    const bool comment = is_comment(row);
    /* A row as wide as the one above it may give the units under the header. */
    const bool second = !comment && row->count == r->header_count;
    r->header_line = row->line;
    r->header_count = comment ? 0 : row->count;
    if (!second || !r->indexed)
        r->indexed = efv_heads_index(row->cells[0], second, &r->index) && !comment &&
                     row->count > 1 && !r->keeps_first_column;
    r->header = hash_names(row, r->indexed);
    if (comment || (r->indexed && (counts_from(row, 1, 0) || counts_from(row, 1, 1))))
        return;
    size_t numbers = 0, gaps = 0;
    for (size_t i = 0; i < row->count; i++) {
        double value;
        numbers += parse_cell(row->cells[i], &value);
        gaps += strcmp(row->cells[i], "NA") == 0 ||
                efv_is_one_of(row->cells[i], "n/a #n/a null none ?");
    }
    if (gaps == row->count) /* a row of missing values is no header */
        numbers = gaps;
    if (numbers > r->most_numbers) {
        r->most_numbers = numbers;
        r->most_numbers_line = row->line;
        const size_t text = find_text(row, 0); /* none in a row that holds only its index */
        snprintf(r->most_numbers_cell, QUOTED_SIZE, "%s",
                 text < row->count ? row->cells[text] : "");
    }
}

static efv_status not_a_number(efv_context *context, const reading *r, size_t line,
                               const char *cell) {
    if (!*cell)
        return EFV_FAIL_AT(context, r->path, line,
                           "a cell is empty; every row needs all its numbers");
    return EFV_FAIL_AT(context, r->path, line,
                       "\"%.40s\" is not a finite number; write plain numbers such as -1234.5, and "
                       "head a first column of names \"id\"",
                       cell);
}

static void note_mark(mark_use *use, const char *cell, char mark, size_t line) {
    const char *at = use->decimal ? NULL : strchr(cell, mark);
    if (!at)
        return;
    if (!use->line) {
        use->line = line;
        snprintf(use->cell, sizeof use->cell, "%s", cell);
    }
    const char *digits = cell + strcspn(cell, DIGITS);
    use->decimal =
        digits > at || at - digits > 3 || *digits == '0' || strspn(at + 1, DIGITS) != 3 || at[4];
}

static efv_status start_numbers(efv_context *context, reading *r, const efv_csv_row *row) {
    r->first_line = row->line;
    r->indexed = r->indexed && r->header_count == row->count; /* otherwise that was a title */
    r->columns = row->count - r->indexed;
    /* A row of numbers with a typing error must not be taken for a title. */
    if (r->most_numbers && 2 * r->most_numbers >= r->columns)
        return not_a_number(context, r, r->most_numbers_line, r->most_numbers_cell);
    /* A title has few cells. A row with at least half as many as the numbers is their header, and
     * they may have been split at their decimal commas. */
    if (r->header_count != row->count && 2 * r->header_count >= row->count && r->header_count > 1 &&
        row->delimiter != ' ')
        return EFV_FAIL_AT(context, r->path, row->line,
                           "the row has %zu cells, but the header on line %zu has %zu", row->count,
                           r->header_line, r->header_count);
    r->first_row_counts = r->header_count != row->count && counts_from(row, 0, 0);
    r->first_column_counts = !r->indexed && r->columns > 1;
    return EFV_OK;
}

static efv_status add_numbers(efv_context *context, reading *r, const efv_csv_row *row) {
    if (!r->rows)
        EFV_TRY(start_numbers(context, r, row));
    EFV_RESERVE(context, r->values, r->capacity, r->rows * r->columns + row->count);
    double *values = r->values + r->rows * r->columns, index;
    if (r->indexed && efv_is_one_of(row->cells[0], "total totals sum mean average"))
        return EFV_FAIL_AT(
            context, r->path, row->line,
            "\"%s\" looks like a summary of the other rows; remove that row, or rename it",
            row->cells[0]);
    if (r->indexed)
        EFV_TRY(efv_index_column_add(context, &r->index,
                                     parse_cell(row->cells[0], &index) ? index : NAN));
    for (size_t i = r->indexed; i < row->count; i++, values++) {
        if (!parse_cell(row->cells[i], values) || !isfinite(*values))
            return not_a_number(context, r, row->line, row->cells[i]);
        note_mark(&r->points, row->cells[i], '.', row->line);
        note_mark(&r->commas, row->cells[i], ',', row->line);
    }
    if (row->count - r->indexed != r->columns)
        return EFV_FAIL_AT(context, r->path, row->line,
                           "the row has %zu numbers, but line %zu has %zu", row->count - r->indexed,
                           r->first_line, r->columns);
    r->first_column_counts = r->first_column_counts && r->values[0] >= 0 && r->values[0] <= 1 &&
                             is_integer(row->cells[0], (size_t)r->values[0] + r->rows);
    r->rows++;
    return EFV_OK;
}

static efv_status check_marks(efv_context *context, const reading *r, char delimiter) {
    if (r->points.line && r->commas.line)
        return EFV_FAIL_AT(context, r->path, r->commas.line,
                           "\"%s\" has a comma, but \"%s\" on line %zu has a point; use one "
                           "decimal mark and no thousands separator",
                           r->commas.cell, r->points.cell, r->points.line);
    /* Semicolons go with decimal commas, and commas and spaces with decimal points. */
    const mark_use *odd = delimiter == ';' ? &r->points : &r->commas;
    if (odd->line && !odd->decimal)
        return EFV_FAIL_AT(context, r->path, odd->line,
                           "\"%s\" could have a decimal mark or a thousands separator; save the "
                           "file with commas between cells, decimal points and no separator",
                           odd->cell);
    return EFV_OK;
}

/* Unless told otherwise, pandas numbers the columns and the rows from 0. */
static efv_status check_counting(efv_context *context, reading *r) {
    if (r->first_column_counts && r->rows >= SHORTEST_INDEX)
        return EFV_FAIL_AT(context, r->path, r->first_line,
                           "the first column counts the rows; head it \"index\" to leave it out, "
                           "or write it with decimals to keep it");
    if (!r->first_row_counts)
        return EFV_OK;
    if (r->columns < 3 || !(r->points.line || r->commas.line))
        return EFV_FAIL_AT(context, r->path, r->first_line,
                           "the row counts the columns from 0, so it could be a header or a "
                           "descriptor; start the file with a header of names, such as x0,x1");
    memmove(r->values, r->values + r->columns, --r->rows * r->columns * sizeof *r->values);
    return EFV_OK;
}

static efv_status read_rows(efv_context *context, reading *r, const char *text) {
    EFV_OWNED(efv_csv) found = NULL;
    EFV_OWNED(efv_csv) csv = NULL;
    efv_csv_row row;
    EFV_TRY(
        efv_csv_find_row(context, r->path, text, "\t;, ", has_several_numbers, NULL, &found, &row));
    const char *delimiter = found                ? &row.delimiter
                            : strchr(text, ';')  ? ";"
                            : strchr(text, '\t') ? "\t"
                                                 : ",";
    EFV_TRY(efv_csv_open(context, r->path, text, *delimiter, &csv));
    EFV_RESERVE(context, r->values, r->capacity, 1);
    size_t text_rows = 0;
    for (;;) {
        EFV_TRY(efv_csv_next(context, csv, &row));
        if (!row.count)
            break;
        const bool numeric = r->rows || (row.count > r->indexed && !is_comment(&row) &&
                                         find_text(&row, r->indexed) == row.count);
        if (!numeric) {
            note_text_row(r, &row);
            text_rows++;
        } else if (!is_comment(&row)) {
            EFV_TRY(add_numbers(context, r, &row));
        }
    }
    if (!r->rows && r->most_numbers)
        return not_a_number(context, r, r->most_numbers_line, r->most_numbers_cell);
    /* A header alone is an empty set, but a line of prose is not. */
    if (!r->rows && (text_rows > 1 || r->header_count == 1))
        return EFV_FAIL_AT(
            context, r->path, r->header_line,
            "no row up to here is made of numbers, so this is not a descriptor file");
    EFV_TRY(check_marks(context, r, row.delimiter));
    return check_counting(context, r);
}

efv_status efv_read_number_table(efv_context *context, const char *path, double **values,
                                 size_t *rows, size_t *columns, efv_columns *header) {
    EFV_FREED char *text = NULL;
    size_t size;
    EFV_TRY(efv_read_text(context, path, efv_whole_input_limit(context), &text, &size));
    reading r = {.path = path};
    efv_status status = read_rows(context, &r, text);
    bool measured = false;
    if (status == EFV_OK && r.indexed)
        status = efv_judge_index_column(context, path, r.header_line, &r.index, &measured);
    free(r.index.values);
    if (measured) {
        free(r.values);
        r = (reading){.path = path, .keeps_first_column = true};
        status = read_rows(context, &r, text);
    }
    *values = r.values;
    *rows = r.rows;
    *columns = r.columns;
    *header = r.header;
    return status;
}
