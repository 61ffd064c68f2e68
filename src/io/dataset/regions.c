/* Giving the inputs of a data set the masks that show where their classes are. */
#include <string.h>
#include <sys/stat.h>

#include "io/dataset/dataset.h"
#include "io/file/path.h"
#include "io/file/text.h"
#include "io/file/walk.h"
#include "io/image/image.h"

efv_status efv_dataset_set_region(efv_context *context, efv_dataset *dataset, size_t index,
                                  const efv_input *mask) {
    if (index >= dataset->count || (mask && mask->kind == EFV_INPUT_DESCRIPTORS))
        return EFV_FAIL(context, EFV_ERROR_USAGE, "a region is an image, for one of the inputs");
    EFV_RESERVE(context, dataset->regions, dataset->region_capacity, dataset->count);
    while (dataset->region_count < dataset->count)
        dataset->regions[dataset->region_count++] = (efv_input){0};
    efv_input *region = &dataset->regions[index];
    *region = mask ? (efv_input){mask->kind, .array = mask->array} : (efv_input){0};
    if (mask && mask->path)
        EFV_ASSIGN(region->path, efv_pool_text(context, &dataset->pool, mask->path));
    return EFV_OK;
}

/* The images below a folder. A key is a path from there, without its ending. */
typedef struct masks {
    efv_tree tree;
    efv_names keys;
    size_t *files; /* for each key, its file in the tree */
    size_t *users; /* 1 + the input that has taken it */
    bool *listed;  /* and whether it is itself an input */
} masks;

static void close_masks(masks *m) {
    efv_tree_clear(&m->tree);
    efv_names_clear(&m->keys);
}

/* In scratch memory of the caller's scope, with room for "_mask". */
static efv_status key_of(efv_context *context, const char *path, char **key) {
    const size_t ending = strlen(efv_path_ending(path));
    EFV_TRY(efv_normalize_name(context, path, &path));
    EFV_SCRATCH_ZEROED(context, *key, strlen(path) + sizeof "_mask");
    memcpy(*key, path, strlen(path) - ending - (ending > 0));
    return EFV_OK;
}

static bool same_file(const char *a, const char *b) {
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_ino == second.st_ino &&
           first.st_dev == second.st_dev;
}

static efv_status list_masks(efv_context *context, const char *folder, masks *m) {
    EFV_TRY(efv_walk(context, folder, &m->tree));
    EFV_SCRATCH(context, m->files, m->tree.count);
    EFV_SCRATCH_ZEROED(context, m->users, m->tree.count);
    EFV_SCRATCH_ZEROED(context, m->listed, m->tree.count);
    for (size_t i = 0; i < m->tree.count; i++) {
        EFV_SCOPE(context);
        const char *path = m->tree.files[i];
        char *key;
        uint32_t number;
        if (!efv_is_image_path(path))
            continue;
        EFV_TRY(key_of(context, path + m->tree.root_length, &key));
        const size_t known = m->keys.count;
        EFV_TRY(efv_names_add(context, &m->keys, key, &number));
        if (number < known)
            return EFV_FAIL(context, EFV_ERROR_INPUT,
                            "either %s or %s could be the mask; keep only masks in %s",
                            m->tree.files[m->files[number]], path, folder);
        m->files[number] = i;
    }
    return EFV_OK;
}

/* Tries ever shorter ends of the input's path, each with "_mask" and then without. */
static efv_status match_mask(efv_context *context, efv_dataset *dataset, size_t index, masks *m) {
    EFV_SCOPE(context);
    const char *path = dataset->inputs[index].path;
    char *key;
    if (!path)
        return EFV_FAIL(context, EFV_ERROR_USAGE,
                        "masks are found by name, but input %zu is no file; give it its own",
                        index);
    EFV_TRY(key_of(context, path, &key));
    char *stem_end = key + strlen(key);
    for (const char *end = key; end; end = strchr(end, '/') ? strchr(end, '/') + 1 : NULL)
        for (size_t bare = 0; bare < 2; bare++) {
            stpcpy(stem_end, bare ? "" : "_mask");
            if (!efv_names_contain(&m->keys, end))
                continue;
            const uint32_t number = efv_names_number(&m->keys, end);
            const char *mask = m->tree.files[m->files[number]];
            const char *user = m->users[number] ? dataset->inputs[m->users[number] - 1].path : path;
            if (same_file(mask, path)) {
                m->listed[number] = true;
                continue;
            }
            if (user != path && !same_file(user, path))
                return EFV_FAIL(context, EFV_ERROR_INPUT,
                                "%s could be the mask of %s or of %s; put the masks in folders "
                                "named as the images' are",
                                mask, user, path);
            m->users[number] = index + 1;
            return efv_dataset_set_region(context, dataset, index, &(efv_input){.path = mask});
        }
    return efv_dataset_set_region(context, dataset, index, NULL);
}

efv_status efv_dataset_find_regions(efv_context *context, efv_dataset *dataset,
                                    const char *folder) {
    EFV_SCOPE(context);
    EFV_CLEANUP(close_masks) masks m = {0};
    EFV_TRY(list_masks(context, folder, &m));
    size_t found = 0;
    for (size_t i = 0; i < dataset->count; i++) {
        EFV_TRY(efv_check_cancelled(context));
        EFV_TRY(match_mask(context, dataset, i, &m));
        found += efv_dataset_region(dataset, i) != NULL;
    }
    for (size_t i = 0; i < m.keys.count; i++)
        if (m.listed[i] && m.users[i])
            return EFV_FAIL(context, EFV_ERROR_INPUT,
                            "%s is both a mask and one of the images; move the masks to a folder "
                            "of their own, or list the images in a manifest",
                            m.tree.files[m.files[i]]);
    if (!found)
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "%s holds no mask of these images; that of CLASS/NAME.jpg would be "
                        "CLASS/NAME.png or CLASS/NAME_mask.png",
                        folder);
    return EFV_OK;
}
