#include "vectors/window.h"

#include <math.h>

#include "base/parallel.h"
#include "base/random.h"
#include "base/team.h"
#include "vectors/narrow.h"

enum { TASK_BYTES = 256 << 10, TRIED_VECTORS = 16 };

static efv_status measure_rounding(efv_context *context, const efv_subset *subset, double *error) {
    EFV_SCOPE(context);
    const size_t count = EFV_MIN(subset->local_count, (size_t)TRIED_VECTORS);
    char *buffer, *narrow;
    EFV_SCRATCH(context, buffer, subset->layout->size);
    EFV_SCRATCH(context, narrow, efv_narrow_size(subset->layout));
    *error = 0;
    for (size_t i = 0; i < count; i++) {
        const efv_record *record;
        EFV_TRY(efv_subset_record(context, subset, efv_stratified(0, i, count, subset->local_count),
                                  buffer, &record));
        *error += efv_narrow(subset->layout, record, (efv_record *)narrow) / subset->unit /
                  subset->unit / (double)count;
    }
    return EFV_OK;
}

efv_status efv_window_should_narrow(efv_context *context, const efv_subset *subset, size_t capacity,
                                    size_t largest_load, double allowed_error, bool *narrow) {
    size_t spilled = 0;
    for (size_t i = 0; i < subset->local_count; i++)
        spilled += efv_subset_on_disk(subset, i);
    double error = INFINITY;
    if (spilled > capacity && capacity >= 2 * largest_load)
        EFV_TRY(measure_rounding(context, subset, &error));
    size_t agreed = error <= allowed_error;
    EFV_TRY(efv_team_least(context, &agreed));
    *narrow = agreed;
    return EFV_OK;
}

/* If the disk has no room for the file, vectors are rounded anew at each reading. */
static efv_status open_file(efv_context *context, efv_window *window) {
    const efv_status status =
        efv_spill_open(context, "the temporary file of rounded vectors",
                       window->subset->local_count * window->slot_size, 0, &window->file);
    if (status != EFV_ERROR_SYSTEM)
        return status;
    efv_spill_close(&window->file);
    window->file = (efv_spill){0};
    return EFV_OK;
}

efv_status efv_window_open(efv_context *context, const efv_subset *subset, size_t capacity,
                           size_t largest_load, bool narrow, efv_window *window) {
    const size_t count = subset->local_count, size = subset->layout->size;
    *window = (efv_window){subset, .slot_size = narrow ? efv_narrow_size(subset->layout) : size};
    if (narrow) {
        EFV_SCRATCH(context, window->widened, largest_load * size);
        capacity = (capacity - largest_load) * efv_window_slot_bytes(subset) /
                   (efv_window_slot_bytes(subset) - size + window->slot_size);
    }
    EFV_SCRATCH_ZEROED(context, window->held, count);
    EFV_SCRATCH_ZEROED(context, window->records, count);
    EFV_SCRATCH_ZEROED(context, window->needed, count);
    EFV_SCRATCH_ZEROED(context, window->kept, count);
    EFV_SCRATCH_ZEROED(context, window->filed, count);
    for (size_t i = 0; i < count; i++)
        if (efv_subset_must_read(subset, i))
            window->to_read++;
        else
            EFV_TRY(efv_subset_record(context, subset, i, NULL, &window->held[i]));
    window->room_to_keep = (capacity - largest_load) / 2;
    window->capacity = EFV_MIN(capacity, window->to_read);
    EFV_SCRATCH(context, window->slots, window->capacity * window->slot_size);
    EFV_SCRATCH(context, window->owners, window->capacity);
    for (size_t slot = 0; slot < window->capacity; slot++)
        window->owners[slot] = SIZE_MAX;
    return narrow && window->capacity < window->to_read ? open_file(context, window) : EFV_OK;
}

void efv_window_close(efv_window *window) { efv_spill_close(&window->file); }

