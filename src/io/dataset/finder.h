/* Finding the file that a list names, although it is stored in another Unicode form (macOS
 * decomposes accents) or the list leaves out its ending. Each folder is listed at most once. */
#pragma once

#include "io/file/names.h"
#include "io/file/path.h"

typedef struct efv_finder {
    efv_names folders, keys;
    struct efv_found_file *files; /* numbered as `keys` */
    size_t capacity;
    efv_pool pool;
} efv_finder;

void efv_finder_clear(efv_finder *finder);
#define EFV_FINDER EFV_CLEANUP(efv_finder_clear) efv_finder

/* Whether the name ends as that of an image or a descriptor file. */
bool efv_has_input_ending(const char *path);

/* Respells `path` as the file or folder is stored, or leaves it if there is none. */
efv_status efv_find_path(efv_context *context, efv_finder *finder, efv_path path, bool *found);

/* The same for an input file, whose ending may be left out. Of several with that stem an image is
 * preferred, and two of one kind are an error. */
efv_status efv_find_input(efv_context *context, efv_finder *finder, efv_path path, bool *found);
