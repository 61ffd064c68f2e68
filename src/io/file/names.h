/* Cheap storage for millions of small strings. Zeroed records are empty. */
#pragma once

#include "base/memory.h"

/* Copies that never move, and are freed together. */
typedef struct efv_pool {
    struct efv_pool_block *last;
    size_t used, size; /* of the last block */
} efv_pool;

/* These return NULL with the message set. Copies are aligned for floats. */
void *efv_pool_copy(efv_context *context, efv_pool *pool, const void *bytes, size_t size);
char *efv_pool_text(efv_context *context, efv_pool *pool, const char *text);
void efv_pool_clear(efv_pool *pool);

/* Distinct names, numbered in the order of their arrival. */
typedef struct efv_names {
    const char **names;
    size_t count, capacity;
    uint32_t *slots; /* a hash table of numbers plus one */
    size_t slot_count;
    efv_pool pool;
} efv_names;

/* A new name gets the number `count` had. */
efv_status efv_names_add(efv_context *context, efv_names *names, const char *name,
                         uint32_t *number);
bool efv_names_contain(const efv_names *names, const char *name);
void efv_names_clear(efv_names *names);
