/* Allocation. The macros check the size, and on failure return EFV_ERROR_MEMORY from the function
 * that uses them, so pair them with clean-up that runs by itself: EFV_SCOPE or EFV_OWNED. */
#pragma once

#include <stdlib.h>

#include "base/context.h"

/* Saturates, so that a product too large for size_t fails to allocate. */
static inline size_t efv_product(size_t a, size_t b) {
    size_t product;
    return __builtin_mul_overflow(a, b, &product) ? SIZE_MAX : product;
}

/* What is left of `memory` beside `used`, or zero. */
static inline size_t efv_spare(size_t memory, size_t used) {
    return memory - EFV_MIN(memory, used);
}

/* The "memory" option, or else half of what the machine or container allows. */
size_t efv_memory_budget(efv_context *context);

/* These return NULL with the message set. Memory is aligned to 64 bytes, except efv_grow's. */
void *efv_allocate(efv_context *context, size_t size, bool zeroed);
void *efv_scratch(efv_context *context, size_t size, bool zeroed);
void *efv_grow(efv_context *context, void *memory, size_t *capacity, size_t count, size_t size);
char *efv_copy_text(efv_context *context, const char *text);

#define EFV_ASSIGN(pointer, allocation)                                                            \
    do {                                                                                           \
        void *const allocated_ = (allocation);                                                     \
        if (!allocated_)                                                                           \
            return EFV_ERROR_MEMORY;                                                               \
        (pointer) = allocated_;                                                                    \
    } while (0)

#define EFV_BYTES_(pointer, count) efv_product(count, sizeof(__typeof__(*(pointer))))

/* Zeroed or uninitialised memory for free(). */
#define EFV_NEW(context, pointer, count)                                                           \
    EFV_ASSIGN(pointer, efv_allocate(context, EFV_BYTES_(pointer, count), true))
#define EFV_NEW_RAW(context, pointer, count)                                                       \
    EFV_ASSIGN(pointer, efv_allocate(context, EFV_BYTES_(pointer, count), false))

/* Makes room for `count` elements in a growing array, keeping its contents. */
#define EFV_RESERVE(context, pointer, capacity, count)                                             \
    EFV_ASSIGN(pointer, efv_grow(context, pointer, &(capacity), count, EFV_BYTES_(pointer, 1)))

/* Scratch memory lasts until the nearest enclosing EFV_SCOPE ends, which may be a caller's. The
 * context then keeps it, so that the next image or batch meets no page faults. */
#define EFV_SCRATCH(context, pointer, count)                                                       \
    EFV_ASSIGN(pointer, efv_scratch(context, EFV_BYTES_(pointer, count), false))
#define EFV_SCRATCH_ZEROED(context, pointer, count)                                                \
    EFV_ASSIGN(pointer, efv_scratch(context, EFV_BYTES_(pointer, count), true))

typedef struct efv_scope {
    efv_context *context;
    size_t used;
} efv_scope;

void efv_scope_end(const efv_scope *scope);

#define EFV_CLEANUP(function) __attribute__((cleanup(function), unused))
#define EFV_SCOPE(context)                                                                         \
    EFV_CLEANUP(efv_scope_end)                                                                     \
    const efv_scope EFV_PASTE(scope, __LINE__) = {context, (context)->scratch_used}

/* Gives back the scratch memory that the context and its workers keep but are not using. */
void efv_scratch_trim(efv_context *context);
/* Gives back its largest idle blocks until it keeps at most `limit` bytes. Returns what it keeps.
 */
size_t efv_scratch_shrink(efv_context *context, size_t limit);
void efv_scratch_free(efv_context *context);

/* `EFV_OWNED(thing) name = NULL;` calls thing_free when the variable goes out of scope, once
 * a header has said EFV_DEFINE_OWNED(thing). EFV_TAKE hands it on instead. */
#define EFV_DEFINE_OWNED(type)                                                                     \
    __attribute__((unused)) static inline void type##_cleanup(__typeof__(type) **owned) {          \
        type##_free(*owned);                                                                       \
    }
#define EFV_OWNED(type) EFV_CLEANUP(type##_cleanup) __typeof__(type) *
#define EFV_TAKE(pointer)                                                                          \
    __extension__({                                                                                \
        __typeof__(pointer) const taken_ = (pointer);                                              \
        (pointer) = NULL;                                                                          \
        taken_;                                                                                    \
    })

/* `EFV_FREED float *values = NULL;` does the same with free(). */
void efv_free_indirect(void *pointer_to_pointer);
#define EFV_FREED EFV_CLEANUP(efv_free_indirect)

/* Starts loading memory that is wanted soon, where the processor would not foresee that. */
static inline void efv_prefetch(const void *memory, size_t size) {
    enum { CACHE_LINE = 64 };
    for (size_t at = 0; at < size; at += CACHE_LINE)
        __builtin_prefetch((const char *)memory + at);
}
