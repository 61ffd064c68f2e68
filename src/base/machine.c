#include "base/machine.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/common.h"

/* A thread's stack, and the heap that glibc reserves for it. */
enum { THREAD_ADDRESS_SPACE = 72 << 20 };

/* The number in a column of a file's first line. It is zero for no file, "max" or -1. */
static size_t read_number(const char *folder, const char *name, size_t column) {
    char text[2 * EFV_PATH_SIZE], *next = text;
    snprintf(text, sizeof text, "%s/%s", folder, name);
    FILE *file = fopen(text, "re");
    if (!file)
        return 0;
    long long number = 0;
    for (size_t i = fgets(text, sizeof text, file) ? column + 1 : 0; i > 0; i--)
        number = strtoll(next, &next, 10);
    fclose(file);
    return (size_t)EFV_MAX(number, 0);
}

/* These read one group's own limit, which is zero if it has none. */
static size_t read_memory(const char *folder, bool version1) {
    return read_number(folder, version1 ? "memory.limit_in_bytes" : "memory.max", 0);
}

static size_t read_cores(const char *folder, bool version1) {
    const size_t quota = read_number(folder, version1 ? "cpu.cfs_quota_us" : "cpu.max", 0);
    const size_t period =
        quota ? read_number(folder, version1 ? "cpu.cfs_period_us" : "cpu.max", !version1) : 0;
    return period ? efv_divide_up(quota, period) : 0;
}

static bool is_listed(const char *word, char *list) {
    while (list)
        if (strcmp(strsep(&list, ","), word) == 0)
            return true;
    return false;
}

static size_t cgroup_limit(const char *root, const char *controller,
                           size_t (*read_limit)(const char *folder, bool version1)) {
    char line[EFV_PATH_SIZE], folder[EFV_PATH_SIZE];
    snprintf(line, sizeof line, "%s/proc/self/cgroup", root);
    FILE *groups = fopen(line, "re");
    size_t least = SIZE_MAX;
    if (!groups)
        return least;
    /* A line is "number:controllers:group", and in version 2 it lists no controllers. */
    while (fgets(line, sizeof line, groups)) {
        char *group = line;
        line[strcspn(line, "\n")] = '\0';
        strsep(&group, ":");
        char *controllers = strsep(&group, ":");
        const bool version1 = group && *controllers;
        if (!group || (version1 && !is_listed(controller, controllers)))
            continue;
        /* A group is bound by its ancestors' limits too. */
        for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
            *end = '\0';
            snprintf(folder, sizeof folder, "%s/sys/fs/cgroup/%s%s", root,
                     version1 ? controller : "", group);
            const size_t limit = read_limit(folder, version1);
            least = limit ? EFV_MIN(least, limit) : least;
        }
    }
    fclose(groups);
    return least;
}

size_t efv_cgroup_cores(const char *root) { return cgroup_limit(root, "cpu", read_cores); }

size_t efv_cgroup_memory(const char *root) { return cgroup_limit(root, "memory", read_memory); }

/* What `ulimit -v` leaves beside all that the process has mapped already. */
static size_t free_address_space(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
        return SIZE_MAX;
    const size_t mapped = read_number("/proc/self", "statm", 0) * (size_t)sysconf(_SC_PAGESIZE);
    return limit.rlim_cur - EFV_MIN(limit.rlim_cur, mapped);
}

static size_t allowed_cores(void) {
#ifdef __linux__
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        return (size_t)CPU_COUNT(&allowed);
#endif
    const long online = sysconf(_SC_NPROCESSORS_ONLN);
    return online > 0 ? (size_t)online : 1;
}

size_t efv_machine_cores(void) {
    static atomic_size_t quota; /* read once, since every new context asks */
    if (!quota)
        quota = efv_cgroup_cores("");
    /* Half of the address space is for the memory budget, and the threads may have a quarter. */
    const size_t fitting = 1 + free_address_space() / 4 / THREAD_ADDRESS_SPACE;
    const size_t allowed = allowed_cores(), limit = EFV_MIN(quota, fitting);
    return EFV_MIN(allowed, limit);
}

size_t efv_machine_memory(void) {
    const size_t physical = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    const size_t contained = efv_cgroup_memory(""), addressable = free_address_space();
    return EFV_MIN(physical, EFV_MIN(contained, addressable));
}
