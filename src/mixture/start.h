/* Starting EM (section 6): measure the data, cluster it in a space that suits the family, and take
 * a few steps on the subset, where they are cheap. */
#pragma once

#include "mixture/mixture.h"

/* How many rows efv_mixture_start would like. */
size_t efv_mixture_start_size(size_t components, size_t dimension);

/* A good starting point for EM, and its floors and smoothing, from at least K of the rows. */
efv_status efv_mixture_start(efv_context *context, const efv_mixture_settings *settings,
                             const efv_rows *subset, uint64_t seed, efv_mixture **mixture);
