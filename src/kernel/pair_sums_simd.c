/* S1 of Gaussians that have a share in most rows, as a product of int16. Each word holds two rows.
 * Every column of T, and the shares of every component, are scaled to a length that int16 holds, so
 * that no sum leaves int32. Both are dithered, or a value that many rows share would bias the sums.
 */
#include <float.h>
#include <math.h>

#include "kernel/block.h"
#include "kernel/product.h"
#include "kernel/tile.h"

/* So many columns of u are rounded together, and make two sweeps of the product with their squares.
 */
enum { PANEL = TILE_VECTORS * LANES, LINE_DOUBLES = 8 };

SIMD_INLINE vfloat step_for(vfloat squared_length) {
    return vsqrt(squared_length + FLT_MIN) * (1.0f / EFV_QUANTISED_LENGTH);
}

/* Row i pairs with row i + 1, as the two int16 of a word do in memory. */
static void round_shares(efv_block *block, size_t k, const float *shares) {
    typedef int16_t vshort __attribute__((vector_size(2 * LANES)));
    int16_t *rounded = block->rounded_shares + block->rounded_count * EFV_ROUNDED_STRIDE;
    vfloat squares = vsplat(0);
    for (size_t row = 0; row < block->rows.count; row += LANES)
        squares += vload(shares + row) * vload(shares + row);
    const float step = step_for(vsplat(vsum(squares)))[0];
    vint total = {0};
    for (size_t row = 0; row < block->rows.count; row += LANES) {
        const vint whole =
            vround(vload(shares + row) * (1 / step) + (vload(block->dither + row) - 0.5f));
        const vshort narrowed = __builtin_convertvector(whole, vshort);
        memcpy(rounded + row, &narrowed, sizeof narrowed);
        total += whole;
    }
    block->s0[k] += (double)step * vsum(vto_float(total));
    block->rounded[block->rounded_count++] = (efv_rounded_component){k, step};
}

/* Rounds one vector of u, and its squares, for all rows. They go `apart` words apart. */
static void round_columns(const efv_block *block, const float *u, float *to, size_t apart,
                          float *steps) {
    const size_t stride = block->t_stride, rows = efv_round_up(block->rows.count, 2);
    vfloat lengths[2][2] = {0};
    for (size_t row = 0; row < rows; row += 2) {
        UNROLLED for (size_t r = 0; r < 2; r++) {
            const vfloat x = vload(u + (row + r) * stride), square = x * x;
            lengths[0][r] += square;
            lengths[1][r] += square * square;
        }
    }
    vfloat gains[2];
    UNROLLED for (size_t power = 0; power < 2; power++) {
        const vfloat step = step_for(lengths[power][0] + lengths[power][1]);
        vstore(steps + power * apart, step);
        gains[power] = 1 / step;
    }
    for (size_t row = 0; row < rows; row += 2, to += 2 * (size_t)PANEL) {
        vint firsts[2], seconds[2];
        UNROLLED for (size_t r = 0; r < 2; r++) {
            const vfloat x = vload(u + (row + r) * stride);
            const vfloat dither = vsplat(block->dither[row + r]) - 0.5f;
            firsts[r] = vround(x * gains[0] + dither);
            seconds[r] = vround(x * x * gains[1] + dither);
        }
        vstore_int(to, join_pairs(firsts[0], firsts[1]));
        vstore_int(to + apart, join_pairs(seconds[0], seconds[1]));
    }
}

static void sum_panel(efv_block *block, size_t first) {
    const size_t dimension = block->plan->lifter.dimension;
    const size_t count = EFV_MIN(PANEL, dimension - first), width = efv_round_up(count, LANES);
    float steps[2 * PANEL];
    for (size_t d = 0; d < width; d += LANES) {
        for (size_t half = 0; half < 2 * block->rounded_count; half++)
            for (size_t at = first + d; at < first + d + LANES; at += LINE_DOUBLES)
                __builtin_prefetch(
                    block->s1 + (2 * block->rounded[half / 2].k + half % 2) * dimension + at, 1, 2);
        round_columns(block, block->t + first + d, block->panel + d, width, steps + d);
    }
    efv_rows next = efv_rows_packed(block->t + first + count, EFV_ROWS_FLOAT, block->rows.count,
                                    EFV_MIN(PANEL, dimension - first - count));
    next.stride = block->t_stride * sizeof(float);
    EFV_ISA_SYMBOL(efv_products)
        .pairs(&(efv_operands){.rows = block->rounded_count,
                               .depth = efv_divide_up(block->rows.count, 2),
                               .columns = 2 * width,
                               .a = block->rounded_shares,
                               .a_stride = EFV_ROUNDED_STRIDE / 2,
                               .a_step = 1,
                               .b = block->panel,
                               .b_stride = 2 * (size_t)PANEL,
                               .c = block->panel_sums,
                               .c_stride = 2 * (size_t)PANEL,
                               .ahead = next});
    for (size_t i = 0; i < block->rounded_count; i++) {
        const efv_rounded_component component = block->rounded[i];
        for (size_t power = 0; power < 2; power++) {
            double *s1 = block->s1 + (2 * component.k + power) * dimension + first;
            const int32_t *sums = block->panel_sums + i * 2 * PANEL + power * width;
            for (size_t d = 0; d < count; d += LANES)
                add_to_doubles(s1 + d,
                               vto_float(vload_int(sums + d)) * vload(steps + power * width + d) *
                                   component.step,
                               count - d);
        }
    }
}

static void sum_rounded(efv_block *block) {
    for (size_t first = 0; block->rounded_count && first < block->plan->lifter.dimension;
         first += PANEL)
        sum_panel(block, first);
    block->rounded_count = 0;
}

const efv_pair_sum_stage EFV_ISA_SYMBOL(efv_pair_summing) = {round_shares, sum_rounded};
