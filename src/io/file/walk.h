/* Listing the files below a folder. */
#pragma once

#include <dirent.h>

#include "io/file/names.h"

/* The entries of one folder in byte order, without hidden ones and those of file managers. */
typedef struct efv_listing {
    struct dirent **entries;
    size_t count;
} efv_listing;

efv_status efv_list_folder(efv_context *context, const char *path, efv_listing *listing);
void efv_listing_clear(efv_listing *listing);
#define EFV_LISTING EFV_CLEANUP(efv_listing_clear) efv_listing

/* The names of the folders, and links to folders, among those entries. */
efv_status efv_list_subfolders(efv_context *context, const char *root, efv_names *names);

typedef struct efv_tree {
    const char **files; /* paths that start with the root, in byte order */
    size_t count, capacity;
    size_t root_length;   /* with its slash */
    efv_names subfolders; /* the names of the folders directly below the root */
    efv_pool pool;
} efv_tree;

/* Follows links, but enters no folder twice. A link that leads nowhere is listed as a file. */
efv_status efv_walk(efv_context *context, const char *root, efv_tree *tree);
void efv_tree_clear(efv_tree *tree);
#define EFV_TREE EFV_CLEANUP(efv_tree_clear) efv_tree
