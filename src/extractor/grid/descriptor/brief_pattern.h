/* The pixel pairs that BRIEF compares. Saved models depend on them, so they must never change. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { EFV_BRIEF_BITS = 256 };

typedef struct efv_brief_pair {
    uint8_t x[2], y[2];
} efv_brief_pair;

/* The second half is the mirror image of the first. */
void efv_brief_pattern(size_t patch, efv_brief_pair pairs[EFV_BRIEF_BITS]);
