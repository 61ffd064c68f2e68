#include "job/search/paths.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { PROBED_ITEMS = 16 };

/* Every folder here ends with a slash. The canonical form is absolute, and empty on failure. */
static void canonical_folder(const char *folder, efv_path canonical) {
    EFV_FREED char *real = realpath(*folder ? folder : ".", NULL);
    if (!real || snprintf(canonical, EFV_PATH_SIZE, "%s/", real[1] ? real : "") >= EFV_PATH_SIZE)
        *canonical = 0;
}

/* That of the file itself, if it is a link. */
static void folder_of_file(const char *file, efv_path canonical) {
    EFV_FREED char *real = file ? realpath(file, NULL) : NULL;
    efv_path folder = "";
    if (file && strlen(real ?: file) < EFV_PATH_SIZE)
        efv_path_folder(real ?: file, folder);
    canonical_folder(folder, canonical);
}

/* The way between two canonical folders, which is `to` itself if they share only the root. */
static void find_way(const char *from, const char *to, efv_path way) {
    size_t shared = 0, length = 0;
    for (size_t i = 0; from[i] && from[i] == to[i]; i++)
        shared = from[i] == '/' ? i + 1 : shared;
    for (const char *c = from + shared; *c; c++)
        length += *c == '/' ? strlen("../") : 0;
    if ((shared <= 1 && length) || length + strlen(to + shared) >= EFV_PATH_SIZE)
        shared = length = 0;
    for (size_t i = 0; i < length; i++)
        way[i] = "../"[i % 3];
    snprintf(way + length, EFV_PATH_SIZE - length, "%s", to + shared);
}

static bool is_relative(const char *path) { return *path && *path != '/'; }

static const char *path_at(const efv_index *index, size_t item) {
    return index->paths + index->path_starts[item];
}

static efv_status start_here(efv_context *context, efv_index *index) {
    efv_path here;
    canonical_folder("", here);
    EFV_ASSIGN(index->folder, efv_copy_text(context, here));
    return EFV_OK;
}

static const char *path_of(const efv_input *input) {
    return input->kind == EFV_INPUT_FILE && input->path ? input->path : "";
}

efv_status efv_index_name_items(efv_context *context, const efv_input *inputs, size_t count,
                                efv_index *index) {
    EFV_NEW(context, index->path_starts, count + 1);
    EFV_NEW(context, index->sets, count);
    for (size_t i = 0; i < count; i++) {
        index->path_starts[i + 1] = index->path_starts[i] + strlen(path_of(&inputs[i])) + 1;
        index->sets[i] = (uint32_t)(inputs[i].kind == EFV_INPUT_FILE ? inputs[i].set : i + 1);
    }
    EFV_NEW(context, index->paths, index->path_starts[count]);
    for (size_t i = 0; i < count; i++)
        stpcpy(index->paths + index->path_starts[i], path_of(&inputs[i]));
    return start_here(context, index);
}

void efv_index_anchors(const efv_index *index, const char *file, efv_anchors *anchors) {
    bool needed = false;
    for (size_t i = 0; i < index->codes.count && !needed; i++)
        needed = is_relative(path_at(index, i));
    efv_path own;
    folder_of_file(file, own);
    snprintf(anchors->absolute, EFV_PATH_SIZE, "%s", needed ? index->folder : "");
    find_way(own, anchors->absolute, anchors->relative);
}

/* How many of a few items with relative paths are found from a folder. */
static size_t count_found(efv_context *context, const efv_index *index, const char *folder) {
    size_t found = 0;
    for (size_t i = 0, step = efv_divide_up(index->codes.count, PROBED_ITEMS);
         *folder && i < index->codes.count; i++) {
        efv_path path;
        if (!is_relative(path_at(index, i)))
            continue;
        found += efv_path_join(context, folder, path_at(index, i), path) == EFV_OK &&
                 access(path, F_OK) == 0;
        i += step - 1;
    }
    return found;
}

/* Puts the way in front, less the folders of it that the path climbs out of again. A NULL `to` only
 * measures. */
static size_t prefix_path(const char *way, const char *path, char *to) {
    size_t length = is_relative(path) ? strlen(way) : 0;
    for (; length > 1 && strncmp(path, "../", 3) == 0; path += 3) {
        size_t start = length - 1;
        while (start && way[start - 1] != '/')
            start--;
        if (strncmp(way + start, "../", 3) == 0)
            break;
        length = start;
    }
    if (to)
        stpcpy(mempcpy(to, way, length), path);
    return length + strlen(path) + 1;
}

static efv_status prefix_paths(efv_context *context, const char *way, efv_index *index) {
    size_t size = 0;
    for (size_t i = 0; i < index->codes.count; i++)
        size += prefix_path(way, path_at(index, i), NULL);
    char *paths;
    EFV_NEW_RAW(context, paths, size);
    size = 0;
    for (size_t i = 0; i < index->codes.count; i++) {
        const size_t length = prefix_path(way, path_at(index, i), paths + size);
        index->path_starts[i] = size;
        size += length;
    }
    index->path_starts[index->codes.count] = size;
    free(index->paths);
    index->paths = paths;
    return EFV_OK;
}

/* The files may have moved with the index, have stayed behind, or be here. If they are nowhere, the
 * paths stay as they were written. */
efv_status efv_index_rebase(efv_context *context, const efv_anchors *anchors, const char *file,
                            efv_index *index) {
    EFV_TRY(start_here(context, index));
    if (!*anchors->absolute)
        return EFV_OK;
    efv_path beside, behind, way;
    folder_of_file(file, way);
    EFV_TRY(efv_path_join(context, way, anchors->relative, way));
    canonical_folder(way, beside);
    canonical_folder(anchors->absolute, behind);
    const char *const candidates[] = {beside, behind, index->folder}, *start = index->folder;
    size_t most = 0;
    for (size_t i = 0; i < EFV_COUNT(candidates); i++) {
        const size_t found = count_found(context, index, candidates[i]);
        start = found > most ? candidates[i] : start;
        most = EFV_MAX(most, found);
    }
    find_way(index->folder, start, way);
    return *way ? prefix_paths(context, way, index) : EFV_OK;
}
