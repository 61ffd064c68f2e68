/* The third stage: S0 and S1. A component's sums over one block stay in registers, in float32, and
 * are then added to the doubles. */
#include "kernel/block.h"
#include "kernel/lanes.h"
#include "kernel/product.h"

enum { SWEEP_VECTORS = 8 };

/* The rows in which one component has a share. */
typedef struct members {
    const int32_t *rows;
    size_t count;
    const float *shares, *t; /* both by row of the block */
    size_t t_stride;
} members;

/* Applies the gains to a component's shares, and returns their sum. With `end`, it also lists the
 * rows in which they are not zero. */
SIMD_INLINE float weigh_shares(efv_block *block, size_t k, int32_t **end) {
    float *shares = block->shares + k * block->stride;
    vfloat sum = vsplat(0);
    for (int32_t row = 0, count = (int32_t)block->rows.count; row < count; row += LANES) {
        const vfloat share = vload(shares + row) * vload(block->gains + row);
        vstore(shares + row, share);
        sum += share;
        if (end)
            *end = append_lanes(*end, lanes_greater(share, vsplat(0)), row);
    }
    return vsum(sum);
}

/* Sums `vectors` vectors of T from entry `first`, of `length` in all. With `squares`, T's second
 * half is formed from its first, which is quicker than loading it. */
SIMD_INLINE void sweep(const members m, size_t first, size_t length, int vectors, bool squares,
                       double *s1) {
    vfloat sums[SWEEP_VECTORS], second[SWEEP_VECTORS];
    UNROLLED for (int v = 0; v < vectors; v++) sums[v] = second[v] = vsplat(0);
    for (size_t i = 0; i < m.count; i++) {
        const float *t = m.t + (size_t)m.rows[i] * m.t_stride + first, share = m.shares[m.rows[i]];
        UNROLLED for (int v = 0; v < vectors; v++) {
            const vfloat u = vload(t + v * LANES), weighted = share * u;
            sums[v] += weighted;
            if (squares)
                second[v] += weighted * u;
        }
    }
    UNROLLED for (int v = 0; v < vectors; v++) {
        const size_t at = first + (size_t)v * LANES;
        add_to_doubles(s1 + at, sums[v], length - at);
        if (squares)
            add_to_doubles(s1 + length + at, second[v], length - at);
    }
}

SIMD_INLINE void sweep_all(const members m, size_t length, bool squares, double *s1) {
    for (size_t first = 0; first < length;) {
        const size_t left = efv_divide_up(length - first, LANES);
        const size_t vectors = left >= SWEEP_VECTORS && !squares ? SWEEP_VECTORS : EFV_MIN(left, 4);
        if (vectors == SWEEP_VECTORS)
            sweep(m, first, length, SWEEP_VECTORS, false, s1);
        else if (vectors == 4)
            sweep(m, first, length, 4, squares, s1);
        else if (vectors == 3)
            sweep(m, first, length, 3, squares, s1);
        else if (vectors == 2)
            sweep(m, first, length, 2, squares, s1);
        else
            sweep(m, first, length, 1, squares, s1);
        first += vectors * LANES;
    }
}

static void add_exact_row(efv_block *block, size_t k, size_t row, double share) {
    const size_t q = block->plan->q;
    const double *t = efv_exact_t(block, row);
    double *restrict s1 = block->s1 + k * q;
    block->s0[k] += share;
    for (size_t i = 0; i < q; i++)
        s1[i] += share * t[i];
}

static void sum_sparsely(efv_block *block, size_t k) {
    const efv_plan *plan = block->plan;
    int32_t *const listed = block->listed, *end = listed;
    const float s0 = weigh_shares(block, k, &end);
    const members m = {listed, (size_t)(end - listed), block->shares + k * block->stride, block->t,
                       block->t_stride};
    if (m.count == 0)
        return;
    if (plan->fragile[k]) {
        for (size_t i = 0; i < m.count; i++)
            add_exact_row(block, k, (size_t)m.rows[i], m.shares[m.rows[i]]);
        return;
    }
    block->s0[k] += s0;
    if (plan->lifter.kind == EFV_LIFT_QUADRATIC && plan->q > LANES)
        sweep_all(m, plan->lifter.dimension, true, block->s1 + k * plan->q);
    else
        sweep_all(m, plan->q, false, block->s1 + k * plan->q);
}

static void sum_densely(efv_block *block) {
    const efv_product_kernels *products = &EFV_ISA_SYMBOL(efv_products);
    const efv_plan *plan = block->plan;
    for (size_t top = 0; top < plan->components; top += EFV_SPARE_ROWS) {
        const size_t height = EFV_MIN(EFV_SPARE_ROWS, plan->components - top);
        for (size_t k = top; k < top + height; k++) {
            if (plan->fragile[k])
                sum_sparsely(block, k);
            else
                block->s0[k] += weigh_shares(block, k, NULL);
        }
        products->floats(&(efv_operands){.rows = height,
                                         .depth = block->rows.count,
                                         .columns = plan->padded,
                                         .a = block->shares + top * block->stride,
                                         .a_stride = block->stride,
                                         .a_step = 1,
                                         .b = block->t,
                                         .b_stride = block->t_stride,
                                         .c = block->spare,
                                         .c_stride = plan->padded});
        for (size_t k = top; k < top + height; k++)
            if (!plan->fragile[k])
                products->add(block->s1 + k * plan->q, block->spare + (k - top) * plan->padded,
                              plan->q);
    }
}

static void sum_hard(efv_block *block) {
    const efv_plan *plan = block->plan;
    const size_t q = plan->q;
    for (size_t row = 0; row < block->rows.count; row++) {
        const size_t k = (size_t)block->best[row];
        const float weight = block->weights[row], *t = block->t + row * block->t_stride;
        if (block->left_out[row])
            continue;
        if (plan->fragile[k] || block->fragile[row]) {
            add_exact_row(block, k, row, weight);
            continue;
        }
        double *s1 = block->s1 + k * q;
        block->s0[k] += weight;
        for (size_t i = 0; i < q; i += LANES)
            add_to_doubles(s1 + i, weight * vload(t + i), q - i);
    }
}

/* Compares rough costs in half cycles: a dense product does more, but needs no lists. */
static bool is_dense(const efv_block *block) {
    const size_t vectors = block->plan->padded / LANES;
    const size_t cells = block->plan->components * block->rows.count;
    return block->kept * (4 + vectors * 3 / 2) + cells / 2 > cells * EFV_MAX(vectors, 2);
}

/* Clears their gains, so that the other sums pass over them. */
static void sum_fragile_rows(efv_block *block) {
    const bool *found = block->fragile, *end = found + block->rows.count;
    for (; (found = memchr(found, true, (size_t)(end - found))); found++) {
        const size_t row = (size_t)(found - block->fragile);
        for (size_t k = 0; k < block->plan->components; k++)
            if (block->shares[k * block->stride + row] > 0)
                add_exact_row(block, k, row,
                              block->shares[k * block->stride + row] * block->gains[row]);
        block->gains[row] = 0;
    }
}

static void sum_block(efv_block *block) {
    if (block->hard) {
        sum_hard(block);
        return;
    }
    /* With squares, it is the component alone that decides whether its sums cancel. */
    if (block->plan->lifter.kind != EFV_LIFT_QUADRATIC)
        sum_fragile_rows(block);
    if (is_dense(block))
        sum_densely(block);
    else
        for (size_t k = 0; k < block->plan->components; k++)
            sum_sparsely(block, k);
}

const efv_sum_stage EFV_ISA_SYMBOL(efv_summing) = {sum_block};
