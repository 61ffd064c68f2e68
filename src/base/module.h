/* Optional parts, which are loaded on demand from where efv itself lies and from nowhere else. */
#pragma once

#include "base/context.h"

enum { EFV_MODULE_PATH_SIZE = 2 * EFV_PATH_SIZE };

/* Looks for lib<name>.so. `path` has room for EFV_MODULE_PATH_SIZE bytes. */
bool efv_find_module(const char *name, char *path);
