/* Groups of near-duplicates: a few vectors that lie much nearer to each other than to any other,
 * such as those of several pictures of one specimen. */
#pragma once

#include "vectors/store.h"

enum {
    EFV_MOST_DUPLICATES = 64,
    EFV_FEWEST_GROUPED = 4 /* among fewer vectors, no group is found */
};

/* Collective, for `count` vectors that are dealt to the stores as in base/team.h. Sets `firsts[i]`
 * to the lowest index in the group of vector i, which is i itself if it stands alone.
 *
 * A small, tight class would look like one group. So `kind_sizes`, unless NULL, says for each
 * vector how many are expected to resemble it, itself included; its group holds at most half as
 * many. Neither threads nor `memory` change the result. */
efv_status efv_find_duplicates(efv_context *context, const efv_store *store, size_t count,
                               const uint32_t *kind_sizes, size_t memory, uint32_t *firsts);
