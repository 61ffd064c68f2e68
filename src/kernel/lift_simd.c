#include <float.h>
#include <math.h>

#include "kernel/lanes.h"
#include "kernel/lift.h"

/* How u is formed. */
typedef enum source { FROM_FLOATS, FROM_DOUBLES, FROM_BITS, FROM_ANY } source;

/* LANES bits from bit d, as zeros and ones. */
SIMD_INLINE vfloat load_bits(const uint8_t *row, size_t d, size_t count) {
    uint16_t word = row[d / 8];
    if (count > 8)
        memcpy(&word, row + d / 8, sizeof word);
    const vint bit = vsplat_int(1) << (lane_numbers() ^ 7);
    return keep_lanes((vsplat_int(word << d % 8) & bit) != 0, vsplat(1));
}

/* `count` entries of u from the d-th, then padding. */
SIMD_INLINE vfloat load_u(const efv_lifter *lifter, const efv_rows *rows, size_t row, source from,
                          size_t d, size_t count) {
    const void *data = efv_row(rows, row);
    if (from == FROM_FLOATS || from == FROM_BITS) {
        const vfloat x = from == FROM_BITS ? load_bits(data, d, count)
                         : count == LANES  ? vload((const float *)data + d)
                                           : load_first((const float *)data + d, count);
        return (x - vload(lifter->near_centre + d)) * vload(lifter->near_scale + d) -
               vload(lifter->remainder + d);
    }
    double copy[LANES] = {0};
    for (size_t i = 0; from == FROM_ANY && i < count; i++)
        copy[i] = efv_row_value(rows, row, d + i);
    const double *x = from == FROM_ANY ? copy : (const double *)data + d;
    const double *centre = lifter->centre + d, *scale = lifter->scale + d;
    const vdouble low = load_first_doubles(x, count);
    const vdouble high = count > HALF ? load_first_doubles(x + HALF, count - HALF) : (vdouble){0};
    return narrow((low - load_doubles(centre)) * load_doubles(scale),
                  (high - load_doubles(centre + HALF)) * load_doubles(scale + HALF));
}

SIMD_INLINE void store_t(efv_lift_kind kind, size_t dimension, vfloat u, float *t) {
    if (kind == EFV_LIFT_LOG) {
        const vfloat normal = vmin(vmax(u, vsplat(FLT_MIN)), vsplat(FLT_MAX));
        u = vselect(u == normal, vlog(vabs(normal)), vsplat(NAN));
    }
    vstore(t, u);
    if (kind == EFV_LIFT_QUADRATIC)
        vstore(t + dimension, u * u);
}

/* The copies of `lifter` and `rows` tell the compiler that stores do not change them. */
SIMD_INLINE void lift_from(const efv_lifter lifter, const efv_rows rows, source from, float *t,
                           size_t stride) {
    const size_t dimension = lifter.dimension, whole = dimension / LANES * LANES;
    for (size_t row = 0; row < rows.count; row++, t += stride) {
        /* The tail goes first, because its padding falls where the squares begin. */
        if (whole < dimension) {
            if (lifter.kind == EFV_LIFT_QUADRATIC)
                vstore(t + (2 * dimension - 1) / LANES * LANES, vsplat(0));
            store_t(lifter.kind, dimension,
                    load_u(&lifter, &rows, row, from, whole, dimension - whole), t + whole);
        }
        for (size_t d = 0; d < whole; d += LANES)
            store_t(lifter.kind, dimension, load_u(&lifter, &rows, row, from, d, LANES), t + d);
    }
}

static void lift_rows(const efv_lifter *lifter, const efv_rows *rows, float *t, size_t stride) {
    if (rows->type == EFV_ROWS_DOUBLE)
        lift_from(*lifter, *rows, FROM_DOUBLES, t, stride);
    else if (!lifter->fits_float)
        lift_from(*lifter, *rows, FROM_ANY, t, stride);
    else if (rows->type == EFV_ROWS_FLOAT)
        lift_from(*lifter, *rows, FROM_FLOATS, t, stride);
    else
        lift_from(*lifter, *rows, FROM_BITS, t, stride);
}

/* As vlog, to about 1e-15, in a form that compilers vectorise. */
SIMD_INLINE double exact_log(double value) {
    const uint64_t root_half = 0x3fe6a09e667f3bcd, one = 0x3ff0000000000000;
    const uint64_t mantissa = ((uint64_t)1 << 52) - 1, two_to_52 = 0x4330000000000000;
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    bits += one - root_half;
    const uint64_t m_bits = (bits & mantissa) + root_half, exponent_bits = bits >> 52 | two_to_52;
    double m, exponent;
    memcpy(&m, &m_bits, sizeof m);
    memcpy(&exponent, &exponent_bits, sizeof exponent);
    const double s = (m - 1) / (m + 1);
    double series = 0;
    UNROLLED for (int power = 17; power > 0; power -= 2) series = series * (s * s) + 2.0 / power;
    return (exponent - (0x1p52 + 1023)) * M_LN2 + s * series;
}

static void lift_exact_row(const efv_lifter *lifter, const efv_rows *rows, size_t row,
                           double *restrict t) {
    const size_t dimension = lifter->dimension;
    for (size_t d = 0; d < dimension; d++)
        t[d] = (efv_row_value(rows, row, d) - lifter->centre[d]) * lifter->scale[d];
    if (lifter->kind == EFV_LIFT_QUADRATIC)
        for (size_t d = 0; d < dimension; d++)
            t[dimension + d] = t[d] * t[d];
    if (lifter->kind == EFV_LIFT_LOG)
        for (size_t d = 0; d < dimension; d++)
            t[d] = exact_log(t[d]);
}

const efv_lift_kernels EFV_ISA_SYMBOL(efv_lifts) = {LANES, lift_rows, lift_exact_row};
