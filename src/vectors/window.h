/* A window on a subset: memory for the vectors that were last read, as from disk.
 *
 * A narrow window rounds them as in narrow.h. It so holds twice as many, and it keeps the rounded
 * ones in a file of its own, from which a second reading takes half the bytes. */
#pragma once

#include "vectors/subset.h"

/* A zeroed record may be closed. */
typedef struct efv_window {
    const efv_subset *subset;
    const efv_record **held;    /* each local vector as it is in memory, or NULL */
    const efv_record **records; /* of the vectors of the last load; others may be stale */
    size_t to_read;             /* how many local vectors need a slot */
    size_t capacity, next;      /* of a ring of slots */
    size_t *owners;             /* the vector in each slot, or SIZE_MAX */
    bool *needed, *kept;        /* for each local vector: by the load in hand, and for good */
    size_t room_to_keep;
    size_t slot_size;
    char *slots;
    char *widened; /* the records of a load; NULL unless the window is narrow */
    efv_spill file;
    bool *filed; /* for each local vector */
} efv_window;

static inline size_t efv_window_slot_bytes(const efv_subset *subset) {
    return subset->layout->size + 3 * sizeof(size_t);
}

static inline size_t efv_window_memory(const efv_subset *subset, size_t capacity) {
    return subset->max_local_count * (2 * sizeof(void *) + 3 * sizeof(bool)) +
           capacity * efv_window_slot_bytes(subset);
}

/* Collective. Whether a window of that capacity is better narrow: vectors would come from disk
 * again and again, and rounding adds no more than `allowed_error` to a squared length, in units. */
efv_status efv_window_should_narrow(efv_context *context, const efv_subset *subset, size_t capacity,
                                    size_t largest_load, double allowed_error, bool *narrow);

/* In scratch memory of the caller's scope: as much as `capacity` whole records take, and no more
 * than it can use. A narrow window corrects the subset's squared norms as it reads the vectors. */
efv_status efv_window_open(efv_context *context, const efv_subset *subset, size_t capacity,
                           size_t largest_load, bool narrow, efv_window *window);
void efv_window_close(efv_window *window);

/* Makes sure of the records of the listed local vectors, in the place of those read longest ago. */
efv_status efv_window_load(efv_context *context, efv_window *window, const size_t *listed,
                           size_t count);

/* Keeps a vector that it has now for good, unless such vectors already fill half its spare room. */
void efv_window_keep(efv_window *window, size_t vector);
