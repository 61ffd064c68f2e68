/* Cheap storage for millions of paths and labels. A zeroed record is empty and ready for use. */
#pragma once

#include "base/memory.h"

/* Copies that never move, and are freed together. */
typedef struct efv_pool {
    struct efv_pool_block *last;
    size_t used, size; /* of the last block */
} efv_pool;

/* These return NULL with the message set. Copies are aligned for doubles. */
void *efv_pool_copy(efv_context *context, efv_pool *pool, const void *bytes, size_t size);
char *efv_pool_text(efv_context *context, efv_pool *pool, const char *text);
void efv_pool_clear(efv_pool *pool);

/* Distinct names, numbered in the order of their arrival. */
typedef struct efv_names {
    const char **names;
    size_t count, capacity;
    struct json_t *numbers; /* a Jansson object, as a hash table that owns the names */
} efv_names;

/* Gives the number of a name, adding it if it is new. `number` may be NULL. */
efv_status efv_names_add(efv_context *context, efv_names *names, const char *name,
                         uint32_t *number);
bool efv_names_contain(const efv_names *names, const char *name);
uint32_t efv_names_number(const efv_names *names, const char *name); /* of one that is there */
void efv_names_clear(efv_names *names);
#define EFV_NAMES EFV_CLEANUP(efv_names_clear) efv_names
