/* A stored vector: its norm, its input's profile, a scale for each block of entries, and the
 * entries as int16.
 *
 *     entry j of block b  =  scales[b] * values[b][j]
 *
 * Each block is scaled to a norm below the root of 2^31. By Cauchy-Schwarz, no part of the dot
 * product of two blocks can then overflow an int32. */
#pragma once

#include "base/context.h"
#include "vectors/profile.h"

enum {
    EFV_BLOCK = 512,
    EFV_BLOCK_STEP = 32,   /* the last block is padded with zeros to a multiple of this */
    EFV_BLOCK_NORM = 46320 /* leaves room for rounding every entry away from zero */
};

typedef struct efv_record {
    double norm;
    efv_profile profile;
    float scales[];
} efv_record;

typedef struct efv_record_layout {
    size_t dimension, padded, blocks;
    size_t header_size, size; /* bytes */
} efv_record_layout;

static inline efv_record_layout efv_record_layout_of(size_t dimension) {
    const size_t padded = efv_round_up(dimension, EFV_BLOCK_STEP);
    const size_t blocks = efv_divide_up(dimension, EFV_BLOCK);
    const size_t header_size =
        efv_round_up(offsetof(efv_record, scales) + blocks * sizeof(float), 64);
    return (efv_record_layout){dimension, padded, blocks, header_size,
                               header_size + padded * sizeof(int16_t)};
}

/* With its padding. */
static inline size_t efv_block_length(const efv_record_layout *layout, size_t block) {
    return EFV_MIN((size_t)EFV_BLOCK, layout->padded - block * EFV_BLOCK);
}

/* Bytes from the start of a record. */
static inline size_t efv_block_offset(const efv_record_layout *layout, size_t block) {
    return layout->header_size + block * EFV_BLOCK * sizeof(int16_t);
}

static inline const int16_t *efv_block_values(const efv_record_layout *layout,
                                              const efv_record *record, size_t block) {
    return (const int16_t *)((const char *)record + efv_block_offset(layout, block));
}
