/* Faulting in a large array by small pages would cost more than filling it. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>

static inline void efv_prefer_huge_pages(void *memory, size_t size) {
#ifdef MADV_HUGEPAGE
    const size_t page = 2 << 20, skipped = -(uintptr_t)memory % page;
    if (size >= skipped + page)
        madvise((char *)memory + skipped, (size - skipped) / page * page, MADV_HUGEPAGE);
#endif
}
