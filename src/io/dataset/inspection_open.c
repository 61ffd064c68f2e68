/* Opening a data set of good and faulty parts, in the layouts that such sets come in. */
#include <string.h>

#include "io/dataset/dataset.h"
#include "io/dataset/inspection.h"
#include "io/file/path.h"
#include "io/file/walk.h"

static bool has_folder(efv_context *context, const char *root, const char *name, efv_path path) {
    return efv_path_join(context, root, name, path) == EFV_OK && efv_is_folder(path);
}

static efv_status find_good_folder(efv_context *context, const char *root, bool *found) {
    EFV_NAMES folders = {0};
    if (efv_is_folder(root))
        EFV_TRY(efv_list_subfolders(context, root, &folders));
    *found = false;
    for (size_t i = 0; i < folders.count; i++)
        *found |= efv_is_good_class(folders.names[i]);
    return EFV_OK;
}

static efv_status is_good_folder(efv_context *context, const char *path, bool *good) {
    efv_path name;
    EFV_TRY(efv_path_join(context, "", path, name));
    for (size_t end = strlen(name); end && name[end - 1] == '/';)
        name[--end] = 0;
    *good = efv_is_good_class(strrchr(name, '/') ? strrchr(name, '/') + 1 : name);
    return EFV_OK;
}

/* In a folder of good inputs, what looks like classes are the groups. */
static efv_status open_lots(efv_context *context, const char *path, efv_dataset_options options,
                            efv_dataset **dataset) {
    options.groups = NULL;
    EFV_TRY(efv_dataset_open(context, path, &options, dataset));
    efv_dataset *d = *dataset;
    for (const efv_tag *tag = d->tags; tag < d->tags + d->tag_count; tag++)
        EFV_TRY(efv_names_add(context, &d->groups, d->classes.names[tag->label.class_index],
                              &d->input_groups[tag->input]));
    d->tag_count = 0;
    return EFV_OK;
}

/* The caller frees the data set even after a failure. */
static efv_status open_part(efv_context *context, const char *path,
                            const efv_dataset_options *options, bool learning,
                            efv_dataset **dataset) {
    bool has_good, all_good;
    EFV_TRY(find_good_folder(context, path, &has_good));
    EFV_TRY(is_good_folder(context, path, &all_good));
    if (has_good || !(learning || all_good))
        return efv_dataset_open(context, path, options, dataset);
    if (options->groups && strcmp(options->groups, "subfolder") == 0)
        return open_lots(context, path, *options, dataset);
    EFV_TRY(efv_dataset_open_inputs(context, path, options, all_good ? NULL : &(bool){0}, dataset));
    (*dataset)->ungrouped = options->groups && strcmp(options->groups, "none") == 0;
    return EFV_OK;
}

efv_status efv_dataset_open_inspection(efv_context *context, const char *path,
                                       const efv_dataset_options *options, bool learning,
                                       efv_dataset **dataset) {
    efv_dataset_options chosen = options ? *options : (efv_dataset_options){0};
    const char *split = chosen.split ?: learning ? "train" : "test";
    efv_path part, masks;
    const bool split_up = has_folder(context, path, split, part);
    if (split_up)
        chosen.split = NULL;
    EFV_OWNED(efv_dataset) made = NULL;
    EFV_TRY(open_part(context, split_up ? part : path, &chosen, learning, &made));
    if (split_up && strcmp(split, "test") == 0 && has_folder(context, path, "ground_truth", masks))
        EFV_TRY(efv_dataset_find_regions(context, made, masks));
    *dataset = EFV_TAKE(made);
    return EFV_OK;
}
