#include "io/dataset/manifest.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "io/file/csv_reader.h"
#include "io/file/input.h"
#include "io/file/path.h"
#include "io/file/text.h"

typedef enum column { PATH, LABEL, GROUP, MASK, SPLIT, COLUMN_COUNT } column;

/* A column's own name wins over the others, which are compared without spaces and punctuation. */
static const struct {
    const char *name, *others;
} COLUMNS[] = {
    [PATH] = {"path", "paths file files filename filepath image imagepath imagefile imagename"},
    [LABEL] = {"label", "labels class classes classname category"},
    [GROUP] = {"group", "groups groupid groupname"},
    [MASK] = {"mask", "masks maskpath maskfile"},
    [SPLIT] = {"split", ""}};

#define ABSENT SIZE_MAX

typedef struct header {
    size_t places[COLUMN_COUNT], count;
    const char *repeated; /* the name of a column that is there twice */
} header;

typedef struct manifest {
    const char *path;
    const efv_dataset_options *options;
    efv_dataset *dataset;
    bool labelled;
    efv_path folder;
    header header;
    efv_names seen; /* each input's path and mask, numbered as the inputs are */
    size_t rows;
    efv_names splits;
    size_t unlabelled_line, ungrouped_line; /* the first of each */
} manifest;

/* 2 for the column's own name, 1 for one of its other names, and otherwise 0. */
static int name_match(const char *cell, column which) {
    char bare[32] = "";
    for (size_t used = 0; *cell && used < sizeof bare - 1; cell++)
        if (!strchr(" _-.:*#\t\r\n", *cell))
            bare[used++] = *cell;
    return efv_is_one_of(bare, COLUMNS[which].name) ? 2
                                                    : efv_is_one_of(bare, COLUMNS[which].others);
}

static header read_header(const efv_csv_row *row) {
    header found = {.count = row->count};
    for (column which = 0; which < COLUMN_COUNT; which++) {
        int best = 0;
        bool tied = false;
        found.places[which] = ABSENT;
        for (size_t i = 0; i < row->count; i++) {
            const int score = name_match(row->cells[i], which);
            if (!score || score < best)
                continue;
            tied = score == best;
            best = score;
            found.places[which] = i;
        }
        found.repeated = tied ? COLUMNS[which].name : found.repeated;
    }
    return found;
}

static bool is_header(const efv_csv_row *row, const void *needs_labels) {
    const header found = read_header(row);
    return found.places[PATH] != ABSENT &&
           (!*(const bool *)needs_labels || found.places[LABEL] != ABSENT);
}

/* Gives a reader that stands after the header, or NULL if there is none. A header with labels is
 * sought first, since a title such as "Images" could pass for one without. */
static efv_status open_at_header(efv_context *context, const char *path, const char *text,
                                 bool needs_labels, efv_csv **csv, efv_csv_row *row) {
    EFV_TRY(efv_csv_find_row(context, path, text, ",;\t|", is_header, &(bool){true}, csv, row));
    if (*csv || needs_labels)
        return EFV_OK;
    return efv_csv_find_row(context, path, text, ",;\t|", is_header, &(bool){false}, csv, row);
}

efv_status efv_find_manifest_kind(efv_context *context, const char *path, efv_manifest_kind *kind) {
    *kind = EFV_NO_MANIFEST;
    struct stat status;
    if (!efv_is_one_of(efv_path_ending(path), "csv tsv") || stat(path, &status) != 0 ||
        !S_ISREG(status.st_mode))
        return EFV_OK;
    EFV_FILE stream = {0};
    char start[8192] = "";
    /* A file that cannot be read is reported later, by the reader of descriptors. */
    if (efv_file_open(context, path, &stream) != EFV_OK ||
        !fread(start, 1, sizeof start - 1, stream.file))
        return EFV_OK;
    EFV_OWNED(efv_csv) csv = NULL;
    efv_csv_row row;
    EFV_TRY(open_at_header(context, path, start, false, &csv, &row));
    if (!csv)
        return EFV_OK;
    const header found = read_header(&row);
    if (found.places[LABEL] != ABSENT) {
        *kind = EFV_MANIFEST_WITH_LABELS;
        return EFV_OK;
    }
    /* Descriptors too may stand under the title or the column name "image". */
    EFV_TRY(efv_csv_next(context, csv, &row));
    const bool fits = row.count > found.places[PATH] && row.count <= found.count;
    const char *cell = fits ? row.cells[found.places[PATH]] : "";
    if (strpbrk(cell, "./\\") && cell[strspn(cell, "0123456789+-.,;eE \t")])
        *kind = EFV_MANIFEST_OF_PATHS;
    return EFV_OK;
}

