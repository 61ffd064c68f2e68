/* From the path or id in a manifest's cell to a file. */
#pragma once

#include "io/dataset/finder.h"

typedef struct efv_manifest_paths {
    const char *manifest;
    efv_finder finder;
    bool settled;       /* some id has been found, and */
    efv_path id_folder; /* the others are sought in the same folder */
    efv_names subfolders;
    bool listed;
} efv_manifest_paths;

void efv_manifest_paths_clear(efv_manifest_paths *paths);

/* A path is relative to the manifest. An id, which is a name without its ending, may also lie in a
 * folder beside the manifest. `found` may be NULL, which spares most paths a call to the system. */
efv_status efv_resolve_cell(efv_context *context, efv_manifest_paths *paths, char *cell,
                            efv_path path, bool *found);
