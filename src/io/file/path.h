/* Joining paths and taking them apart. */
#pragma once

#include "base/context.h"

typedef char efv_path[EFV_PATH_SIZE];

/* An absolute `name` or an empty `folder` gives the name alone. `joined` may be `folder`. */
efv_status efv_path_join(efv_context *context, const char *folder, const char *name,
                         efv_path joined);

/* Copies the path up to and including its last slash; without a slash that is "". */
void efv_path_folder(const char *path, efv_path folder);

/* What follows the last dot of the file's name, or "". */
const char *efv_path_ending(const char *path);

/* Joins a path that a person wrote, perhaps on Windows: backslashes become slashes unless a file
 * has that very name. */
efv_status efv_path_as_written(efv_context *context, const char *folder, char *written,
                               efv_path joined);

bool efv_is_folder(const char *path);
/* False for a pipe too, which can be read only once. */
bool efv_is_file(const char *path);
