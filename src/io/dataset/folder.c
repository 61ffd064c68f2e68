/* Which files of a folder are inputs, and of which class and group. */
#include <string.h>
#include <unistd.h>

#include "io/array/descriptor_file.h"
#include "io/dataset/readers.h"
#include "io/file/input.h"
#include "io/file/text.h"
#include "io/file/walk.h"
#include "io/image/image.h"

typedef enum file_kind { OTHER, IMAGE, ARRAY, TABLE, KIND_COUNT } file_kind;

/* Never opened: notes, and files that look like images but are copies of one that lies beside them.
 */
static const char SKIPPED_ENDINGS[] = "txt md json xml yaml yml html pdf log db ini xmp "
                                      "bak old orig tmp part crdownload thm "
                                      "arw cr2 dng nef orf pef rw2 srw";

static efv_status find_kind(efv_context *context, const char *path, file_kind *kind) {
    const char *ending = efv_path_ending(path);
    bool is_image = efv_is_image_path(path);
    if (!is_image && efv_is_descriptor_path(path)) {
        *kind = efv_is_one_of(ending, "csv tsv") ? TABLE : ARRAY;
        return EFV_OK;
    }
    if (!is_image && !efv_is_one_of(ending, SKIPPED_ENDINGS) && path[strlen(path) - 1] != '~') {
        EFV_TRY(efv_check_cancelled(context));
        is_image = efv_starts_like_image(path);
    }
    *kind = is_image ? IMAGE : OTHER;
    return EFV_OK;
}

typedef struct census {
    uint8_t *kinds;
    size_t counts[KIND_COUNT];
    const char *examples[KIND_COUNT];
} census;

static void count_kinds(const efv_tree *tree, census *c) {
    *c = (census){.kinds = c->kinds};
    for (size_t i = tree->count; i-- > 0;) {
        c->counts[c->kinds[i]]++;
        c->examples[c->kinds[i]] = tree->files[i];
    }
}

/* Among other inputs, a CSV file that does not hold numbers is a note. */
static efv_status drop_notes(efv_context *context, const efv_tree *tree, census *c) {
    for (size_t i = 0; i < tree->count; i++) {
        if (c->kinds[i] != TABLE)
            continue;
        EFV_OWNED(efv_descriptor_file) file = NULL;
        const efv_status status = efv_descriptor_file_open(context, tree->files[i], &file);
        if (status != EFV_ERROR_INPUT)
            EFV_TRY(status);
        else
            efv_notice(context, "passed over %s", efv_context_message(context));
        c->kinds[i] = file && efv_descriptor_file_shape(file).shape[0] ? TABLE : OTHER;
    }
    count_kinds(tree, c);
    return EFV_OK;
}

/* Leaves in the tree either its images or its descriptor files. */
static efv_status keep_inputs(efv_context *context, const char *root, efv_tree *tree) {
    EFV_SCOPE(context);
    census c = {0};
    EFV_SCRATCH(context, c.kinds, tree->count);
    for (size_t i = 0; i < tree->count; i++) {
        file_kind kind;
        EFV_TRY(find_kind(context, tree->files[i], &kind));
        c.kinds[i] = (uint8_t)kind;
    }
    count_kinds(tree, &c);
    const size_t images = c.counts[IMAGE];
    if ((images || c.counts[ARRAY]) && images < c.counts[ARRAY] + c.counts[TABLE])
        EFV_TRY(drop_notes(context, tree, &c));
    const size_t sets = c.counts[ARRAY] + c.counts[TABLE];
    const char *set = c.examples[c.counts[ARRAY] ? ARRAY : TABLE];
    if (images && images < sets)
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "%s holds both descriptor files (%zu, such as %s) and images (%zu, such as "
                        "%s); move one kind away, or name the files in a list or manifest",
                        root, sets, set, images, c.examples[IMAGE]);
    if (images && sets)
        efv_notice(context, "passed over %s%s, because the folder holds images", set,
                   sets > 1 ? " and the other arrays and tables" : "");
    size_t kept = 0;
    for (size_t i = 0; i < tree->count; i++)
        if (images ? c.kinds[i] == IMAGE : c.kinds[i] != OTHER)
            tree->files[kept++] = tree->files[i];
    tree->count = kept;
    return EFV_OK;
}

efv_status efv_read_input_folder(efv_context *context, const char *root, efv_dataset *dataset) {
    EFV_TREE tree = {0};
    EFV_TRY(efv_walk(context, root, &tree));
    EFV_TRY(keep_inputs(context, root, &tree));
    if (!tree.count)
        return EFV_FAIL(context, EFV_ERROR_INPUT, "%s holds no images or descriptor files", root);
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
                                 bool grouped, efv_names *filled, efv_dataset *dataset) {
    efv_path parts;
    EFV_TRY(efv_path_join(context, "", path + tree->root_length, parts));
    char *rest = parts;
    const char *label = strsep(&rest, "/"), *group = strsep(&rest, "/");
    if (grouped && !rest)
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "%s lies directly in its class folder, so it has no group; --groups "
                        "subfolder needs CLASS/GROUP/FILE",
                        path);
    uint32_t number;
    EFV_TRY(efv_names_add(context, filled, label, &number));
    return efv_dataset_add(context, dataset, &(efv_input){.path = path}, &label, 1,
                           grouped ? group : NULL);
}

/* The folder above "train" and "test" would give a classifier that tells those two apart. */
static efv_status refuse_splits(efv_context *context, const char *root, const efv_tree *tree) {
    for (size_t i = 0; i < tree->branches.count; i++)
        if (!efv_is_one_of(tree->branches.names[i],
                           "train training trainval val valid validation test testing all"))
            return EFV_OK;
    for (size_t i = 0; i < tree->count; i++) {
        const char *split = tree->files[i] + tree->root_length, *end = strchr(split, '/');
        if (strchr(end + 1, '/'))
            return EFV_FAIL(context, EFV_ERROR_INPUT,
                            "%s holds the splits of a data set, not its classes; give one of them, "
                            "such as %.*s",
                            root, (int)(end - tree->files[i]), tree->files[i]);
    }
    return EFV_OK;
}

efv_status efv_read_class_folders(efv_context *context, const char *root, bool grouped,
                                  efv_dataset *dataset) {
    EFV_TREE tree = {0};
    EFV_TRY(efv_walk(context, root, &tree));
    if (!tree.branches.count)
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "%s has no class folders; put the files of each class in a folder named "
                        "after it, or give a CSV manifest with the columns path and label",
                        root);
    EFV_TRY(drop_loose_files(context, &tree));
    EFV_TRY(refuse_splits(context, root, &tree));
    EFV_TRY(keep_inputs(context, root, &tree));
    EFV_CLEANUP(efv_names_clear) efv_names filled = {0};
    for (size_t i = 0; i < tree.count; i++)
        EFV_TRY(add_classified(context, &tree, tree.files[i], grouped, &filled, dataset));
    const char *kind = !tree.count                             ? "images or descriptor files"
                       : efv_is_descriptor_path(tree.files[0]) ? "descriptor files"
                                                               : "images";
    for (size_t i = 0; i < tree.branches.count; i++)
        if (!efv_names_contain(&filled, tree.branches.names[i]))
            return EFV_FAIL(context, EFV_ERROR_INPUT,
                            "%s: the class \"%s\" is empty; put %s in its folder, or remove it",
                            root, tree.branches.names[i], kind);
    return EFV_OK;
}
