#include "base/memory.h"

#include <string.h>
#include <sys/mman.h>

#include "base/machine.h"
#include "base/throttle.h"

/* With these, AddressSanitizer sees the true bounds and lifetime of reused scratch blocks. */
#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(memory, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(memory, size) ((void)0)
#endif

enum { ALIGNMENT = 64, HUGE_PAGE = 2 << 20, LARGEST_KEPT_BLOCK = 64 << 20 };

/* Nothing sees a free(), so such memory counts until its task ends. Small blocks are left out. */
enum { SMALLEST_CLAIM = 1 << 20 };

size_t efv_memory_budget(efv_context *context) {
    if (!context->memory)
        context->memory = efv_machine_memory() / 2;
    return context->memory;
}

static void *out_of_memory(efv_context *context, size_t size) {
    efv_set_message(context, "out of memory (%.3g MB more were needed)", (double)size / 1e6);
    return NULL;
}

/* First touching a large block costs as much as filling it several times over, in small pages. */
static void prefer_huge_pages(char *memory, size_t size) {
#ifdef MADV_HUGEPAGE
    const size_t skipped = -(uintptr_t)memory % HUGE_PAGE;
    if (size >= 2 * (size_t)HUGE_PAGE)
        madvise(memory + skipped, (size - skipped) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
#endif
}

static void *allocate(efv_context *context, size_t size, bool claimed) {
    void *memory = NULL;
    if (claimed && size <= PTRDIFF_MAX)
        efv_throttle_claim(context, size);
    if (size > PTRDIFF_MAX || posix_memalign(&memory, ALIGNMENT, size ? size : 1) != 0)
        return out_of_memory(context, size);
    prefer_huge_pages(memory, size);
    return memory;
}

void *efv_allocate(efv_context *context, size_t size, bool zeroed) {
    void *memory = allocate(context, size, size >= SMALLEST_CLAIM);
    return memory && zeroed ? memset(memory, 0, size) : memory;
}

void *efv_grow(efv_context *context, void *memory, size_t *capacity, size_t count, size_t size) {
    if (memory && count <= *capacity)
        return memory;
    const size_t doubled = 2 * *capacity + 4, wanted = EFV_MAX(count, doubled);
    const size_t bytes = efv_product(wanted, size);
    if (bytes >= SMALLEST_CLAIM && bytes <= PTRDIFF_MAX)
        efv_throttle_claim(context, bytes - (memory ? *capacity * size : 0));
    void *grown = bytes <= PTRDIFF_MAX ? realloc(memory, bytes) : NULL;
    if (!grown)
        return out_of_memory(context, bytes);
    *capacity = wanted;
    return grown;
}

char *efv_copy_text(efv_context *context, const char *text) {
    char *copy = strdup(text);
    return copy ? copy : out_of_memory(context, strlen(text));
}

void efv_free(void *memory) { free(memory); }

void efv_free_indirect(void *pointer_to_pointer) {
    void *memory;
    memcpy(&memory, pointer_to_pointer, sizeof memory);
    free(memory);
}

static void release(efv_context *context, efv_scratch_block *block) {
    context->held = efv_spare(context->held, block->size);
    free(block->memory);
    *block = (efv_scratch_block){0};
}

/* Moves to the top of the stack the smallest idle block that fits or, if none does, the largest,
 * which the caller replaces: so what a context keeps stays near what it has needed at once. */
static efv_scratch_block *raise_best_block(efv_context *context, size_t size) {
    efv_scratch_block *top = &context->scratch[context->scratch_used], *best = top;
    for (efv_scratch_block *idle = top;
         idle < context->scratch + context->scratch_capacity && best->size != size; idle++)
        if (best->size >= size ? idle->size >= size && idle->size < best->size
                               : idle->size > best->size)
            best = idle;
    const efv_scratch_block chosen = *best;
    *best = *top;
    *top = chosen;
    return top;
}

void *efv_scratch(efv_context *context, size_t size, bool zeroed) {
    const size_t known = context->scratch_capacity;
    efv_scratch_block *blocks = efv_grow(context, context->scratch, &context->scratch_capacity,
                                         context->scratch_used + 1, sizeof *blocks);
    if (!blocks)
        return NULL;
    memset(blocks + known, 0, (context->scratch_capacity - known) * sizeof *blocks);
    context->scratch = blocks;

    efv_scratch_block *block = raise_best_block(context, size);
    if (!block->memory || block->size < size) {
        release(context, block);
        block->memory = allocate(context, size, true);
        if (!block->memory)
            return NULL;
        block->size = size;
    }
    context->scratch_used++;
    ASAN_UNPOISON_MEMORY_REGION(block->memory, size);
    return zeroed ? memset(block->memory, 0, size) : block->memory;
}

void efv_scope_end(const efv_scope *scope) {
    efv_context *context = scope->context;
    while (context->scratch_used > scope->used) {
        efv_scratch_block *block = &context->scratch[--context->scratch_used];
        ASAN_POISON_MEMORY_REGION(block->memory, block->size);
        if (block->size > LARGEST_KEPT_BLOCK)
            release(context, block);
    }
}

static void release_from(efv_context *context, size_t first) {
    for (size_t i = first; i < context->scratch_capacity; i++)
        release(context, &context->scratch[i]);
}

void efv_scratch_trim(efv_context *context) {
    release_from(context, context->scratch_used);
    for (size_t i = 0; i < context->worker_count; i++)
        release_from(&context->workers[i], 0);
}

size_t efv_scratch_shrink(efv_context *context, size_t limit) {
    size_t kept = 0;
    for (size_t i = 0; i < context->scratch_capacity; i++)
        kept += context->scratch[i].size;
    for (size_t i = context->scratch_used; kept > limit && i < context->scratch_capacity; i++) {
        efv_scratch_block *largest = raise_best_block(context, SIZE_MAX);
        kept -= largest->size;
        release(context, largest);
    }
    return kept;
}

void efv_scratch_free(efv_context *context) {
    release_from(context, 0);
    free(context->scratch);
}
