/* The directions of many short vectors, in little more than a byte an entry:
 *
 *     entry  =  scale (high - 128  +  low / 2^low_bits - 1/2).
 *
 * A search reads the high bytes of every row, and the low bits only of those that might match.
 *
 * High bytes lie in panels of EFV_PANEL_ROWS rows, side by side and four entries at a time, as the
 * processor's byte products take them. A row's low bits lie together: with n bytes of them, the
 * bits of entry j are in byte j % n, from bit (j / n) low_bits. Index files hold both as they are.
 */
#pragma once

#include "base/memory.h"

enum { EFV_PANEL_ROWS = 64, EFV_QUAD = 4, EFV_PANEL_LINE = EFV_PANEL_ROWS * EFV_QUAD };

/* A zeroed record may be cleared. */
typedef struct efv_codes {
    size_t count, dimension;
    size_t depth;    /* the dimension, padded to whole quads */
    size_t low_bits; /* 2 or 8 */
    uint8_t *high, *low;
    /* Set by efv_codes_complete, for whole panels: what gives a row unit length, and then the
     * length of what its high bytes leave out. */
    float *scales, *errors;
} efv_codes;

static inline size_t efv_codes_panels(const efv_codes *codes) {
    return efv_divide_up(codes->count, EFV_PANEL_ROWS);
}

static inline size_t efv_codes_low_size(const efv_codes *codes) {
    return codes->depth * codes->low_bits / 8;
}

/* The first quad of a row. Each next one is EFV_PANEL_LINE bytes on. */
static inline uint8_t *efv_codes_high(const efv_codes *codes, size_t row) {
    return codes->high + row / EFV_PANEL_ROWS * EFV_PANEL_ROWS * codes->depth +
           row % EFV_PANEL_ROWS * EFV_QUAD;
}

/* The sizes alone, for arrays that come from a file. */
static inline efv_codes efv_codes_shape(size_t count, size_t dimension, size_t low_bits) {
    return (efv_codes){count, dimension, efv_round_up(dimension, EFV_QUAD), .low_bits = low_bits};
}