static efv_status take_header(efv_context *context, manifest *m, efv_csv_row row) {
    m->header = read_header(&row);
    if (!m->labelled)
        m->header.places[LABEL] = m->header.places[GROUP] = ABSENT;
    if (m->header.repeated)
        return EFV_FAIL_AT(context, m->path, row.line,
                           "two columns could be \"%s\"; give that name to only one",
                           m->header.repeated);
    const bool lacks_group = m->options->groups && m->header.places[GROUP] == ABSENT;
    if (lacks_group || (m->options->split && m->header.places[SPLIT] == ABSENT))
        return EFV_FAIL_AT(context, m->path, row.line,
                           "the header has no column \"%s\", which was asked for",
                           COLUMNS[lacks_group ? GROUP : SPLIT].name);
    return EFV_OK;
}

static efv_status add_labels(efv_context *context, efv_dataset *dataset, size_t input, char *cell) {
    while (cell) {
        const char *label = efv_trim(strsep(&cell, "|"));
        if (*label)
            EFV_TRY(efv_dataset_add_label(context, dataset, input, label, false));
    }
    return EFV_OK;
}

/* Rows with the same path and mask are one input. */
static efv_status add_input(efv_context *context, manifest *m, char *const *cells,
                            uint32_t *index) {
    efv_dataset *dataset = m->dataset;
    efv_path path, mask;
    char key[2 * EFV_PATH_SIZE];
    EFV_TRY(efv_path_as_written(context, m->folder, cells[PATH], path));
    if (*cells[MASK]) {
        EFV_TRY(efv_path_as_written(context, m->folder, cells[MASK], mask));
        snprintf(key, sizeof key, "%s\n%s", path, mask);
    }
    const size_t known = m->seen.count;
    EFV_TRY(efv_names_add(context, &m->seen, *cells[MASK] ? key : path, index));
    if (*index == known) {
        const efv_input input = {.path = path, .mask_path = *cells[MASK] ? mask : NULL};
        return efv_dataset_add(context, dataset, &input, NULL, 0,
                               *cells[GROUP] ? cells[GROUP] : NULL);
    }
    if (!m->labelled)
        return EFV_OK;
    const uint32_t group = dataset->input_groups[*index];
    const char *earlier = group == EFV_NO_GROUP ? "" : dataset->groups.names[group];
    if (strcmp(earlier, cells[GROUP]) != 0)
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "%s is in group \"%s\" here, but in \"%s\" on an earlier line", path,
                        cells[GROUP], earlier);
    return EFV_OK;
}

/* Text copied from a web page has no-break spaces between its words. */
static void use_plain_spaces(char *cell) {
    for (char *at = cell; (at = strstr(at, "\xc2\xa0"));) {
        *at = ' ';
        memmove(at + 1, at + 2, strlen(at + 2) + 1);
    }
}

static efv_status check_cell(efv_context *context, column which, char *cell) {
    if (strpbrk(cell, "\r\n"))
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "the %s runs over several lines; is a quote left open?",
                        COLUMNS[which].name);
    if (*cell == '#' && efv_is_one_of(cell, "#n/a #ref! #value! #name? #div/0! #num! #null!"))
        return EFV_FAIL(context, EFV_ERROR_INPUT, "the %s is the spreadsheet error %s",
                        COLUMNS[which].name, cell);
    if (which == LABEL || which == GROUP)
        use_plain_spaces(cell);
    return EFV_OK;
}

