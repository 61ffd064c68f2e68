/* The one loop over inputs. It shares the items among the threads and the ranks of a team, groups
 * them for a GPU, and hands on their results, notices and failures in the items' order. Threads
 * wait for each other where their items would pass the memory budget (base/throttle.h). */
#pragma once

#include "base/memory.h"

enum { EFV_MAX_GROUP = 16, EFV_MAX_BATCH = 36 };

typedef struct efv_map {
    const char *stage;   /* for progress reports; NULL for none */
    size_t count;        /* of the whole team's items */
    size_t worker_bytes; /* the memory that a thread usually needs; SIZE_MAX to use only the
                            caller's */

    /* With a `result_size`, every rank receives every item's result. Without one, a rank hears only
     * of its own items, and may pass over the first `resumed` of them. */
    size_t result_size, resumed;
    void *table; /* room for all results, or NULL if each need last only until it is consumed */

    /* Runs on some thread of the rank that holds the item. */
    efv_status (*produce)(efv_context *worker, size_t item, void *result, void *job);
    /* One item cannot keep a GPU busy, so there this takes up to `group` at once. If it fails for
     * bad input or gives a notice, `produce` takes the items one by one. May be NULL. */
    efv_status (*produce_group)(efv_context *worker, size_t count, const size_t *items,
                                void *const *results, void *job);
    size_t group;
    /* For a last step that is cheaper for many items at once. If it is set, `produce` makes a draft
     * of `draft_size` bytes, and the same thread then turns up to `batch` drafts into results. */
    efv_status (*finish)(efv_context *worker, size_t count, void *const *drafts,
                         void *const *results, void *job);
    size_t draft_size, batch;

    /* These run on the calling thread, and either may be NULL. `recover` gets an item whose input
     * is bad or unreadable, with the reason in the context's message; without it, the map fails. */
    efv_status (*consume)(efv_context *context, size_t item, const void *result, void *job);
    efv_status (*recover)(efv_context *context, size_t item, efv_status status, void *job);
    void *job;
} efv_map;

efv_status efv_map_run(efv_context *context, const efv_map *map);

/* Whether a failure concerns one input rather than the whole job. */
static inline bool efv_is_input_failure(efv_status status) {
    return status == EFV_ERROR_INPUT || status == EFV_ERROR_SYSTEM;
}
