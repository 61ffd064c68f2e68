/* Learning a whitening from stored vectors. */
#pragma once

#include "vectors/search/whitening.h"
#include "vectors/store.h"

enum { EFV_WHITENING_SAMPLE = 2048 };

/* Collective, for one to EFV_WHITENING_SAMPLE vectors that are dealt to the stores as in
 * base/team.h. Fills a new whitening. Neither threads nor `memory` change the result. */
efv_status efv_whitening_fit(efv_context *context, const efv_store *store, size_t count,
                             size_t memory, efv_whitening *whitening);