void efv_window_keep(efv_window *window, size_t vector) {
    if (window->kept[vector] || !window->room_to_keep ||
        !efv_subset_must_read(window->subset, vector))
        return;
    window->kept[vector] = true;
    window->room_to_keep--;
}

/* Fills a slot of a narrow window. The buffer has room for a whole record. */
static efv_status read_narrow(efv_context *context, const efv_window *window, size_t vector,
                              void *buffer, efv_record *slot) {
    const efv_subset *subset = window->subset;
    const size_t size = window->slot_size;
    if (window->filed[vector])
        return efv_spill_read(context, &window->file, vector * size, size, slot,
                              &(const void *){NULL});
    const efv_record *record;
    EFV_TRY(efv_subset_record(context, subset, vector, buffer, &record));
    efv_narrow(subset->layout, record, slot);
    const double norm = slot->norm / subset->unit;
    subset->squared_norms[subset->local[vector]] = (float)(norm * norm);
    if (!window->file.size || !efv_subset_on_disk(subset, vector))
        return EFV_OK;
    window->filed[vector] = true;
    return efv_spill_write(context, &window->file, vector * size, size, slot);
}

/* A vector that must be read into a slot, or widened from one, or both. */
typedef struct errand {
    size_t vector;
    efv_record *empty_slot; /* NULL if it is held */
} errand;

typedef struct load {
    const efv_window *window;
    errand *errands;
    size_t count, each; /* how many there are, and how many make a task */
} load;

static efv_status run_errands(efv_context *context, size_t task, void *argument) {
    const load *job = argument;
    const efv_window *window = job->window;
    const efv_record_layout *layout = window->subset->layout;
    for (size_t i = task * job->each; i < EFV_MIN((task + 1) * job->each, job->count); i++) {
        const errand e = job->errands[i];
        if (!window->widened) {
            EFV_TRY(efv_subset_record(context, window->subset, e.vector, e.empty_slot,
                                      &window->records[e.vector]));
            continue;
        }
        efv_record *widened = (efv_record *)(window->widened + i * layout->size);
        if (e.empty_slot)
            EFV_TRY(read_narrow(context, window, e.vector, widened, e.empty_slot));
        efv_widen(layout, window->held[e.vector], widened);
        window->records[e.vector] = widened;
    }
    return EFV_OK;
}

/* Gives a vector the next slot of the ring whose owner is not needed. */
static efv_record *take_slot(efv_window *window, size_t vector) {
    for (;;) {
        const size_t slot = window->next, owner = window->owners[slot];
        window->next = (slot + 1) % window->capacity;
        if (owner != SIZE_MAX && (window->needed[owner] || window->kept[owner]))
            continue;
        if (owner != SIZE_MAX)
            window->held[owner] = NULL;
        window->owners[slot] = vector;
        efv_record *taken = (efv_record *)(window->slots + slot * window->slot_size);
        window->held[vector] = taken;
        return taken;
    }
}

efv_status efv_window_load(efv_context *context, efv_window *window, const size_t *listed,
                           size_t count) {
    EFV_SCOPE(context);
    load job = {window, .each = efv_divide_up(TASK_BYTES, window->subset->layout->size)};
    EFV_SCRATCH(context, job.errands, EFV_MIN(count, window->capacity));
    for (size_t i = 0; i < count; i++)
        window->needed[listed[i]] = true;
    for (const size_t *vector = listed; vector < listed + count; vector++) {
        window->records[*vector] = window->held[*vector];
        if (!window->held[*vector])
            job.errands[job.count++] = (errand){*vector, take_slot(window, *vector)};
        else if (window->widened && efv_subset_must_read(window->subset, *vector))
            job.errands[job.count++] = (errand){*vector, NULL};
    }
    for (size_t i = 0; i < count; i++)
        window->needed[listed[i]] = false;
    return efv_parallel_for(context, efv_divide_up(job.count, job.each), run_errands, &job);
}
