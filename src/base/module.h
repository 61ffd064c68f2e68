/* Optional parts, which are loaded on demand from where efv itself lies and from nowhere else. */
#pragma once

#include "base/context.h"

/* The module libefv_NAME.so exports one table, efv_NAME_module, which starts with this. */
typedef struct efv_module_head {
    const char *version;
    size_t context_size; /* tells apart most builds of one version */
} efv_module_head;

#define EFV_MODULE_HEAD                                                                            \
    { EFV_VERSION, sizeof(efv_context) }

typedef struct efv_module_info {
    const char *name;
    bool global;        /* the libraries that it loads look for each other's symbols */
    const char *absent; /* the message if it is not installed */
    const char *broken; /* the message if it is, but a library that it needs is not */
} efv_module_info;

enum { EFV_MODULE_PATH_SIZE = 2 * EFV_PATH_SIZE };

/* Finds the first file that matches one of the shell patterns, which NULL ends. They start with a
 * slash, and lead from the folder of the program or library that holds this code. */
bool efv_find_beside_efv(const char *const *patterns, char path[EFV_MODULE_PATH_SIZE]);

/* A module is never unloaded, since the libraries behind it do not survive that. */
efv_status efv_load_module(efv_context *context, const efv_module_info *info, const void **table);
