#include "io/dataset/voc_lists.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "io/file/path.h"
#include "io/file/text.h"
#include "io/file/walk.h"

typedef struct lists {
    efv_path folder;
    efv_voc_split *split;
    efv_dataset *dataset;
} lists;

void efv_voc_split_clear(efv_voc_split *split) {
    efv_names_clear(&split->images);
    efv_names_clear(&split->verdicts);
}

static efv_status make_verdict_key(efv_context *context, size_t image, const char *label,
                                   efv_path key) {
    EFV_SCOPE(context);
    EFV_TRY(efv_normalize_name(context, label, &label));
    snprintf(key, EFV_PATH_SIZE, "%zu %s", image, label);
    return EFV_OK;
}

efv_status efv_add_voc_label(efv_context *context, const efv_voc_split *split, size_t image,
                             const char *label, bool difficult, efv_dataset *dataset) {
    efv_path key;
    EFV_TRY(make_verdict_key(context, image, label, key));
    return efv_names_contain(&split->verdicts, key)
               ? EFV_OK
               : efv_dataset_add_label(context, dataset, image, label, difficult);
}

/* Cuts the 1, 0 or -1 from the end of a trimmed line. NULL if there is none. */
static const char *cut_flag(char *line) {
    char *flag = line + strlen(line);
    while (flag > line && !strchr(" \t", flag[-1]))
        flag--;
    if (flag == line || !efv_is_one_of(flag, "1 +1 0 -1"))
        return NULL;
    flag[-1] = 0;
    return flag;
}

static efv_status read_list(efv_context *context, const lists *l, const char *name, char **text) {
    efv_path path;
    size_t size;
    EFV_TRY(efv_path_join(context, l->folder, name, path));
    return efv_read_text(context, path, EFV_MAX_LIST_SIZE, text, &size);
}

/* Whether a list exists, and whether it has a flag on most lines. A name may end in " 1" too. */
static efv_status examine_list(efv_context *context, const lists *l, const char *name, bool *exists,
                               bool *flagged) {
    efv_path path;
    EFV_TRY(efv_path_join(context, l->folder, name, path));
    *flagged = false;
    if (!(*exists = access(path, F_OK) == 0) || !strchr(name, '_'))
        return EFV_OK;
    EFV_FREED char *text = NULL;
    EFV_TRY(read_list(context, l, name, &text));
    size_t lines = 0, flags = 0;
    for (char *rest = text, *line; (line = efv_next_line(&rest));) {
        line = efv_trim(line);
        lines += *line != 0;
        flags += cut_flag(line) != NULL;
    }
    *flagged = 2 * flags > lines;
    return EFV_OK;
}

static efv_status add_line(efv_context *context, const lists *l, char *line, const char *label,
                           bool adds_images) {
    EFV_SCOPE(context);
    const char *flag = label ? cut_flag(line) : NULL, *image;
    if (label && !flag)
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "the name must be followed by 1, 0 or -1, as on the other lines");
    EFV_TRY(efv_normalize_name(context, efv_trim(line), &image));
    if (!adds_images && !efv_names_contain(&l->split->images, image))
        return EFV_OK;
    uint32_t index;
    EFV_TRY(efv_names_add(context, &l->split->images, image, &index));
    if (!label)
        return EFV_OK;
    efv_path key;
    EFV_TRY(make_verdict_key(context, index, label, key));
    EFV_TRY(efv_names_add(context, &l->split->verdicts, key, NULL));
    return *flag == '-' ? EFV_OK
                        : efv_dataset_add_label(context, l->dataset, index, label, *flag == '0');
}

/* The first `class_length` bytes of the list's name are its class, if it has one. */
static efv_status add_list(efv_context *context, const lists *l, const char *name,
                           size_t class_length, bool adds_images) {
    efv_path label;
    snprintf(label, sizeof label, "%.*s", (int)class_length, name);
    EFV_FREED char *text = NULL;
    EFV_TRY(read_list(context, l, name, &text));
    size_t number = 1;
    for (char *rest = text, *line; (line = efv_next_line(&rest)); number++) {
        EFV_TRY(efv_check_cancelled(context));
        line = efv_trim(line);
        if (*line)
            EFV_TRY_IN(context,
                       add_line(context, l, line, class_length ? label : NULL, adds_images),
                       "%s/%s, line %zu", l->folder, name, number);
    }
    return EFV_OK;
}

/* The length of CLASS if `name` is CLASS_ and then `own`, the split's own list; otherwise 0. Where
 * there is a split small_test, cat_small_test.txt belongs to that one and not to test. */
static efv_status find_class(efv_context *context, const lists *l, const char *name,
                             const char *own, size_t *length) {
    const char *ending = name + strlen(name) - EFV_MIN(strlen(own), strlen(name));
    bool exists, flagged = false;
    if (ending > name + 1 && ending[-1] == '_' && strcmp(ending, own) == 0)
        EFV_TRY(examine_list(context, l, name, &exists, &flagged));
    *length = flagged ? (size_t)(ending - name) - 1 : 0;
    for (size_t i = 0; i < *length; i++) {
        if (name[i] != '_')
            continue;
        EFV_TRY(examine_list(context, l, name + i + 1, &exists, &flagged));
        *length = exists && !flagged ? 0 : *length;
    }
    return EFV_OK;
}

efv_status efv_read_voc_lists(efv_context *context, const char *root, const char *split_name,
                              efv_voc_split *split, efv_dataset *dataset) {
    lists l = {.split = split, .dataset = dataset};
    efv_path own;
    bool has_own, flagged;
    EFV_TRY(efv_path_join(context, root, "ImageSets/Main", l.folder));
    snprintf(own, sizeof own, "%s.txt", split_name);
    EFV_TRY(examine_list(context, &l, own, &has_own, &flagged));
    if (has_own)
        EFV_TRY(add_list(context, &l, own, flagged ? (size_t)(strrchr(own, '_') - own) : 0, true));
    EFV_LISTING listing = {0};
    if (efv_is_folder(l.folder))
        EFV_TRY(efv_list_folder(context, l.folder, &listing));
    for (size_t i = 0; i < listing.count; i++) {
        size_t class_length;
        EFV_TRY(find_class(context, &l, listing.entries[i]->d_name, own, &class_length));
        if (class_length)
            EFV_TRY(add_list(context, &l, listing.entries[i]->d_name, class_length, !has_own));
    }
    if (split->images.count)
        return EFV_OK;
    return EFV_FAIL(context, EFV_ERROR_INPUT, "there is no split \"%s\": %s/%s %s", split_name,
                    l.folder, own, has_own ? "lists no images" : "is missing");
}
