#include "vectors/window.h"

#include "base/parallel.h"

enum { TASK_BYTES = 256 << 10 };

efv_status efv_window_open(efv_context *context, const efv_subset *subset, size_t capacity,
                           size_t largest_load, efv_window *window) {
    *window = (efv_window){.subset = subset, .room_to_keep = (capacity - largest_load) / 2};
    EFV_SCRATCH_ZEROED(context, window->records, subset->local_count);
    EFV_SCRATCH_ZEROED(context, window->needed, subset->local_count);
    EFV_SCRATCH_ZEROED(context, window->kept, subset->local_count);
    for (size_t i = 0; i < subset->local_count; i++)
        if (efv_subset_must_read(subset, i))
            window->to_read++;
        else
            EFV_TRY(efv_subset_record(context, subset, i, NULL, &window->records[i]));
    window->capacity = EFV_MIN(capacity, window->to_read);
    EFV_SCRATCH(context, window->slots, window->capacity * subset->layout->size);
    EFV_SCRATCH(context, window->owners, window->capacity);
    for (size_t slot = 0; slot < window->capacity; slot++)
        window->owners[slot] = SIZE_MAX;
    return EFV_OK;
}

void efv_window_keep(efv_window *window, size_t vector) {
    if (window->kept[vector] || !window->room_to_keep ||
        !efv_subset_must_read(window->subset, vector))
        return;
    window->kept[vector] = true;
    window->room_to_keep--;
}

typedef struct load {
    const efv_window *window;
    size_t *slots, count, each; /* the slots to fill, and how many make a task */
} load;

static efv_status fill_slots(efv_context *context, size_t task, void *argument) {
    const load *job = argument;
    const efv_window *window = job->window;
    for (size_t i = task * job->each; i < EFV_MIN((task + 1) * job->each, job->count); i++) {
        const size_t slot = job->slots[i], vector = window->owners[slot];
        EFV_TRY(efv_subset_record(context, window->subset, vector,
                                  window->slots + slot * window->subset->layout->size,
                                  &window->records[vector]));
    }
    return EFV_OK;
}

/* Gives a vector the next slot of the ring whose owner is not needed. */
static size_t take_slot(efv_window *window, size_t vector) {
    for (;;) {
        const size_t slot = window->next, owner = window->owners[slot];
        window->next = (slot + 1) % window->capacity;
        if (owner != SIZE_MAX && (window->needed[owner] || window->kept[owner]))
            continue;
        if (owner != SIZE_MAX)
            window->records[owner] = NULL;
        window->owners[slot] = vector;
        return slot;
    }
}

efv_status efv_window_load(efv_context *context, efv_window *window, const size_t *listed,
                           size_t count) {
    EFV_SCOPE(context);
    load job = {window, .each = efv_divide_up(TASK_BYTES, window->subset->layout->size)};
    EFV_SCRATCH(context, job.slots, EFV_MIN(count, window->capacity));
    for (size_t i = 0; i < count; i++)
        window->needed[listed[i]] = true;
    for (size_t i = 0; i < count; i++)
        if (!window->records[listed[i]])
            job.slots[job.count++] = take_slot(window, listed[i]);
    for (size_t i = 0; i < count; i++)
        window->needed[listed[i]] = false;
    return efv_parallel_for(context, efv_divide_up(job.count, job.each), fill_slots, &job);
}
