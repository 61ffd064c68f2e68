#include "io/dataset/folder.h"

#include <string.h>
#include <unistd.h>

#include "io/array/descriptor_file.h"
#include "io/file/input.h"
#include "io/file/path.h"
#include "io/file/text.h"
#include "io/file/walk.h"
#include "io/image/image.h"

typedef enum file_kind { OTHER, IMAGE, ARRAY, TABLE, KIND_COUNT } file_kind;

/* Notes, and files that start like an image but are a backup or a camera's raw copy of one. */
static const char SKIPPED_ENDINGS[] = "txt md json xml yaml yml html pdf log db ini xmp "
                                      "bak old orig tmp part crdownload thm "
                                      "arw cr2 dng nef orf pef rw2 srw";

static file_kind kind_of(const char *path) {
    const char *ending = efv_path_ending(path);
    if (efv_is_descriptor_path(path))
        return efv_is_one_of(ending, "csv tsv") ? TABLE : ARRAY;
    if (efv_is_one_of(ending, SKIPPED_ENDINGS) || path[strlen(path) - 1] == '~')
        return OTHER;
    return efv_is_image_path(path) || efv_starts_like_image(path) ? IMAGE : OTHER;
}

/* Among other inputs, a CSV file that does not hold numbers is taken for a note. */
static efv_status check_table(efv_context *context, const char *path, file_kind *kind) {
    EFV_OWNED(efv_descriptor_file) file = NULL;
    const efv_status status = efv_descriptor_file_open(context, path, 0, &file);
    *kind = file && efv_descriptor_file_shape(file).shape[0] ? TABLE : OTHER;
    if (status != EFV_ERROR_INPUT)
        return status;
    efv_notice(context, "passed over %s", efv_context_message(context));
    return EFV_OK;
}

/* Leaves in the tree either its images or its descriptor files. */
static efv_status keep_inputs(efv_context *context, const char *root, efv_tree *tree) {
    EFV_SCOPE(context);
    file_kind *kinds;
    EFV_SCRATCH(context, kinds, tree->count);
    size_t counts[KIND_COUNT] = {0};
    for (size_t i = 0; i < tree->count; i++) {
        EFV_TRY(efv_check_cancelled(context));
        counts[kinds[i] = kind_of(tree->files[i])]++;
    }
    const size_t images = counts[IMAGE];
    const bool has_notes = (images || counts[ARRAY]) && images < counts[ARRAY] + counts[TABLE];
    const char *examples[KIND_COUNT] = {0};
    size_t kept = 0, sets = 0;
    for (size_t i = 0; i < tree->count; i++) {
        if (has_notes && kinds[i] == TABLE)
            EFV_TRY(check_table(context, tree->files[i], &kinds[i]));
        sets += kinds[i] == ARRAY || kinds[i] == TABLE;
        if (!examples[kinds[i]])
            examples[kinds[i]] = tree->files[i];
        if (images ? kinds[i] == IMAGE : kinds[i] != OTHER)
            tree->files[kept++] = tree->files[i];
    }
    tree->count = kept;
    const char *set = examples[ARRAY] ? examples[ARRAY] : examples[TABLE];
    if (images && images < sets)
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "%s holds both descriptor files (%zu, such as %s) and images (%zu, such as "
                        "%s); move one kind away, or name the files in a list or manifest",
                        root, sets, set, images, examples[IMAGE]);
    if (!kept)
        return EFV_FAIL(context, EFV_ERROR_INPUT, "%s holds no images or descriptor files", root);
    if (images && sets)
        efv_notice(context, "passed over %s%s, because the folder holds images", set,
                   sets > 1 ? " and the other arrays and tables" : "");
    return EFV_OK;
}

efv_status efv_read_input_folder(efv_context *context, const char *root, efv_dataset *dataset) {
    EFV_TREE tree = {0};
    EFV_TRY(efv_walk(context, root, &tree));
    EFV_TRY(keep_inputs(context, root, &tree));
    for (size_t i = 0; i < tree.count; i++)
        EFV_TRY(
            efv_dataset_add(context, dataset, &(efv_input){.path = tree.files[i]}, NULL, 0, NULL));
    return EFV_OK;
}

static efv_status drop_loose_files(efv_context *context, efv_tree *tree) {
    size_t kept = 0;
    const char *image = NULL;
    for (size_t i = 0; i < tree->count; i++)
        if (strchr(tree->files[i] + tree->root_length, '/'))
            tree->files[kept++] = tree->files[i];
        else if (!*efv_path_ending(tree->files[i]) && access(tree->files[i], F_OK) != 0)
            return EFV_FAIL_ERRNO(context, "follow the link to the class", tree->files[i]);
        else if (!image && efv_is_image_path(tree->files[i]))
            image = tree->files[i];
    tree->count = kept;
    if (image)
        efv_notice(context, "passed over the images that are in no class folder, such as %s",
                   image);
    return EFV_OK;
}

static efv_status add_classified(efv_context *context, const efv_tree *tree, const char *path,
                                 bool grouped, efv_dataset *dataset) {
    efv_path parts;
    EFV_TRY(efv_path_join(context, "", path + tree->root_length, parts));
    char *rest = parts;
    const char *label = strsep(&rest, "/"), *group = strsep(&rest, "/");
    if (grouped && !rest)
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "%s lies directly in its class folder, so it has no group; --groups "
                        "subfolder needs CLASS/GROUP/FILE",
                        path);
    return efv_dataset_add(context, dataset, &(efv_input){.path = path}, &label, 1,
                           grouped ? group : NULL);
}

efv_status efv_read_class_folders(efv_context *context, const char *root, bool grouped,
                                  efv_dataset *dataset) {
    EFV_TREE tree = {0};
    EFV_TRY(efv_walk(context, root, &tree));
    if (!tree.subfolders.count)
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "%s has no class folders; put the files of each class in a folder named "
                        "after it, or give a CSV manifest with the columns path and label",
                        root);
    EFV_TRY(drop_loose_files(context, &tree));
    EFV_TRY(keep_inputs(context, root, &tree));
    for (size_t i = 0; i < tree.count; i++)
        EFV_TRY(add_classified(context, &tree, tree.files[i], grouped, dataset));
    for (size_t i = 0; i < tree.subfolders.count; i++) {
        EFV_SCOPE(context);
        const char *name;
        EFV_TRY(efv_normalize_name(context, tree.subfolders.names[i], &name));
        /* A test set may well lack a class, but nobody should train without one unawares. */
        if (!efv_names_contain(&dataset->classes, name))
            efv_notice(context,
                       "%s: the class \"%s\" is left out, because its folder holds no inputs", root,
                       name);
    }
    return EFV_OK;
}
