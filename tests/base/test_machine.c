#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/machine.h"
#include "support.h"

/* Makes a tree from paths and contents in turn, reads its limits, and removes it. */
static void check_tree(size_t cores, size_t memory, const char *const *files) {
    char root[] = "machine-XXXXXX", paths[8][256];
    assert_non_null(mkdtemp(root));
    size_t count = 0;
    for (; files[2 * count]; count++) {
        char *path = paths[count];
        snprintf(path, sizeof *paths, "%s/%s", root, files[2 * count]);
        for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
            *slash = '\0';
            mkdir(path, 0700);
        }
        FILE *file = fopen(path, "we");
        fputs(files[2 * count + 1], file);
        fclose(file);
    }
    assert_int_equal(efv_cgroup_cores(root), cores);
    assert_int_equal(efv_cgroup_memory(root), memory);
    while (count-- > 0)
        while (remove(paths[count]) == 0 && strchr(paths[count], '/'))
            *strrchr(paths[count], '/') = '\0';
}

#define FILES(...) ((const char *const[]){__VA_ARGS__, NULL})

static void version_2_groups_inherit_their_limits(void **state) {
    (void)state;
    check_tree(3, 5000,
               FILES("proc/self/cgroup", "0::/pod/job\n", "sys/fs/cgroup/pod/cpu.max",
                     "250000 100000\n", "sys/fs/cgroup/pod/job/cpu.max", "max 100000\n",
                     "sys/fs/cgroup/pod/memory.max", "max\n", "sys/fs/cgroup/pod/job/memory.max",
                     "5000\n"));
    check_tree(1, SIZE_MAX,
               FILES("proc/self/cgroup", "0::/\n", "sys/fs/cgroup/cpu.max", "2000 100000\n"));
}

/* Inside a container, the group's own files are often mounted at the top. */
static void version_1_groups_are_found_by_their_controllers(void **state) {
    (void)state;
    check_tree(4, 7000,
               FILES("proc/self/cgroup",
                     "5:cpuset:/other\n4:cpuacct,cpu:/docker/1\n3:memory:/docker/1\n0::/\n",
                     "sys/fs/cgroup/cpu/cpu.cfs_quota_us", "200000\n",
                     "sys/fs/cgroup/cpu/cpu.cfs_period_us", "50000\n",
                     "sys/fs/cgroup/cpu/other/cpu.cfs_quota_us", "1000\n",
                     "sys/fs/cgroup/cpu/other/cpu.cfs_period_us", "50000\n",
                     "sys/fs/cgroup/memory/docker/1/memory.limit_in_bytes", "7000\n"));
    check_tree(SIZE_MAX, SIZE_MAX,
               FILES("proc/self/cgroup", "1:cpu:/\nnonsense\n",
                     "sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n",
                     "sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n"));
}

static void defaults_fit_in_the_address_space_that_is_left(void **state) {
    (void)state;
    enum { ROOM = 200 << 20 };
    char text[64];
    FILE *sizes = fopen("/proc/self/statm", "re");
    assert_non_null(fgets(text, sizeof text, sizes));
    fclose(sizes);
    struct rlimit before;
    getrlimit(RLIMIT_AS, &before);
    const size_t mapped = strtoull(text, NULL, 10) * (size_t)sysconf(_SC_PAGESIZE);
    assert_int_equal(setrlimit(RLIMIT_AS, &(struct rlimit){mapped + ROOM, before.rlim_max}), 0);
    const size_t cores = efv_machine_cores(), memory = efv_machine_memory();
    setrlimit(RLIMIT_AS, &before);
    assert_int_equal(cores, 1);
    assert_in_range(memory, ROOM / 2, ROOM);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(version_2_groups_inherit_their_limits),
        cmocka_unit_test(version_1_groups_are_found_by_their_controllers),
        cmocka_unit_test(defaults_fit_in_the_address_space_that_is_left)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
