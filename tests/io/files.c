#include "files.h"

#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/file/path.h"

int enter_folder(void **state) {
    char folder[] = P_tmpdir "/efv-test.XXXXXX";
    return mkdtemp(folder) && chdir(folder) == 0 ? open_context(state) : -1;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

int leave_folder(void **state) {
    efv_path folder;
    if (!getcwd(folder, sizeof folder) || nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS) != 0)
        return -1;
    return close_context(state);
}

void put_bytes(const char *path, const void *bytes, size_t size) {
    for (const char *slash = path; (slash = strchr(slash, '/')); slash++) {
        efv_path folder;
        snprintf(folder, sizeof folder, "%.*s", (int)(slash - path), path);
        mkdir(folder, 0777);
    }
    if (path[strlen(path) - 1] == '/')
        return;
    FILE *file = fopen(path, "wb");
    assert_true(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
}

void put_text(const char *path, const char *text) { put_bytes(path, text, strlen(text)); }

void put_files(const char *paths) {
    efv_path copy;
    snprintf(copy, sizeof copy, "%s", paths);
    for (char *rest = copy; rest;)
        put_text(strsep(&rest, " "), "");
}
