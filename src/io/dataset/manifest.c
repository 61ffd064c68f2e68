#include "io/dataset/manifest.h"

#include <stdio.h>
#include <string.h>

#include "io/dataset/expand.h"
#include "io/dataset/label_checks.h"
#include "io/dataset/manifest_header.h"
#include "io/dataset/manifest_paths.h"
#include "io/file/text.h"

typedef struct manifest {
    const char *path;
    const efv_dataset_options *options;
    efv_dataset *dataset;
    bool labelled;
    efv_manifest_header header;
    efv_manifest_paths paths, mask_paths;
    efv_names seen; /* each input's path and mask, numbered as the inputs are */
    efv_names splits;
    size_t rows;
    size_t unlabelled_line, ungrouped_line; /* the first of each */
    size_t blank_flag_line;                 /* the first with an empty one-hot cell */
    bool writes_zeros;                      /* in one-hot cells */
    /* While every row could be one-hot in all its columns of 0 and 1: how many rows mark each. */
    size_t *marks, flag_count;
} manifest;

static efv_status take_header(efv_context *context, manifest *m, const efv_csv_row *row) {
    const efv_dataset_options *options = m->options;
    m->header = efv_read_manifest_header(row, options);
    const size_t *places = m->header.places;
    if (m->header.repeated)
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "two columns could be \"%s\"; give that name to only one",
                        m->header.repeated);
    const bool lacks_group =
        (options->groups || options->group_column) && places[EFV_GROUP_COLUMN] == EFV_NO_COLUMN;
    if (lacks_group || (options->split && places[EFV_SPLIT_COLUMN] == EFV_NO_COLUMN))
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "the header has no column \"%s\", which was asked for",
                        !lacks_group            ? "split"
                        : options->group_column ? options->group_column
                                                : "group");
    if (m->labelled && places[EFV_LABEL_COLUMN] == EFV_NO_COLUMN)
        return efv_find_class_columns(context, row, options, &m->header);
    if (!m->labelled)
        m->header.places[EFV_LABEL_COLUMN] = EFV_NO_COLUMN;
    if (!m->labelled && !options->groups && !options->group_column)
        m->header.places[EFV_GROUP_COLUMN] = EFV_NO_COLUMN;
    return EFV_OK;
}

static efv_status add_listed_labels(efv_context *context, manifest *m, size_t input, char *cell) {
    const char *separator = m->options->label_separator ? m->options->label_separator : "|";
    for (char *end; cell; cell = end ? end + strlen(separator) : NULL) {
        if ((end = *separator ? strstr(cell, separator) : NULL))
            *end = 0;
        const char *label = efv_trim(cell);
        if (*label)
            EFV_TRY(efv_dataset_add_label(context, m->dataset, input, label, false));
    }
    return EFV_OK;
}

static efv_status add_one_hot_labels(efv_context *context, manifest *m, size_t input,
                                     const efv_csv_row *row) {
    for (size_t i = 0; i < m->header.count; i++) {
        const char *name = m->header.classes[i], *cell = i < row->count ? row->cells[i] : "";
        if (!name)
            continue;
        const int flag = efv_one_hot_flag(cell);
        if (flag == 1)
            EFV_TRY(efv_dataset_add_label(context, m->dataset, input, name, false));
        else if (flag == 0)
            m->writes_zeros = true;
        else if (*cell)
            return EFV_FAIL(
                context, EFV_ERROR_INPUT,
                "the column \"%s\" holds \"%.40s\", so it is no class marked by 0 and 1; name "
                "the column of labels, or those of 0 and 1, with --label-column",
                name, cell);
        else if (!m->blank_flag_line)
            m->blank_flag_line = row->line;
    }
    return EFV_OK;
}

static void count_marks(manifest *m, const efv_csv_row *row) {
    size_t flags = 0, ones = 0;
    for (size_t i = 0; i < row->count; i++) {
        const int flag = efv_one_hot_flag(row->cells[i]);
        flags += flag >= 0;
        ones += flag == 1;
        m->marks[i] += flag == 1;
    }
    if (ones != 1 || flags < 3 || (m->flag_count && flags != m->flag_count))
        m->marks = NULL;
    m->flag_count = flags;
}

/* A class may happen to be called "group", "id" or "label". */
static efv_status check_no_class_is_lost(efv_context *context, const manifest *m) {
    size_t marked = 0, lost = 0;
    for (size_t i = 0; m->marks && i < m->header.count; i++) {
        marked += m->marks[i] > 0;
        if (m->marks[i] &&
            (m->header.classes ? !m->header.classes[i] : i == m->header.places[EFV_LABEL_COLUMN]))
            lost = i + 1;
    }
    if (marked < 3 || !lost)
        return EFV_OK;
    return EFV_FAIL(
        context, EFV_ERROR_INPUT,
        "%s: column %zu reads as one of several classes marked by 0 and 1, but its name "
        "has another meaning; name the label's column, or all those of the classes, "
        "with --label-column",
        m->path, lost);
}

