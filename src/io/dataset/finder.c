#include "io/dataset/finder.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "io/array/descriptor_file.h"
#include "io/file/text.h"
#include "io/file/walk.h"
#include "io/image/image.h"

typedef struct efv_found_file {
    const char *path, *rival; /* `rival` fits the key just as well */
} found_file;

/* A key is one of these letters and a normalised path. */
typedef enum key_kind { WHOLE_NAME = 'n', IMAGE_STEM = 'i', ARRAY_STEM = 'a' } key_kind;

void efv_finder_clear(efv_finder *finder) {
    efv_names_clear(&finder->folders);
    efv_names_clear(&finder->keys);
    efv_pool_clear(&finder->pool);
    free(finder->files);
}

bool efv_has_input_ending(const char *path) {
    return efv_is_image_path(path) || efv_is_descriptor_path(path);
}

static efv_status make_key(efv_context *context, key_kind kind, const char *path, size_t length,
                           const char **key) {
    char *text;
    EFV_SCRATCH(context, text, length + 3);
    snprintf(text, length + 3, "%c %.*s", kind, (int)length, path);
    return efv_normalize_name(context, text, key);
}

static efv_status add_key(efv_context *context, efv_finder *finder, key_kind kind, const char *path,
                          size_t length) {
    EFV_SCOPE(context);
    const char *key;
    const size_t known = finder->keys.count;
    uint32_t number;
    EFV_TRY(make_key(context, kind, path, length, &key));
    EFV_RESERVE(context, finder->files, finder->capacity, known + 1);
    EFV_TRY(efv_names_add(context, &finder->keys, key, &number));
    if (number == known)
        finder->files[number] = (found_file){.path = path};
    else
        finder->files[number].rival = path;
    return EFV_OK;
}

static efv_status index_folder(efv_context *context, efv_finder *finder, const char *folder) {
    if (efv_names_contain(&finder->folders, folder) || (*folder && access(folder, R_OK) != 0))
        return EFV_OK;
    EFV_TRY(efv_names_add(context, &finder->folders, folder, NULL));
    EFV_LISTING listing = {0};
    EFV_TRY(efv_list_folder(context, *folder ? folder : ".", &listing));
    for (size_t i = 0; i < listing.count; i++) {
        efv_path joined;
        const char *path;
        EFV_TRY(efv_check_cancelled(context));
        EFV_TRY(efv_path_join(context, folder, listing.entries[i]->d_name, joined));
        EFV_ASSIGN(path, efv_pool_text(context, &finder->pool, joined));
        if (!efv_is_ascii(listing.entries[i]->d_name))
            EFV_TRY(add_key(context, finder, WHOLE_NAME, path, strlen(path)));
        if (efv_has_input_ending(path))
            EFV_TRY(add_key(context, finder, efv_is_image_path(path) ? IMAGE_STEM : ARRAY_STEM,
                            path, (size_t)(strrchr(path, '.') - path)));
    }
    return EFV_OK;
}

/* The folder of `path` must be spelled as it is stored. */
static efv_status look_up(efv_context *context, efv_finder *finder, key_kind kind, efv_path path,
                          bool *found) {
    EFV_SCOPE(context);
    efv_path folder;
    const char *key;
    efv_path_folder(path, folder);
    EFV_TRY(index_folder(context, finder, folder));
    EFV_TRY(make_key(context, kind, path, strlen(path), &key));
    if (!(*found = efv_names_contain(&finder->keys, key)))
        return EFV_OK;
    const found_file *file = &finder->files[efv_names_number(&finder->keys, key)];
    if (file->rival)
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "%s could be %s or %s; give the file's whole name", path, file->path,
                        file->rival);
    return efv_path_join(context, "", file->path, path);
}

efv_status efv_find_path(efv_context *context, efv_finder *finder, efv_path path, bool *found) {
    if ((*found = access(path, F_OK) == 0) || efv_is_ascii(path))
        return EFV_OK;
    efv_path rest, name;
    EFV_TRY(efv_path_join(context, "", path, rest));
    path[*rest == '/'] = 0;
    for (char *next = rest; next;) {
        EFV_TRY(efv_path_join(context, "", strsep(&next, "/"), name));
        EFV_TRY(efv_path_join(context, path, name, path));
        *found = access(path, F_OK) == 0;
        if (!*found && !efv_is_ascii(name))
            EFV_TRY(look_up(context, finder, WHOLE_NAME, path, found));
    }
    return EFV_OK;
}

efv_status efv_find_input(efv_context *context, efv_finder *finder, efv_path path, bool *found) {
    EFV_TRY(efv_find_path(context, finder, path, found));
    if (efv_has_input_ending(path) || (*found && !efv_is_folder(path)))
        return EFV_OK;
    EFV_TRY(look_up(context, finder, IMAGE_STEM, path, found));
    return *found ? EFV_OK : look_up(context, finder, ARRAY_STEM, path, found);
}
