/* Choosing C by cross-validation. */
#pragma once

#include "head/classifier/problems.h"
#include "vectors/gram.h"

/* What the search needs beside its solver. */
size_t efv_search_memory(size_t count, size_t classes, bool with_gram);

/* Collective. Sets the C of the `final` problems. Without a `gram` it reads the vectors again and
 * again, with a solver that may take `memory` bytes. */
efv_status efv_search_c(efv_context *context, const efv_subset *subset, const efv_gram *gram,
                        size_t memory, efv_problems *final);
