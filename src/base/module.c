#include "base/module.h"

#include <dlfcn.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The folder of the program or library that holds this code. Unlike the name that the loader keeps,
 * that in the memory map never depends on the working directory or on argv[0]. */
static bool find_own_folder(char *folder) {
    FILE *map = fopen("/proc/self/maps", "re");
    if (!map)
        return false;
    const uintptr_t address = (uintptr_t)find_own_folder;
    char line[EFV_PATH_SIZE];
    bool found = false;
    while (!found && fgets(line, sizeof line, map)) {
        char *rest;
        const uintptr_t start = strtoull(line, &rest, 16);
        const char *file = strchr(rest, '/');
        found = file && *rest == '-' && start <= address && address < strtoull(rest + 1, NULL, 16);
        if (found)
            snprintf(folder, EFV_PATH_SIZE, "%.*s", (int)(strrchr(file, '/') - file), file);
    }
    fclose(map);
    return found;
}

bool efv_find_beside_efv(const char *const *patterns, char path[EFV_MODULE_PATH_SIZE]) {
    char folder[EFV_PATH_SIZE], pattern[3 * EFV_PATH_SIZE], *end = pattern;
    if (!find_own_folder(folder))
        return false;
    for (const char *letter = folder; *letter; *end++ = *letter++)
        if (strchr("*?[\\", *letter))
            *end++ = '\\';
    bool found = false;
    for (; *patterns && !found; patterns++) {
        glob_t matches = {0};
        snprintf(end, EFV_PATH_SIZE, "%s", *patterns);
        found = glob(pattern, 0, NULL, &matches) == 0;
        if (found)
            snprintf(path, EFV_MODULE_PATH_SIZE, "%s", matches.gl_pathv[0]);
        globfree(&matches);
    }
    return found;
}

/* Beside it in a build folder, and once installed in lib/efv, as seen from bin or lib. */
static bool find_module(const char *name, char *path) {
    char beside[64], installed[96];
    snprintf(beside, sizeof beside, "/libefv_%s.so", name);
    snprintf(installed, sizeof installed, "/../lib/efv%s", beside);
    return efv_find_beside_efv((const char *[]){beside, installed, NULL}, path);
}

bool efv_has_module(const char *name) {
    char path[EFV_MODULE_PATH_SIZE];
    return find_module(name, path);
}

efv_status efv_load_module(efv_context *context, const efv_module_info *info, const void **table) {
    char path[EFV_MODULE_PATH_SIZE], symbol[64];
    if (!find_module(info->name, path))
        return EFV_FAIL(context, EFV_ERROR_UNAVAILABLE, "%s", info->absent);
    snprintf(symbol, sizeof symbol, "efv_%s_module", info->name);
    void *library = dlopen(path, RTLD_NOW | (info->global ? RTLD_GLOBAL : RTLD_LOCAL));
    const efv_module_head *head = library ? dlsym(library, symbol) : NULL;
    if (!head)
        return EFV_FAIL(context, EFV_ERROR_UNAVAILABLE, "%s (%s)", info->broken, dlerror());
    if (strcmp(head->version, EFV_VERSION) != 0 || head->context_size != sizeof *context)
        return EFV_FAIL(context, EFV_ERROR_UNAVAILABLE,
                        "%s belongs to another build of efv; install efv again", path);
    *table = head;
    return EFV_OK;
}
