/* The exact nearest rows of codes, by cosine. Threads do not change a bit of the result. */
#pragma once

#include "vectors/search/codes.h"

/* Fills `matches` as efv_search does. The queries are `count` finite `vectors` or, if that is NULL,
 * the rows from `first` on, none of which then finds itself. */
efv_status efv_find_nearest(efv_context *context, const efv_codes *codes, const float *vectors,
                            size_t first, size_t count, size_t top, efv_match *matches);
