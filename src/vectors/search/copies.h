/* Groups of near-copies among codes. */
#pragma once

#include "vectors/search/codes.h"

/* Sets `firsts` as efv_search_duplicates does. Neither threads nor `memory` change the result. */
efv_status efv_find_copies(efv_context *context, const efv_codes *codes, size_t memory,
                           size_t *firsts);
