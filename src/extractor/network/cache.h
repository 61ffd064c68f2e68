/* A network's outputs for the inputs of a learning job, which reads each of them several times. */
#pragma once

#include "base/memory.h"
#include "extractor/image/radiometry.h"

typedef struct efv_output_cache efv_output_cache;

/* Room for `length` floats for each input, or each of its boxes. What does not fit in `memory` goes
 * to a temporary file, and what does not fit there is computed again. */
efv_status efv_output_cache_new(efv_context *context, const efv_input *inputs, size_t count,
                                size_t turns, size_t length, size_t memory,
                                efv_output_cache **cache);
void efv_output_cache_free(efv_output_cache *cache);
EFV_DEFINE_OWNED(efv_output_cache)

/* Forgets everything if the images are now read differently, as when a fold has learned other
 * ranges. Takes NULL, as do the next three. */
void efv_output_cache_expect(efv_output_cache *cache, const efv_radiometry *radiometry);

/* Stores nothing more, for a last pass over the inputs. */
void efv_output_cache_close(efv_output_cache *cache);

/* Threads may work on different inputs at once. `values` becomes NULL if they are not there, and
 * may otherwise lie in scratch memory of the caller's scope. */
efv_status efv_output_cache_get(efv_context *context, const efv_output_cache *cache, size_t input,
                                size_t view, const float **values);
void efv_output_cache_put(efv_context *context, efv_output_cache *cache, size_t input, size_t view,
                          const float *values);
