#include "io/array/index_column.h"

#include <math.h>
#include <string.h>

#include "base/number.h"
#include "io/file/csv_reader.h"
#include "io/file/text.h"

typedef enum verdict { INDEX, DATA, EITHER } verdict;

/* What the cells are like. A column of text, or one that counts up by one, is always an index. */
typedef enum content {
    FRACTIONS,
    REPEATED_INTEGERS,
    DISTINCT_INTEGERS,
    SOME_TEXT,
    CONTENT_COUNT
} content;

static const struct efv_index_head {
    const char *names;
    verdict verdicts[CONTENT_COUNT];
} HEADS[] = {{"#", {INDEX, INDEX, INDEX, INDEX}},        /* and no head, as pandas and R write */
             {"id name", {EITHER, INDEX, INDEX, INDEX}}, /* ID is also an inner diameter */
             {"index idx", {DATA, INDEX, INDEX, INDEX}}, /* an index may be refractive */
             {"row no no. nr", {DATA, DATA, EITHER, EITHER}}}; /* a row may be a pixel's */

bool efv_heads_index(const char *head, bool may_be_units, efv_index_column *column) {
    if (!*head && may_be_units)
        head = "row";
    column->head = !*head || strncmp(head, "Unnamed: 0", 10) == 0 ? HEADS : NULL;
    for (size_t i = 0; i < EFV_COUNT(HEADS); i++)
        if (efv_is_one_of(head, HEADS[i].names))
            column->head = &HEADS[i];
    return column->head != NULL;
}

efv_status efv_index_column_add(efv_context *context, efv_index_column *column, double value) {
    EFV_RESERVE(context, column->values, column->capacity, column->count + 1);
    column->values[column->count++] = value;
    return EFV_OK;
}

static verdict judge(efv_index_column *column) {
    double *values = column->values;
    size_t texts = 0;
    bool counts = column->count > 2 || (column->count && values[0] <= 1), fractional = false;
    for (size_t i = 0; i < column->count; i++) {
        texts += !isfinite(values[i]);
        counts = counts && values[i] == floor(values[0]) + (double)i;
        fractional = fractional || values[i] > floor(values[i]);
    }
    if (counts || texts == column->count)
        return INDEX;
    if (texts || fractional)
        return column->head->verdicts[texts ? SOME_TEXT : FRACTIONS];
    qsort(values, column->count, sizeof *values, efv_compare_doubles);
    for (size_t i = 1; i < column->count; i++)
        if (values[i] == values[i - 1])
            return column->head->verdicts[REPEATED_INTEGERS];
    return column->head->verdicts[DISTINCT_INTEGERS];
}

efv_status efv_judge_index_column(efv_context *context, const char *path, size_t line,
                                  efv_index_column *column, bool *is_data) {
    const verdict found = judge(column);
    *is_data = found == DATA;
    if (found != EITHER)
        return EFV_OK;
    return EFV_FAIL_AT(context, path, line,
                       "the first column could name the rows or hold data; leave its head empty to "
                       "drop it, or give it a longer name to keep it");
}
