/* A loop over components or rows, on several threads if there is much to do. */
#pragma once

#include "family/family.h"

/* A call costs about `cost` logarithms, and may use 2 efv_work_length(dimension) of `work`. */
typedef void efv_visitor(void *job, size_t index, double *work);
efv_status efv_visit(efv_context *context, size_t count, size_t cost, size_t dimension,
                     efv_visitor *visit, void *job);
