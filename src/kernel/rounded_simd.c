#include "kernel/rounded.h"

#include <float.h>
#include <math.h>

#include "kernel/lanes.h"
#include "kernel/product.h"

/* A vector of x - centre from entry d, with zeros past the end unless it is known to be `whole`. */
SIMD_INLINE vfloat centred(const float *x, const float *centre, size_t d, size_t dimension,
                           bool whole) {
    if (whole || d + LANES <= dimension)
        return vload(x + d) - vload(centre + d);
    return d < dimension ? load_first(x + d, dimension - d) - vload(centre + d) : vsplat(0);
}

/* The lengths come first, so that no row waits for its square root. */
SIMD_INLINE void round_rows(const efv_rows rows, const float *centre, bool whole, float *lengths,
                            int32_t *pairs) {
    const size_t dimension = rows.dimension;
    for (size_t row = 0; row < rows.count; row++) {
        vfloat even = {0}, odd = {0};
        for (size_t d = 0; d < dimension; d += 2 * (size_t)LANES) {
            const vfloat low = centred(efv_row(&rows, row), centre, d, dimension, whole);
            const vfloat high = centred(efv_row(&rows, row), centre, d + LANES, dimension, whole);
            even += low * low;
            odd += high * high;
        }
        lengths[row] = sqrtf(vsum(even + odd) + FLT_MIN);
    }
    for (size_t row = 0; row < rows.count; row++) {
        const float scale = EFV_ROUNDED_LENGTH / lengths[row], *x = efv_row(&rows, row);
        for (size_t d = 0; d < dimension; d += 2 * (size_t)LANES, pairs += LANES) {
            const vint low = vround(centred(x, centre, d, dimension, whole) * scale);
            const vint high = vround(centred(x, centre, d + LANES, dimension, whole) * scale);
            vstore_int(pairs, (low & UINT16_MAX) | (vint)((vunsigned)high << 16));
        }
    }
}

static void project(const efv_rounded_matrix *matrix, const efv_lifter *lifter,
                    const efv_rows *rows, int32_t *work, float *to, size_t stride) {
    const efv_rounded_matrix m = *matrix;
    const size_t count = rows->count;
    int32_t *sums = work + count * m.depth;
    float *lengths = (float *)(sums + count * m.columns);
    efv_rows results = efv_rows_packed(to, EFV_ROWS_FLOAT, count, m.outputs);
    results.stride = stride * sizeof *to;
    if (rows->dimension == 2 * m.depth)
        round_rows(*rows, lifter->near_centre, true, lengths, work);
    else
        round_rows(*rows, lifter->near_centre, false, lengths, work);
    EFV_ISA_SYMBOL(efv_products)
        .pairs(&(efv_operands){.rows = count,
                               .depth = m.depth,
                               .columns = m.columns,
                               .a = work,
                               .a_stride = m.depth,
                               .a_step = 1,
                               .b = m.pairs,
                               .b_stride = m.columns,
                               .c = sums,
                               .c_stride = m.columns,
                               .ahead = results});
    for (size_t row = 0; row < count; row++, sums += m.columns, to += stride) {
        const float unit = lengths[row] * (m.unit / EFV_ROUNDED_LENGTH);
        for (size_t j = 0; m.outputs < LANES && j < m.outputs; j++)
            to[j] = (float)sums[j] * unit;
        /* The last vector overlaps the one before it, so as not to pass the outputs. */
        for (size_t j = 0; m.outputs >= LANES && j < m.outputs; j += LANES) {
            const size_t at = EFV_MIN(j, m.outputs - LANES);
            vstore(to + at, vto_float(vload_int(sums + at)) * unit);
        }
    }
}

const efv_rounded_kernels EFV_ISA_SYMBOL(efv_rounded) = {project};
