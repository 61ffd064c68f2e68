/* Opening a path whose inputs need no labels, but may bring them. */
#include <string.h>

#include "io/dataset/manifest.h"
#include "io/dataset/splits.h"
#include "io/dataset/voc.h"

static bool all_in_subfolders(const efv_dataset *dataset, const char *folder) {
    const size_t length = strlen(folder);
    for (size_t i = 0; i < dataset->count; i++) {
        const char *below = dataset->inputs[i].path + strnlen(dataset->inputs[i].path, length);
        if (!strchr(below + strspn(below, "/"), '/'))
            return false;
    }
    return dataset->count > 0;
}

efv_status efv_dataset_open_inputs(efv_context *context, const char *path,
                                   const efv_dataset_options *options, bool *labelled,
                                   efv_dataset **dataset) {
    options = options ? options : &(efv_dataset_options){0};
    efv_manifest_kind manifest;
    EFV_TRY(efv_find_manifest_kind(context, path, options, &manifest));
    /* Naming a column says that the path is a manifest. */
    if (options->label_column || (options->path_column && !manifest))
        manifest = options->label_column ? EFV_MANIFEST_WITH_LABELS : EFV_MANIFEST_OF_PATHS;
    if (manifest && efv_is_folder(path))
        return EFV_FAIL(context, EFV_ERROR_USAGE, "%s is a folder, but only a manifest has columns",
                        path);
    efv_path voc_root = "", split_folder;
    efv_dataset_options unsplit = *options;
    if (options->split && efv_is_folder(path)) {
        EFV_TRY(efv_find_voc_root(context, path, voc_root));
        if (!*voc_root) {
            EFV_TRY(efv_choose_split_folder(context, path, options->split, split_folder));
            path = split_folder;
            unsplit.split = NULL;
            options = &unsplit;
        }
    }
    const bool voc = options->boxes || (options->split && !manifest);
    if (labelled)
        *labelled = voc || manifest == EFV_MANIFEST_WITH_LABELS;
    if (voc || (labelled && *labelled))
        return efv_dataset_open(context, path, options, dataset);

    EFV_OWNED(efv_dataset) made = NULL;
    EFV_TRY(efv_dataset_new(context, &made));
    EFV_TRY(manifest ? efv_read_manifest(context, path, false, options, made)
                     : efv_dataset_add_path(context, made, path));
    if (labelled && manifest) {
        efv_notice(context, "taking no labels: %s has no column \"label\"", path);
    } else if (labelled && all_in_subfolders(made, path)) {
        const efv_status status = efv_dataset_open(context, path, options, dataset);
        *labelled = status == EFV_OK;
        if (status != EFV_ERROR_INPUT)
            return status;
        /* A folder that only resembles class folders still gives its inputs. */
        efv_notice(context, "taking no labels: %s", context->message);
    }
    *dataset = EFV_TAKE(made);
    return EFV_OK;
}
