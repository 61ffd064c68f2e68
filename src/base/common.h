/* Small macros and sizes that every folder uses. */
#pragma once

#include "efv/efv.h"

enum { EFV_MESSAGE_SIZE = 2048, EFV_PATH_SIZE = 4096 };

#define EFV_PRINTF(position) __attribute__((format(printf, position, (position) + 1)))
#define EFV_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define EFV_MIN(a, b) ((a) < (b) ? (a) : (b))
#define EFV_MAX(a, b) ((a) > (b) ? (a) : (b))

static inline size_t efv_divide_up(size_t value, size_t divisor) {
    return (value + divisor - 1) / divisor;
}

static inline size_t efv_round_up(size_t value, size_t multiple) {
    return efv_divide_up(value, multiple) * multiple;
}
