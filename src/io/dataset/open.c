/* The public calls that read a data set or a list of inputs, and choose the reader for a path. */
#include <string.h>
#include <unistd.h>

#include "io/array/descriptor_file.h"
#include "io/dataset/expand.h"
#include "io/dataset/finder.h"
#include "io/dataset/folder.h"
#include "io/dataset/manifest.h"
#include "io/dataset/splits.h"
#include "io/dataset/voc.h"
#include "io/file/input.h"
#include "io/file/text.h"
#include "io/image/image.h"

static efv_status does_not_apply(efv_context *context, const char *path, const char *layout,
                                 const char *cause) {
    return EFV_FAIL(context, EFV_ERROR_USAGE, "%s is %s, but %s", path, layout, cause);
}

/* What a file that cannot be a manifest is, going by its name; otherwise NULL. */
static const char *other_kind(const char *path) {
    const char *ending = efv_path_ending(path);
    if (efv_is_image_path(path))
        return "one image";
    if (efv_is_descriptor_path(path) && !efv_is_one_of(ending, "csv tsv"))
        return "one file of descriptors";
    if (efv_is_one_of(ending, "zip tar tgz gz bz2 xz 7z rar"))
        return "an archive, still to be unpacked";
    if (efv_is_one_of(ending, "xlsx xls ods numbers"))
        return "a workbook, still to be saved as \"CSV UTF-8\"";
    return efv_is_one_of(ending, "efv") ? "a model" : NULL;
}

static efv_status read_folder(efv_context *context, const char *path, bool by_subfolder,
                              const efv_dataset_options *options, efv_dataset *dataset) {
    efv_path root;
    EFV_TRY(efv_find_voc_root(context, path, root));
    const char *layout = *root ? "a VOC root" : "a folder of classes";
    if (options->path_column || options->label_column || options->group_column ||
        options->label_separator)
        return does_not_apply(context, path, layout, "only a manifest has columns");
    if (*root)
        return options->groups ? does_not_apply(context, path, layout, "those have no groups")
                               : efv_read_voc(context, root, options, dataset);
    if (options->boxes)
        return does_not_apply(context, path, layout, "only a VOC root has boxes");
    if (options->groups && !by_subfolder)
        return does_not_apply(context, path, layout,
                              "only a manifest has a group column; try --groups subfolder");
    EFV_TRY(efv_choose_split_folder(context, path, options->split, root));
    EFV_TRY(efv_read_class_folders(context, root, by_subfolder, dataset));
    return efv_expand_sets(context, dataset, 0);
}

static efv_status read_layout(efv_context *context, const char *path,
                              const efv_dataset_options *options, efv_dataset *dataset) {
    const bool by_subfolder = options->groups && strcmp(options->groups, "subfolder") == 0;
    if (options->groups && !by_subfolder && strcmp(options->groups, "column") != 0)
        return EFV_FAIL(context, EFV_ERROR_USAGE,
                        "groups must be subfolder, column or none, not \"%s\"", options->groups);
    if (access(path, F_OK) != 0)
        return EFV_FAIL_ERRNO(context, "open", path);
    dataset->multilabel = options->multilabel;
    if (efv_is_folder(path))
        return read_folder(context, path, by_subfolder, options, dataset);
    if (other_kind(path))
        return does_not_apply(context, path, other_kind(path),
                              "labelled data is a folder with one sub-folder for each class, a CSV "
                              "manifest with the columns path and label, or a VOC root");
    if (options->boxes)
        return does_not_apply(context, path, "a manifest", "only a VOC root has boxes");
    if (by_subfolder)
        return does_not_apply(context, path, "a manifest",
                              "--groups subfolder is for folders; give it a column "
                              "\"group\" and use --groups column");
    return efv_read_manifest(context, path, true, options, dataset);
}

