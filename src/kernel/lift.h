/* From rows of any type to rows of T, padded with zeros to whole vectors. */
#pragma once

#include "kernel/logits.h"

/* Arrays are padded as for the widest vectors. */
enum { EFV_WIDEST = 16 };

/* An odd number of cache lines, so that a column of floats spreads over all of a cache's sets. */
static inline size_t efv_padded_stride(size_t count) {
    return efv_round_up(count, EFV_WIDEST) | EFV_WIDEST;
}

/* A lift whose constants are ready for vectors. */
typedef struct efv_lifter {
    efv_lift_kind kind;
    size_t dimension;
    double *centre, *scale;
    /* u = (x - near_centre) * near_scale - remainder, which keeps what rounding the centre lost. */
    float *near_centre, *near_scale, *remainder;
    bool fits_float; /* otherwise even rows of floats are lifted in double */
} efv_lifter;

/* The bytes of aligned memory that efv_lifter_make fills, and that the lifter then points into. */
size_t efv_lifter_size(size_t dimension);
efv_lifter efv_lifter_make(const efv_lift *lift, void *memory);

typedef struct efv_lift_kernels {
    size_t lanes;
    /* Rows of T start `stride` floats apart, which is q rounded up to whole vectors or more, and
     * one vector after the last may be written. What float32 cannot hold is not finite. */
    void (*rows)(const efv_lifter *lifter, const efv_rows *rows, float *t, size_t stride);
    /* q doubles, for a row whose float32 T is finite. */
    void (*exact_row)(const efv_lifter *lifter, const efv_rows *rows, size_t row, double *t);
} efv_lift_kernels;

EFV_ISA_DECLARE(efv_lift_kernels, efv_lifts);
