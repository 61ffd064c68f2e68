/* Choosing C by cross-validation. */
#pragma once

#include "classify/gram.h"

/* Collective. Gives C in the subset's units. */
efv_status efv_search_c(efv_context *context, const efv_subset *subset, const efv_gram *gram,
                        uint64_t seed, double *c);
