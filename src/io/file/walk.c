#include "io/file/walk.h"

#include <string.h>
#include <sys/stat.h>

#include "base/limits.h"
#include "io/file/input.h"
#include "io/file/path.h"
#include "io/file/text.h"

static int is_visible(const struct dirent *entry) {
    /* Training keeps its checkpoints in OUTPUT.resume, which may lie among the data. */
    return entry->d_name[0] != '.' && strcmp(efv_path_ending(entry->d_name), "resume") != 0 &&
           strcmp(entry->d_name, "System Volume Information") != 0 &&
           !efv_is_one_of(entry->d_name, "__macosx __pycache__ @eadir $recycle.bin lost+found");
}

static int by_entry_name(const struct dirent **a, const struct dirent **b) {
    return strcmp((*a)->d_name, (*b)->d_name);
}

efv_status efv_list_folder(efv_context *context, const char *path, efv_listing *listing) {
    const int count = scandir(path, &listing->entries, is_visible, by_entry_name);
    if (count < 0)
        return EFV_FAIL_ERRNO(context, "read the folder", path);
    listing->count = (size_t)count;
    return EFV_OK;
}

void efv_listing_clear(efv_listing *listing) {
    for (size_t i = 0; i < listing->count; i++)
        free(listing->entries[i]);
    free(listing->entries);
}

efv_status efv_list_subfolders(efv_context *context, const char *root, efv_names *names) {
    EFV_LISTING listing = {0};
    EFV_TRY(efv_list_folder(context, root, &listing));
    for (size_t i = 0; i < listing.count; i++) {
        efv_path path;
        EFV_TRY(efv_path_join(context, root, listing.entries[i]->d_name, path));
        if (listing.entries[i]->d_type != DT_REG && efv_is_folder(path))
            EFV_TRY(efv_names_add(context, names, listing.entries[i]->d_name, NULL));
    }
    return EFV_OK;
}

typedef struct walker {
    efv_tree *tree;
    efv_names entered; /* folders, by their paths without links */
    efv_path path, real_root;
} walker;

/* What follows `folder` in `path`, or NULL if that is not the folder or something below it. */
static const char *below(const char *folder, const char *path) {
    const size_t length = strcmp(folder, "/") == 0 ? 0 : strlen(folder);
    return strncmp(folder, path, length) == 0 && (!path[length] || path[length] == '/')
               ? path + length
               : NULL;
}

/* Whether a link leads upward, which would loop, or to a folder that the walk reaches by itself. */
static bool is_read_anyway(const walker *w, const char *real_parent, const char *target) {
    const char *inside = below(w->real_root, target);
    return below(target, real_parent) || below(target, w->real_root) ||
           (inside && !strstr(inside, "/."));
}

static efv_status walk_folder(efv_context *context, walker *w, const char *real, size_t depth);

static efv_status enter(efv_context *context, walker *w, const char *real_parent, const char *name,
                        bool is_link, size_t depth) {
    EFV_SCOPE(context);
    char *real;
    EFV_SCRATCH(context, real, EFV_PATH_SIZE);
    if (!is_link)
        EFV_TRY(efv_path_join(context, real_parent, name, real));
    else if (!realpath(w->path, real))
        return EFV_FAIL_ERRNO(context, "follow the link", w->path);
    if ((is_link && is_read_anyway(w, real_parent, real)) || efv_names_contain(&w->entered, real)) {
        efv_notice(context, "passed over %s, which leads to a folder that is read anyway", w->path);
        return EFV_OK;
    }
    if (depth == EFV_MAX_NESTING)
        return EFV_FAIL(context, EFV_ERROR_INPUT, "folders are nested more than %d deep at %s",
                        EFV_MAX_NESTING, w->path);
    EFV_TRY(efv_names_add(context, &w->entered, real, NULL));
    if (!depth)
        EFV_TRY(efv_names_add(context, &w->tree->subfolders, name, NULL));
    return walk_folder(context, w, real, depth + 1);
}

static efv_status visit(efv_context *context, walker *w, const char *real_parent,
                        const struct dirent *entry, size_t depth) {
    struct stat status = {.st_mode = DTTOIF(entry->d_type)};
    if (entry->d_type == DT_UNKNOWN && lstat(w->path, &status) != 0)
        return EFV_FAIL_ERRNO(context, "read", w->path);
    const bool is_link = S_ISLNK(status.st_mode);
    const bool dangles = is_link && stat(w->path, &status) != 0 && errno != ELOOP;
    if (dangles && !*efv_path_ending(w->path))
        efv_notice(context, "the link %s leads nowhere", w->path);
    if (S_ISDIR(status.st_mode))
        return enter(context, w, real_parent, entry->d_name, is_link, depth);
    efv_tree *tree = w->tree;
    if (S_ISREG(status.st_mode) || dangles) {
        EFV_RESERVE(context, tree->files, tree->capacity, tree->count + 1);
        EFV_ASSIGN(tree->files[tree->count], efv_pool_text(context, &tree->pool, w->path));
        tree->count++;
    }
    return EFV_OK;
}

static efv_status walk_folder(efv_context *context, walker *w, const char *real, size_t depth) {
    EFV_LISTING listing = {0};
    EFV_TRY(efv_list_folder(context, w->path, &listing));
    const size_t length = strlen(w->path);
    for (size_t i = 0; i < listing.count; i++) {
        EFV_TRY(efv_check_cancelled(context));
        EFV_TRY(efv_path_join(context, w->path, listing.entries[i]->d_name, w->path));
        EFV_TRY(visit(context, w, real, listing.entries[i], depth));
        w->path[length] = 0;
    }
    return EFV_OK;
}

efv_status efv_walk(efv_context *context, const char *root, efv_tree *tree) {
    walker w = {.tree = tree};
    if (!realpath(root, w.real_root))
        return EFV_FAIL_ERRNO(context, "read the folder", root);
    EFV_TRY(efv_path_join(context, root, "", w.path));
    tree->root_length = strlen(w.path);
    const efv_status status = walk_folder(context, &w, w.real_root, 0);
    efv_names_clear(&w.entered);
    if (status == EFV_OK && tree->count)
        qsort(tree->files, tree->count, sizeof *tree->files, efv_compare_texts);
    return status;
}

void efv_tree_clear(efv_tree *tree) {
    free(tree->files);
    efv_names_clear(&tree->subfolders);
    efv_pool_clear(&tree->pool);
}