/* Rows with the same path and mask are one input. */
static efv_status add_input(efv_context *context, manifest *m, char *const *cells,
                            uint32_t *index) {
    EFV_SCOPE(context);
    efv_dataset *dataset = m->dataset;
    const bool masked = *cells[EFV_MASK_COLUMN];
    efv_path path, mask;
    char key[2 * EFV_PATH_SIZE];
    const char *group;
    EFV_TRY(efv_normalize_name(context, cells[EFV_GROUP_COLUMN], &group));
    EFV_TRY(efv_resolve_cell(context, &m->paths, cells[EFV_PATH_COLUMN], path, NULL));
    if (masked) {
        EFV_TRY(efv_resolve_cell(context, &m->mask_paths, cells[EFV_MASK_COLUMN], mask, NULL));
        snprintf(key, sizeof key, "%s\n%s", path, mask);
    }
    const size_t known = m->seen.count;
    EFV_TRY(efv_names_add(context, &m->seen, masked ? key : path, index));
    if (*index == known) {
        const efv_input input = {.path = path, .mask_path = masked ? mask : NULL};
        return efv_dataset_add(context, dataset, &input, NULL, 0, *group ? group : NULL);
    }
    if (!m->labelled)
        return EFV_OK;
    const uint32_t number = dataset->input_groups[*index];
    const char *earlier = number == EFV_NO_GROUP ? "" : dataset->groups.names[number];
    if (strcmp(earlier, group) != 0)
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "%s is in group \"%s\" here, but in \"%s\" on an earlier line", path, group,
                        earlier);
    return EFV_OK;
}

/* Text copied from a web page has no-break spaces between its words. */
static void use_plain_spaces(char *cell) {
    for (char *at = cell; (at = strstr(at, "\xc2\xa0"));) {
        *at = ' ';
        memmove(at + 1, at + 2, strlen(at + 2) + 1);
    }
}

static efv_status check_cell(efv_context *context, efv_column which, char *cell) {
    if (strpbrk(cell, "\r\n"))
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "the %s runs over several lines; is a quote left open?",
                        efv_column_name(which));
    if (*cell == '#' && efv_is_one_of(cell, "#n/a #ref! #value! #name? #div/0! #num! #null!"))
        return EFV_FAIL(context, EFV_ERROR_INPUT, "the %s is the spreadsheet error %s",
                        efv_column_name(which), cell);
    if (which == EFV_LABEL_COLUMN || which == EFV_GROUP_COLUMN)
        use_plain_spaces(cell);
    return EFV_OK;
}

/* Whether a row is a comment, or the header again, as where two manifests were joined. A row that
 * names a file is neither, whatever it looks like. */
static efv_status is_remark(efv_context *context, manifest *m, const efv_csv_row *row,
                            char *const *cells, bool *remark) {
    const char *first = row->cells[0];
    char *name = cells[EFV_PATH_COLUMN];
    const bool comment =
        row->count == 1 && *first == '#' &&
        (strchr(" #", first[1]) || (m->header.count > 1 && !efv_has_input_ending(first)));
    const bool header = efv_heads_column(name, EFV_PATH_COLUMN, m->options) &&
                        (m->header.places[EFV_LABEL_COLUMN] == EFV_NO_COLUMN ||
                         efv_heads_column(cells[EFV_LABEL_COLUMN], EFV_LABEL_COLUMN, m->options));
    bool found = false;
    efv_path path;
    if ((comment || header) && *name)
        EFV_TRY(efv_resolve_cell(context, &m->paths, name, path, &found));
    *remark = (comment || header) && !found;
    return EFV_OK;
}

