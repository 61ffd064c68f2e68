#include "base/machine.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/common.h"

size_t efv_machine_cores(void) {
#ifdef __linux__
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        return (size_t)CPU_COUNT(&allowed);
#endif
    const long online = sysconf(_SC_NPROCESSORS_ONLN);
    return online > 0 ? (size_t)online : 1;
}

static size_t read_limit(const char *root, const char *group, const char *name) {
    char text[2 * EFV_PATH_SIZE];
    snprintf(text, sizeof text, "%s%s/%s", root, group, name);
    FILE *file = fopen(text, "re");
    if (!file)
        return SIZE_MAX;
    const size_t limit = fgets(text, sizeof text, file) ? strtoull(text, NULL, 10) : 0;
    fclose(file);
    return limit ? limit : SIZE_MAX; /* "max" reads as zero */
}

/* A control group is bound by its ancestors' limits too. */
static size_t inherited_limit(const char *root, char *group, const char *name) {
    size_t limit = read_limit(root, group, name);
    for (char *slash; (slash = strrchr(group, '/'));) {
        *slash = '\0';
        const size_t above = read_limit(root, group, name);
        limit = EFV_MIN(limit, above);
    }
    return limit;
}

size_t efv_machine_memory(void) {
    size_t memory = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    FILE *groups = fopen("/proc/self/cgroup", "re");
    if (!groups)
        return memory;
    for (char line[EFV_PATH_SIZE]; fgets(line, sizeof line, groups);) {
        line[strcspn(line, "\n")] = '\0';
        char *version1 = strstr(line, ":memory:");
        size_t limit = SIZE_MAX;
        if (version1)
            limit = inherited_limit("/sys/fs/cgroup/memory", version1 + strlen(":memory:"),
                                    "memory.limit_in_bytes");
        else if (strncmp(line, "0::", 3) == 0)
            limit = inherited_limit("/sys/fs/cgroup", line + 3, "memory.max");
        memory = EFV_MIN(memory, limit);
    }
    fclose(groups);
    return memory;
}
