/* A window on a subset: memory for the vectors that were last read, as from disk. */
#pragma once

#include "vectors/subset.h"

typedef struct efv_window {
    const efv_subset *subset;
    const efv_record **records; /* of each local vector; NULL unless it is at hand */
    size_t to_read;             /* how many local vectors need a slot */
    size_t capacity, next;      /* of a ring of slots */
    size_t *owners;             /* the vector in each slot, or SIZE_MAX */
    bool *needed, *kept;        /* for each local vector: by the load in hand, and for good */
    size_t room_to_keep;
    char *slots;
} efv_window;

static inline size_t efv_window_slot_bytes(const efv_subset *subset) {
    return subset->layout->size + 2 * sizeof(size_t);
}

static inline size_t efv_window_memory(const efv_subset *subset, size_t capacity) {
    return subset->max_local_count * (sizeof(void *) + 2 * sizeof(bool)) +
           capacity * efv_window_slot_bytes(subset);
}

/* In scratch memory of the caller's scope. It takes no more slots than it can use. */
efv_status efv_window_open(efv_context *context, const efv_subset *subset, size_t capacity,
                           size_t largest_load, efv_window *window);

/* Makes sure of the records of the listed local vectors, in the place of those read longest ago. */
efv_status efv_window_load(efv_context *context, efv_window *window, const size_t *listed,
                           size_t count);

/* Keeps a vector that it has now for good, unless such vectors already fill half its spare room. */
void efv_window_keep(efv_window *window, size_t vector);