static efv_status add_row(efv_context *context, manifest *m, const efv_csv_row *row) {
    char empty[1] = "", *cells[COLUMN_COUNT];
    for (column which = 0; which < COLUMN_COUNT; which++) {
        const size_t place = m->header.places[which];
        cells[which] = place < row->count ? row->cells[place] : empty;
        EFV_TRY(check_cell(context, which, cells[which]));
    }
    const bool comment = row->count == 1 && row->cells[0][0] == '#';
    if (comment ||
        (name_match(cells[PATH], PATH) && (!m->labelled || name_match(cells[LABEL], LABEL))))
        return EFV_OK;
    if (row->count > m->header.count)
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "the row has %zu cells, but the header has %zu; put quotes around a name "
                        "that holds the separator, and | between several labels",
                        row->count, m->header.count);
    if (!*cells[PATH])
        return EFV_FAIL(context, EFV_ERROR_INPUT, "the path is empty");
    uint32_t index;
    if (m->splits.count < 2 && *cells[SPLIT])
        EFV_TRY(efv_names_add(context, &m->splits, cells[SPLIT], &index));
    const char *split = m->options->split;
    if (split && strcmp(split, "all") != 0 && strcasecmp(cells[SPLIT], split) != 0)
        return EFV_OK;
    m->rows++;
    if (!m->unlabelled_line && !cells[LABEL][strspn(cells[LABEL], "| ")])
        m->unlabelled_line = row->line;
    if (!m->ungrouped_line && !*cells[GROUP])
        m->ungrouped_line = row->line;
    EFV_TRY(add_input(context, m, cells, &index));
    return add_labels(context, m->dataset, index, cells[LABEL]);
}

/* "cat;dog" beside the classes "cat" and "dog" is hardly meant as a third one. */
static efv_status check_joined_labels(efv_context *context, const manifest *m) {
    const efv_names *classes = &m->dataset->classes;
    for (size_t i = 0; i < classes->count; i++) {
        efv_path parts;
        snprintf(parts, sizeof parts, "%s", classes->names[i]);
        bool all_classes = strpbrk(parts, ",;") != NULL;
        for (char *rest = parts; rest && all_classes;)
            all_classes = efv_names_contain(classes, efv_trim(strsep(&rest, ",;")));
        /* pandas writes a list as Python spells it. */
        const char *name = classes->names[i];
        const bool list = *name == '[' && name[strlen(name) - 1] == ']' && strchr(name, ',');
        if (all_classes || list)
            return EFV_FAIL(context, EFV_ERROR_INPUT,
                            "%s: the label \"%s\" could be one class or several; put | between "
                            "several labels, or rename the class",
                            m->path, name);
    }
    return EFV_OK;
}

/* "Oak" beside "oak", or "1.0" beside "1", is more likely a typing error than a name of its own.
 * Single letters may differ in case, since people classify letters. */
static efv_status check_spellings(efv_context *context, const manifest *m, const efv_names *names) {
    EFV_NAMES folded = {0};
    for (size_t i = 0; i < names->count; i++) {
        EFV_SCOPE(context);
        const char *name = names->names[i], *end = name + strspn(name, "0123456789");
        const size_t length =
            end > name && strcmp(end, ".0") == 0 ? (size_t)(end - name) : strlen(name);
        char *key;
        EFV_SCRATCH_ZEROED(context, key, length + 1);
        for (size_t j = 0; j < length; j++)
            key[j] = (char)(length > 1 ? efv_lower(name[j]) : name[j]);
        uint32_t first;
        EFV_TRY(efv_names_add(context, &folded, key, &first));
        if (first != i)
            return EFV_FAIL(context, EFV_ERROR_INPUT,
                            "%s: \"%s\" and \"%s\" could be one name or two; spell them alike, or "
                            "further apart",
                            m->path, names->names[first], name);
    }
    return EFV_OK;
}

