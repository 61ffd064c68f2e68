/* Which inputs an index knows already. */
#pragma once

#include "job/search/index.h"

/* Finds each input's keys, and the item of `previous` that has the same contents, or SIZE_MAX. A
 * file is read only if its version is new. `previous` may be NULL. An input that cannot be read has
 * no keys, and is left for its encoding to report. */
efv_status efv_recognise_inputs(efv_context *context, const efv_index *previous,
                                const efv_input *inputs, size_t count, efv_item_keys *keys,
                                size_t *items);

/* Counts the items that `next` has by neither contents nor path. It refuses to forget them all
 * while their files are still there, as when only a new folder was named. */
efv_status efv_count_forgotten(efv_context *context, const efv_index *previous,
                               const efv_index *next, size_t *forgotten);
