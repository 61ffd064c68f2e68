/* Every descriptor from its definition: one patch at a time, in double precision. */
#pragma once

#include "extractor/grid/describe.h"
#include "extractor/image/pyramid.h"

enum { PLAIN_MAX_DIMENSION = 256 };

/* Of the patch whose corner is (left, top). Bits come as 0 and 1, or as NaN where a comparison is
 * too close to call in single precision. */
void plain_descriptor(const efv_sampling *sampling, const efv_level *level, long left, long top,
                      double *to);
