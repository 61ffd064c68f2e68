#include "io/dataset/manifest_header.h"

#include <string.h>
#include <strings.h>

#include "base/number.h"
#include "io/file/text.h"

/* How well a cell names a column. The best cell of the header wins. */
typedef enum match { NO_MATCH, PLAIN_ID, FILE_ID, OTHER_NAME, OWN_NAME } match;

/* Compared without case, spaces and punctuation. */
static const char *const NAMES[EFV_COLUMN_COUNT][OWN_NAME + 1] = {
    [EFV_PATH_COLUMN] =
        {[OWN_NAME] = "path",
         [OTHER_NAME] = "paths file files filename filepath image imagepath imagefile imagename",
         [FILE_ID] = "imageid fileid img imgid imgname imgpath",
         [PLAIN_ID] = "id name"},
    [EFV_LABEL_COLUMN] =
        {[OWN_NAME] = "label", [OTHER_NAME] = "labels class classes classname category"},
    [EFV_GROUP_COLUMN] = {[OWN_NAME] = "group", [OTHER_NAME] = "groups groupid groupname"},
    [EFV_MASK_COLUMN] = {[OWN_NAME] = "mask", [OTHER_NAME] = "masks maskpath maskfile"},
    [EFV_SPLIT_COLUMN] = {[OWN_NAME] = "split"}};

const char *efv_column_name(efv_column which) { return NAMES[which][OWN_NAME]; }

static const char *given_name(const efv_dataset_options *options, efv_column which) {
    const char *const names[EFV_COLUMN_COUNT] = {options->path_column, options->label_column,
                                                 options->group_column};
    return names[which];
}

/* `list` has commas between its names, or is NULL. */
static bool is_listed(const char *cell, const char *list) {
    const size_t length = strlen(cell);
    while (length && list) {
        list += strspn(list, " ");
        if (strncasecmp(list, cell, length) == 0 &&
            strchr(",", list[length + strspn(list + length, " ")]))
            return true;
        const char *comma = strchr(list, ',');
        list = comma ? comma + 1 : NULL;
    }
    return false;
}

static match match_of(const char *cell, efv_column which, const efv_dataset_options *options) {
    if (given_name(options, which))
        return efv_same_name(cell, given_name(options, which)) ? OWN_NAME : NO_MATCH;
    char bare[32] = "";
    for (size_t used = 0, i = 0; cell[i] && used < sizeof bare - 1; i++) {
        if (cell[i] >= '0' && cell[i] <= '9') /* so that rows of numbers are passed quickly */
            return NO_MATCH;
        if (!strchr(" _-.:*#\t\r\n", cell[i]))
            bare[used++] = cell[i];
    }
    match found = OWN_NAME;
    while (found && !(NAMES[which][found] && efv_is_one_of(bare, NAMES[which][found])))
        found--;
    /* A column that the user has named for one purpose serves no other. */
    for (efv_column other = 0; found && other < EFV_COLUMN_COUNT; other++)
        if (is_listed(cell, given_name(options, other)))
            return NO_MATCH;
    return found;
}

bool efv_heads_column(const char *cell, efv_column which, const efv_dataset_options *options) {
    return match_of(cell, which, options) != NO_MATCH;
}

efv_manifest_header efv_read_manifest_header(const efv_csv_row *row,
                                             const efv_dataset_options *options) {
    efv_manifest_header header = {.count = row->count};
    for (efv_column which = 0; which < EFV_COLUMN_COUNT; which++) {
        match best = NO_MATCH;
        bool tied = false;
        header.places[which] = EFV_NO_COLUMN;
        for (size_t i = 0; i < row->count; i++) {
            const match found = match_of(row->cells[i], which, options);
            if (!found || found < best)
                continue;
            tied = found == best;
            best = found;
            header.places[which] = i;
        }
        header.repeated = tied ? efv_column_name(which) : header.repeated;
        header.by_id = header.by_id || best == PLAIN_ID;
    }
    return header;
}

/* A title such as "Images" could pass for a header, so the more telling kinds are sought first. */
typedef enum header_kind {
    WITH_LABELS,
    WITH_CLASS_COLUMNS,
    WITH_PATHS,
    WITH_IDS,
    KIND_COUNT
} header_kind;

typedef struct search {
    header_kind kind;
    const efv_dataset_options *options;
} search;

static bool is_header(const efv_csv_row *row, const void *argument) {
    const search *s = argument;
    const efv_manifest_header header = efv_read_manifest_header(row, s->options);
    const bool fits[] = {[WITH_LABELS] = header.places[EFV_LABEL_COLUMN] != EFV_NO_COLUMN,
                         [WITH_CLASS_COLUMNS] = row->count > 2 && !header.by_id,
                         [WITH_PATHS] = !header.by_id,
                         [WITH_IDS] = true};
    return header.places[EFV_PATH_COLUMN] != EFV_NO_COLUMN && fits[s->kind];
}

efv_status efv_find_manifest_header(efv_context *context, const char *path, const char *text,
                                    const efv_dataset_options *options, efv_csv **csv,
                                    efv_csv_row *row) {
    *csv = NULL;
    for (search s = {.options = options}; s.kind < KIND_COUNT && !*csv; s.kind++)
        EFV_TRY(efv_csv_find_row(context, path, text, ",;\t|", is_header, &s, csv, row));
    return EFV_OK;
}

static bool has_other_meaning(const efv_csv_row *row, size_t place,
                              const efv_dataset_options *options) {
    const char *cell = row->cells[place];
    for (efv_column which = 0; which < EFV_COLUMN_COUNT; which++)
        if (efv_heads_column(cell, which, options))
            return true;
    return !*cell || strncmp(cell, "Unnamed: ", 9) == 0 || (!place && efv_is_one_of(cell, "index"));
}

efv_status efv_find_class_columns(efv_context *context, const efv_csv_row *row,
                                  const efv_dataset_options *options, efv_manifest_header *header) {
    const char *list = options->label_column;
    if (list)
        EFV_TRY(efv_normalize_name(context, list, &list));
    EFV_SCRATCH_ZEROED(context, header->classes, row->count);
    size_t size = 0;
    for (size_t i = 0; i < row->count; i++)
        size += strlen(row->cells[i]) + 1;
    char *names; /* copies, since the next row replaces the cells */
    EFV_SCRATCH(context, names, size);
    size_t found = 0, listed = 1;
    for (size_t i = 0; i < row->count; i++) {
        EFV_SCOPE(context);
        const char *name;
        EFV_TRY(efv_normalize_name(context, row->cells[i], &name));
        if (list ? !is_listed(name, list) : has_other_meaning(row, i, options))
            continue;
        header->classes[i] = names;
        names = stpcpy(names, row->cells[i]) + 1;
        found++;
    }
    for (const char *at = list; at && *at; at++)
        listed += *at == ',';
    if (list && found != listed)
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "the header has no column \"%s\", which was asked for", list);
    if (!list && found < 2)
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "the header has no column \"label\"; give that name to the column of "
                        "classes, or name it with --label-column");
    return EFV_OK;
}

int efv_one_hot_flag(const char *cell) {
    if (efv_is_one_of(cell, "0 0.0 0,0 0,00 false no"))
        return 0;
    if (efv_is_one_of(cell, "1 1.0 1,0 1,00 true yes"))
        return 1;
    double value;
    return efv_parse_number(cell, &value) && (value == 0 || value == 1) ? (int)value : -1;
}