static efv_status add_row(efv_context *context, manifest *m, const efv_csv_row *row) {
    char empty[1] = "", *cells[EFV_COLUMN_COUNT];
    for (efv_column which = 0; which < EFV_COLUMN_COUNT; which++) {
        const size_t place = m->header.places[which];
        cells[which] = place < row->count ? row->cells[place] : empty;
        EFV_TRY(check_cell(context, which, cells[which]));
    }
    bool remark;
    EFV_TRY(is_remark(context, m, row, cells, &remark));
    if (remark)
        return EFV_OK;
    if (row->count > m->header.count)
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "the row has %zu cells, but the header has %zu; put quotes around a name "
                        "that holds the separator, and | between several labels",
                        row->count, m->header.count);
    if (!*cells[EFV_PATH_COLUMN])
        return EFV_FAIL(context, EFV_ERROR_INPUT, "the path is empty");
    if (m->splits.count < 2)
        EFV_TRY(efv_names_add(context, &m->splits, cells[EFV_SPLIT_COLUMN], NULL));
    const char *split = m->options->split;
    if (split && strcmp(split, "all") != 0 && !efv_same_name(cells[EFV_SPLIT_COLUMN], split))
        return EFV_OK;
    m->rows++;
    if (m->marks)
        count_marks(m, row);
    uint32_t index;
    const size_t earlier_labels = m->dataset->tag_count;
    EFV_TRY(add_input(context, m, cells, &index));
    EFV_TRY(m->header.classes ? add_one_hot_labels(context, m, index, row)
                              : add_listed_labels(context, m, index, cells[EFV_LABEL_COLUMN]));
    if (!m->unlabelled_line && m->dataset->tag_count == earlier_labels)
        m->unlabelled_line = row->line;
    if (!m->ungrouped_line && !*cells[EFV_GROUP_COLUMN])
        m->ungrouped_line = row->line;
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

static efv_status finish_one_hot(efv_context *context, const manifest *m) {
    if (m->blank_flag_line && m->writes_zeros)
        return EFV_FAIL_AT(context, m->path, m->blank_flag_line,
                           "a cell is empty where others hold 0 or 1; fill it in, or name the "
                           "columns of the classes with --label-column");
    /* Unlike an empty cell, a row of zeros says plainly that the input is of no class. */
    if (m->unlabelled_line && m->writes_zeros && !m->dataset->multilabel) {
        m->dataset->multilabel = true;
        efv_notice(context, "%s is multi-label: line %zu marks no class", m->path,
                   m->unlabelled_line);
    }
    for (size_t i = 0; i < m->header.count; i++) {
        EFV_SCOPE(context);
        const char *name = m->header.classes[i];
        if (name)
            EFV_TRY(efv_normalize_name(context, name, &name));
        if (name && !efv_names_contain(&m->dataset->classes, name))
            efv_notice(context, "%s: no input is of the class \"%s\"", m->path, name);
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
    EFV_TRY(check_no_class_is_lost(context, m));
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
    if (m->header.classes)
        EFV_TRY(finish_one_hot(context, m));
    if (m->unlabelled_line && !dataset->multilabel)
        return EFV_FAIL_AT(context, m->path, m->unlabelled_line,
                           "the label is empty; fill it in, remove the row, or add --multilabel if "
                           "an input may be of no class");
    if (m->ungrouped_line && !dataset->ungrouped &&
        (dataset->groups.count || m->options->groups || m->options->group_column))
        return EFV_FAIL_AT(context, m->path, m->ungrouped_line,
                           "the group is empty; every row needs one");
    efv_dataset_options options = *m->options;
    if (m->header.classes) /* the name of a column is one class, however it reads */
        options.label_separator = "";
    EFV_TRY_IN(context, efv_check_labels(context, dataset, &options), "%s", m->path);
    return EFV_OK;
}

static void clear_manifest(manifest *m) {
    efv_manifest_paths_clear(&m->paths);
    efv_manifest_paths_clear(&m->mask_paths);
    efv_names_clear(&m->seen);
    efv_names_clear(&m->splits);
}

efv_status efv_read_manifest(efv_context *context, const char *path, bool labelled,
                             const efv_dataset_options *options, efv_dataset *dataset) {
    EFV_SCOPE(context);
    EFV_FREED char *text = NULL;
    size_t size;
    EFV_TRY(efv_read_text(context, path, EFV_MAX_LIST_SIZE, &text, &size));
    EFV_OWNED(efv_csv) csv = NULL;
    efv_csv_row row;
    EFV_TRY(efv_find_manifest_header(context, path, text, options, &csv, &row));
    if (!csv)
        return EFV_FAIL_AT(
            context, path, (size_t)1,
            "no header follows with a column \"%s\"; start the manifest with the line "
            "path,label, or name the column of files with --path-column",
            options->path_column ? options->path_column : "path");
    EFV_CLEANUP(clear_manifest)
    manifest m = {.path = path, .options = options, .dataset = dataset, .labelled = labelled};
    m.paths.manifest = m.mask_paths.manifest = path;
    EFV_TRY_IN(context, take_header(context, &m, &row), "%s, line %zu", path, row.line);
    if (labelled && !options->label_column)
        EFV_SCRATCH_ZEROED(context, m.marks, m.header.count);
    const size_t first = dataset->count;
    for (;;) {
        EFV_TRY(efv_csv_next(context, csv, &row));
        if (!row.count)
            break;
        EFV_TRY_IN(context, add_row(context, &m, &row), "%s, line %zu", path, row.line);
    }
    EFV_TRY(check_whole(context, &m));
    return efv_expand_sets(context, dataset, first);
}