/* Marks the set as multi-label if an input has two classes. */
static efv_status find_double_label(efv_context *context, const manifest *m) {
    EFV_SCOPE(context);
    efv_dataset *dataset = m->dataset;
    const char **first; /* of each input's labels */
    EFV_SCRATCH_ZEROED(context, first, dataset->count);
    for (size_t i = 0; i < dataset->tag_count && !dataset->multilabel; i++) {
        const efv_tag tag = dataset->tags[i];
        const char *name = dataset->classes.names[tag.label.class_index];
        if ((dataset->multilabel = first[tag.input] && first[tag.input] != name))
            efv_notice(context, "%s is multi-label: %s is both \"%s\" and \"%s\"", m->path,
                       dataset->inputs[tag.input].path, first[tag.input], name);
        first[tag.input] = name;
    }
    return EFV_OK;
}

static efv_status check_whole(efv_context *context, const manifest *m) {
    const efv_dataset *dataset = m->dataset;
    if (!m->rows && m->options->split)
        return EFV_FAIL(context, EFV_ERROR_INPUT, "%s: no row has the split \"%s\"", m->path,
                        m->options->split);
    if (!m->rows)
        return EFV_FAIL(context, EFV_ERROR_INPUT, "%s: no rows follow the header", m->path);
    if (m->labelled)
        EFV_TRY(find_double_label(context, m));
    if (m->rows > m->seen.count && !dataset->multilabel)
        efv_notice(context, "%s: its %zu rows give %zu inputs, because some paths repeat", m->path,
                   m->rows, (size_t)m->seen.count);
    if (!m->labelled)
        return EFV_OK;
    /* Otherwise a model would learn from the rows that are later to test it. */
    if (m->splits.count > 1 && !m->options->split)
        return EFV_FAIL(context, EFV_ERROR_USAGE,
                        "%s has splits, such as \"%s\" and \"%s\"; choose one with --split, or "
                        "every row with --split all",
                        m->path, m->splits.names[0], m->splits.names[1]);
    if (m->unlabelled_line && !dataset->multilabel)
        return EFV_FAIL_AT(context, m->path, m->unlabelled_line,
                           "the label is empty; fill it in, or remove the row");
    if (m->ungrouped_line && (dataset->groups.count || m->options->groups))
        return EFV_FAIL_AT(context, m->path, m->ungrouped_line,
                           "the group is empty; every row needs one");
    EFV_TRY(check_spellings(context, m, &dataset->classes));
    EFV_TRY(check_spellings(context, m, &dataset->groups));
    return check_joined_labels(context, m);
}

static void clear_manifest(manifest *m) {
    efv_names_clear(&m->seen);
    efv_names_clear(&m->splits);
}

efv_status efv_read_manifest(efv_context *context, const char *path, bool labelled,
                             const efv_dataset_options *options, efv_dataset *dataset) {
    EFV_FREED char *text = NULL;
    size_t size;
    EFV_TRY(efv_read_text(context, path, EFV_MAX_LIST_SIZE, &text, &size));
    EFV_OWNED(efv_csv) csv = NULL;
    efv_csv_row row;
    EFV_TRY(open_at_header(context, path, text, labelled, &csv, &row));
    if (!csv)
        return EFV_FAIL_AT(context, path, (size_t)1,
                           "no header follows with the columns \"path\" and \"label\"; start the "
                           "manifest with the line path,label");
    EFV_CLEANUP(clear_manifest)
    manifest m = {.path = path, .options = options, .dataset = dataset, .labelled = labelled};
    efv_path_folder(path, m.folder);
    EFV_TRY(take_header(context, &m, row));
    for (;;) {
        EFV_TRY(efv_csv_next(context, csv, &row));
        if (!row.count)
            return check_whole(context, &m);
        EFV_TRY_IN(context, add_row(context, &m, &row), "%s, line %zu", path, row.line);
    }
}
