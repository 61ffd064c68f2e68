/* Loops that do nothing but arithmetic, or nothing but read memory. */
#pragma once

#include <stddef.h>

#include "base/isa.h"

typedef struct bench_limits {
    /* Returns the number of float32 operations. `value` is read and written so that none is lost.
     */
    double (*multiply_add)(size_t rounds, float *value);
    float (*sum)(const float *values, size_t count);
} bench_limits;

EFV_ISA_DECLARE(bench_limits, bench_limit_loops);
