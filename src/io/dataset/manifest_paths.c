#include "io/dataset/manifest_paths.h"

#include <string.h>
#include <strings.h>

#include "io/file/text.h"
#include "io/file/walk.h"

void efv_manifest_paths_clear(efv_manifest_paths *paths) {
    efv_finder_clear(&paths->finder);
    efv_names_clear(&paths->subfolders);
}

/* As train_labels.csv and train_images are, by their first word. */
static bool named_alike(const char *a, const char *b) {
    const size_t length = strcspn(a, "_-. ");
    return length == strcspn(b, "_-. ") && strncasecmp(a, b, length) == 0;
}

/* Ids often restart in each split, so all of a manifest's must lie in one folder. */
static efv_status settle_id_folder(efv_context *context, efv_manifest_paths *paths,
                                   const char *folder, char *id) {
    if (!paths->listed)
        EFV_TRY(efv_list_subfolders(context, *folder ? folder : ".", &paths->subfolders));
    paths->listed = true;
    const char *chosen[2] = {0}, *rival[2] = {0}; /* among all folders, and those named alike */
    for (size_t i = 0; i < paths->subfolders.count; i++) {
        const char *name = paths->subfolders.names[i];
        efv_path subfolder, path;
        bool found;
        EFV_TRY(efv_path_join(context, folder, name, subfolder));
        EFV_TRY(efv_path_as_written(context, subfolder, id, path));
        EFV_TRY(efv_find_input(context, &paths->finder, path, &found));
        const bool alike = named_alike(name, paths->manifest + strlen(folder));
        if (found)
            *(chosen[alike] ? &rival[alike] : &chosen[alike]) = name;
    }
    const bool alike = chosen[true] != NULL;
    if (rival[alike])
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "\"%s\" could be the file in %s or the one in %s; put the folder before "
                        "each id, or move the manifest into it",
                        id, chosen[alike], rival[alike]);
    paths->settled = chosen[alike] != NULL;
    return paths->settled ? efv_path_join(context, folder, chosen[alike], paths->id_folder)
                          : EFV_OK;
}

static efv_status resolve(efv_context *context, efv_manifest_paths *paths, char *cell,
                          efv_path path, bool *found) {
    efv_path folder;
    const bool is_id = !efv_has_input_ending(cell);
    efv_path_folder(paths->manifest, folder);
    EFV_TRY(efv_path_as_written(context, is_id && paths->settled ? paths->id_folder : folder, cell,
                                path));
    EFV_TRY(efv_find_input(context, &paths->finder, path, found));
    if (!is_id || paths->settled)
        return EFV_OK;
    if (*found) {
        paths->settled = true;
        return efv_path_join(context, "", folder, paths->id_folder);
    }
    EFV_TRY(settle_id_folder(context, paths, folder, cell));
    if (!paths->settled)
        return EFV_OK;
    EFV_TRY(efv_path_as_written(context, paths->id_folder, cell, path));
    return efv_find_input(context, &paths->finder, path, found);
}

efv_status efv_resolve_cell(efv_context *context, efv_manifest_paths *paths, char *cell,
                            efv_path path, bool *found) {
    if (!found && efv_has_input_ending(cell) && efv_is_ascii(cell)) {
        efv_path folder;
        efv_path_folder(paths->manifest, folder);
        return efv_path_as_written(context, folder, cell, path);
    }
    bool exists;
    found = found ? found : &exists;
    EFV_TRY(resolve(context, paths, cell, path, found));
    /* pandas writes the id 7 as 7.0 once its column has held a gap. */
    char *point = cell + strspn(cell, "0123456789");
    if (*found || point == cell || strcmp(point, ".0") != 0)
        return EFV_OK;
    *point = 0;
    return resolve(context, paths, cell, path, found);
}
