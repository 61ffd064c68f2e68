/* A mixture from named arrays, which may come from an untrusted file. */
#pragma once

#include "mixture/mixture.h"

/* Checks and copies arrays like those of efv_mixture_arrays; `settings->components` is not used.
 * Given the weights and parameters alone, the mixture smooths only the rows that need it. */
efv_status efv_mixture_from_arrays(efv_context *context, const efv_mixture_settings *settings,
                                   const efv_named_array *arrays, size_t count,
                                   efv_mixture **mixture);
