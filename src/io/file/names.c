#include "io/file/names.h"

#include <string.h>

enum { BLOCK_SIZE = 1 << 16 };

struct efv_pool_block {
    struct efv_pool_block *previous;
    char bytes[];
};

void *efv_pool_copy(efv_context *context, efv_pool *pool, const void *bytes, size_t size) {
    const size_t taken = efv_round_up(size, sizeof(float));
    if (!pool->last || taken > pool->size - pool->used) {
        const size_t room = EFV_MAX(taken, (size_t)BLOCK_SIZE);
        struct efv_pool_block *block = efv_allocate(context, sizeof *block + room, false);
        if (!block)
            return NULL;
        block->previous = pool->last;
        *pool = (efv_pool){.last = block, .size = room};
    }
    char *copy = pool->last->bytes + pool->used;
    pool->used += taken;
    return memcpy(copy, bytes, size);
}

char *efv_pool_text(efv_context *context, efv_pool *pool, const char *text) {
    return efv_pool_copy(context, pool, text, strlen(text) + 1);
}

void efv_pool_clear(efv_pool *pool) {
    while (pool->last) {
        struct efv_pool_block *block = pool->last;
        pool->last = block->previous;
        free(block);
    }
}

/* The slot that holds the name, or the free one where it belongs. The hash is FNV-1a. */
static uint32_t *find_slot(const efv_names *names, const char *name) {
    uint64_t hash = 0xcbf29ce484222325;
    for (const char *at = name; *at; at++)
        hash = (hash ^ (unsigned char)*at) * 0x100000001b3;
    for (hash ^= hash >> 32;; hash++) {
        uint32_t *slot = &names->slots[hash & (names->slot_count - 1)];
        if (!*slot || strcmp(names->names[*slot - 1], name) == 0)
            return slot;
    }
}

static efv_status grow_table(efv_context *context, efv_names *names) {
    const size_t slot_count = names->slot_count ? 4 * names->slot_count : 64;
    uint32_t *slots;
    EFV_NEW(context, slots, slot_count);
    free(names->slots);
    names->slots = slots;
    names->slot_count = slot_count;
    for (size_t i = 0; i < names->count; i++)
        *find_slot(names, names->names[i]) = (uint32_t)i + 1;
    return EFV_OK;
}

efv_status efv_names_add(efv_context *context, efv_names *names, const char *name,
                         uint32_t *number) {
    if (2 * names->count >= names->slot_count)
        EFV_TRY(grow_table(context, names));
    uint32_t *slot = find_slot(names, name);
    if (!*slot) {
        EFV_RESERVE(context, names->names, names->capacity, names->count + 1);
        EFV_ASSIGN(names->names[names->count], efv_pool_text(context, &names->pool, name));
        *slot = (uint32_t)++names->count;
    }
    *number = *slot - 1;
    return EFV_OK;
}

bool efv_names_contain(const efv_names *names, const char *name) {
    return names->count && *find_slot(names, name);
}

void efv_names_clear(efv_names *names) {
    free(names->names);
    free(names->slots);
    efv_pool_clear(&names->pool);
}
