#include "io/file/names.h"

#include <string.h>

#include "io/file/json.h"

enum { BLOCK_SIZE = 1 << 16 };

struct efv_pool_block {
    struct efv_pool_block *previous;
    char bytes[];
};

void *efv_pool_copy(efv_context *context, efv_pool *pool, const void *bytes, size_t size) {
    const size_t taken = efv_round_up(size, sizeof(double));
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

efv_status efv_names_add(efv_context *context, efv_names *names, const char *name,
                         uint32_t *number) {
    const json_t *known = json_object_get(names->numbers, name);
    if (number)
        *number = known ? (uint32_t)json_integer_value(known) : (uint32_t)names->count;
    if (known)
        return EFV_OK;
    EFV_RESERVE(context, names->names, names->capacity, names->count + 1);
    if (!names->numbers)
        names->numbers = json_object();
    if (json_object_set_new_nocheck(names->numbers, name, json_integer((json_int_t)names->count)) !=
        0)
        return EFV_OUT_OF_MEMORY(context);
    names->names[names->count++] = json_object_iter_key(json_object_iter_at(names->numbers, name));
    return EFV_OK;
}

uint32_t efv_names_number(const efv_names *names, const char *name) {
    return (uint32_t)json_integer_value(json_object_get(names->numbers, name));
}

bool efv_names_contain(const efv_names *names, const char *name) {
    return json_object_get(names->numbers, name) != NULL;
}

void efv_names_clear(efv_names *names) {
    free(names->names);
    json_decref(names->numbers);
}