efv_status efv_dataset_open(efv_context *context, const char *path,
                            const efv_dataset_options *options, efv_dataset **dataset) {
    EFV_OWNED(efv_dataset) made = NULL;
    EFV_TRY(efv_dataset_new(context, &made));
    efv_dataset_options chosen = options ? *options : (efv_dataset_options){0};
    made->ungrouped = chosen.groups && strcmp(chosen.groups, "none") == 0;
    if (made->ungrouped)
        chosen.groups = NULL;
    EFV_TRY(read_layout(context, path, &chosen, made));
    *dataset = EFV_TAKE(made);
    return EFV_OK;
}

static efv_status add_file_or_folder(efv_context *context, efv_dataset *dataset, const char *path) {
    if (efv_is_folder(path))
        return efv_read_input_folder(context, path, dataset);
    return efv_dataset_add(context, dataset, &(efv_input){.path = path}, NULL, 0, NULL);
}

efv_status efv_dataset_add_path(efv_context *context, efv_dataset *dataset, const char *path) {
    efv_manifest_kind kind;
    const efv_dataset_options detect = {0};
    EFV_TRY(efv_find_manifest_kind(context, path, &detect, &kind));
    if (kind != EFV_NO_MANIFEST)
        return efv_read_manifest(context, path, false, &detect, dataset);
    const size_t first = dataset->count;
    EFV_TRY(add_file_or_folder(context, dataset, path));
    return efv_expand_sets(context, dataset, first);
}

static efv_status add_line(efv_context *context, efv_finder *finder, efv_dataset *dataset,
                           char *line) {
    if (access(line, F_OK) == 0)
        return add_file_or_folder(context, dataset, line);
    line = efv_trim(line);
    const size_t length = strlen(line);
    if (length > 2 && line[0] == '"' && line[length - 1] == '"') {
        line[length - 1] = 0;
        line++;
    }
    efv_path path;
    EFV_TRY(efv_path_as_written(context, "", line, path));
    bool found;
    EFV_TRY(efv_find_path(context, finder, path, &found));
    return *path ? add_file_or_folder(context, dataset, path) : EFV_OK;
}

/* Takes the text apart in place. */
static efv_status add_lines(efv_context *context, efv_dataset *dataset, char *text, size_t size,
                            const char *name, size_t *number) {
    /* Other encodings are let through, because `find` lists file names byte for byte. */
    EFV_TRY(efv_check_text(context, name, false, text, &size));
    const size_t first = dataset->count;
    EFV_FINDER finder = {0};
    bool told = false;
    for (char *rest = text, *line; (line = efv_next_line(&rest)); ++*number) {
        EFV_TRY(efv_check_cancelled(context));
        if (!told && !efv_is_utf8(line) && access(line, F_OK) != 0) {
            efv_notice(context,
                       "%s, line %zu: this is not UTF-8 text, and no file has that name; save the "
                       "list as UTF-8",
                       name, *number);
            told = true;
        }
        EFV_TRY_IN(context, add_line(context, &finder, dataset, line), "%s, line %zu", name,
                   *number);
    }
    return efv_expand_sets(context, dataset, first);
}

efv_status efv_dataset_add_list(efv_context *context, efv_dataset *dataset, const char *list_path) {
    const bool standard = strcmp(list_path, "-") == 0;
    const char *name = standard ? "standard input" : list_path;
    EFV_FREED char *text = NULL;
    size_t size;
    EFV_TRY(standard ? efv_read_rest(context, stdin, name, EFV_MAX_LIST_SIZE, &text, &size)
                     : efv_read_file(context, name, EFV_MAX_LIST_SIZE, &text, &size));
    return add_lines(context, dataset, text, size, name, &(size_t){1});
}

efv_status efv_dataset_add_lines(efv_context *context, efv_dataset *dataset, const char *text,
                                 size_t size, const char *name, size_t *line_number) {
    EFV_FREED char *copy = NULL;
    EFV_NEW(context, copy, size + 1);
    return add_lines(context, dataset, memcpy(copy, text, size), size, name, line_number);
}
