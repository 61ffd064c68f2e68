/* The public calls that read a data set or a list of inputs, and choose the reader for a path. */
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/array/descriptor_file.h"
#include "io/dataset/folder.h"
#include "io/dataset/manifest.h"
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
        return "one set of descriptors";
    if (efv_is_one_of(ending, "zip tar tgz gz bz2 xz 7z rar"))
        return "an archive, still to be unpacked";
    if (efv_is_one_of(ending, "xlsx xls ods numbers"))
        return "a workbook, still to be saved as \"CSV UTF-8\"";
    return efv_is_one_of(ending, "efv") ? "a model" : NULL;
}

static efv_status read_layout(efv_context *context, const char *path,
                              const efv_dataset_options *options, efv_dataset *dataset) {
    const bool by_subfolder = options->groups && strcmp(options->groups, "subfolder") == 0;
    if (options->groups && !by_subfolder && strcmp(options->groups, "column") != 0)
        return EFV_FAIL(context, EFV_ERROR_USAGE, "groups must be subfolder or column, not \"%s\"",
                        options->groups);
    struct stat status;
    if (stat(path, &status) != 0)
        return EFV_FAIL_ERRNO(context, "open", path);
    if (!S_ISDIR(status.st_mode) && other_kind(path))
        return does_not_apply(context, path, other_kind(path),
                              "labelled data is a folder with one sub-folder for each class, a CSV "
                              "manifest with the columns path and label, or a VOC root");
    efv_path voc_root = "";
    if (S_ISDIR(status.st_mode))
        EFV_TRY(efv_find_voc_root(context, path, voc_root));
    if (voc_root[0])
        return options->groups ? does_not_apply(context, path, "a VOC root", "those have no groups")
                               : efv_read_voc(context, voc_root, options, dataset);

    const char *layout = S_ISDIR(status.st_mode) ? "a folder of classes" : "a manifest";
    if (options->boxes)
        return does_not_apply(context, path, layout, "only a VOC root has boxes");
    if (!S_ISDIR(status.st_mode))
        return by_subfolder ? does_not_apply(context, path, layout,
                                             "--groups subfolder is for folders; give it a column "
                                             "\"group\" and use --groups column")
                            : efv_read_manifest(context, path, true, options, dataset);
    if (options->split)
        return does_not_apply(context, path, layout, "only a VOC root or a manifest has splits");
    if (options->groups && !by_subfolder)
        return does_not_apply(context, path, layout,
                              "only a manifest has a group column; try --groups subfolder");
    return efv_read_class_folders(context, path, by_subfolder, dataset);
}

efv_status efv_dataset_open(efv_context *context, const char *path,
                            const efv_dataset_options *options, efv_dataset **dataset) {
    EFV_OWNED(efv_dataset) made = NULL;
    EFV_TRY(efv_dataset_new(context, &made));
    EFV_TRY(read_layout(context, path, options ? options : &(efv_dataset_options){0}, made));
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
    EFV_TRY(efv_find_manifest_kind(context, path, &kind));
    return kind ? efv_read_manifest(context, path, false, &(efv_dataset_options){0}, dataset)
                : add_file_or_folder(context, dataset, path);
}

static efv_status add_line(efv_context *context, efv_dataset *dataset, char *line) {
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
    return *path ? add_file_or_folder(context, dataset, path) : EFV_OK;
}

efv_status efv_dataset_add_list(efv_context *context, efv_dataset *dataset, const char *list_path) {
    const bool standard = strcmp(list_path, "-") == 0;
    const char *name = standard ? "standard input" : list_path;
    EFV_FREED char *text = NULL;
    size_t size, number = 1;
    EFV_TRY(standard ? efv_read_rest(context, stdin, name, EFV_MAX_LIST_SIZE, &text, &size)
                     : efv_read_file(context, name, EFV_MAX_LIST_SIZE, &text, &size));
    /* Other encodings are let through, because `find` lists file names byte for byte. */
    EFV_TRY(efv_check_text(context, name, false, text, &size));
    bool told = false;
    for (char *rest = text, *line; (line = efv_next_line(&rest)); number++) {
        EFV_TRY(efv_check_cancelled(context));
        if (!told && !efv_is_utf8(line) && access(line, F_OK) != 0) {
            efv_notice(context,
                       "%s, line %zu: this is not UTF-8 text, and no file has that name; save the "
                       "list as UTF-8",
                       name, number);
            told = true;
        }
        EFV_TRY_IN(context, add_line(context, dataset, line), "%s, line %zu", name, number);
    }
    return EFV_OK;
}
