#include "resident.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __GLIBC__
#include <malloc.h>
#endif

/* By default glibc comes to keep freed blocks of up to 32 MB, in a heap for each thread. */
void cli_return_freed_memory(void) {
#ifdef __GLIBC__
    mallopt(M_MMAP_THRESHOLD, 256 << 10);
    mallopt(M_TRIM_THRESHOLD, 1 << 20);
#endif
}

/* Zero if unknown. getrusage would count the peak of the program that started this one too. */
static size_t peak_bytes(void) {
    static const char key[] = "VmHWM:";
    FILE *status = fopen("/proc/self/status", "re");
    if (!status)
        return 0;
    size_t peak = 0;
    for (char line[256]; fgets(line, sizeof line, status);)
        if (strncmp(line, key, strlen(key)) == 0)
            peak = strtoull(line + strlen(key), NULL, 10) << 10;
    fclose(status);
    return peak;
}

void cli_confess_excess(efv_context *context) {
    const size_t peak = peak_bytes();
    if (peak > efv_memory_budget(context))
        efv_notice(context, "this run needed %zuM at its peak, which is more than --memory",
                   efv_divide_up(peak, 1 << 20));
}
