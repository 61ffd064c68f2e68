/* The third stage: S0 and S1. A component's sums over one block stay in registers, in float32, and
 * are then added to the doubles. */
#include <math.h>

#include "kernel/block.h"
#include "kernel/lanes.h"
#include "kernel/product.h"

/* The most vectors of T, and of u with their squares, whose sums stay in registers. */
enum { SWEEP_VECTORS = 8, SQUARED_VECTORS = 6 };

static const float COARSEST_GRAIN = 4e-4f;
/* The most that sums of int16 may add to the terms of a vector, relative to their usual size. */
static const float ROUNDING_TOLERANCE = 7e-4f;

/* The rows in which one component has a share. */
typedef struct members {
    const int32_t *rows;
    size_t count;
    const float *shares, *t; /* both by row of the block */
    size_t t_stride;
} members;

/* Writes a component's shares times their gains, and returns their sum. With `end`, it also rounds
 * those under `grain` to that or to zero, without bias, and lists the rows that are left. */
SIMD_INLINE float weigh_shares(const efv_block *block, size_t k, float *to, float grain,
                               int32_t **end) {
    const float *shares = block->shares + k * block->stride;
    vfloat sum = vsplat(0);
    for (int32_t row = 0, count = (int32_t)block->rows.count; row < count; row += LANES) {
        vfloat share = vload(shares + row) * vload(block->gains + row);
        if (end) {
            const vfloat bar = grain * vload(block->dither + row);
            *end = append_lanes(*end, lanes_greater(share, bar), row);
            share = keep_lanes(share > bar, vmax(share, vsplat(grain)));
        }
        vstore(to + row, share);
        sum += share;
    }
    return vsum(sum);
}

/* The first block of a chunk has no earlier ones to give the component's mean posterior. */
static float grain_of(const efv_block *block, size_t k) {
    float unused[EFV_BLOCK_ROWS];
    const float mean = block->rows_before
                           ? block->masses[k] / (float)block->rows_before
                           : weigh_shares(block, k, unused, 0, NULL) / (float)block->rows.count;
    return EFV_MIN(block->thinning * sqrtf(mean), COARSEST_GRAIN);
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
        const size_t vectors = left <= SQUARED_VECTORS             ? left
                               : left >= SWEEP_VECTORS && !squares ? SWEEP_VECTORS
                                                                   : 4;
        if (vectors == SWEEP_VECTORS)
            sweep(m, first, length, SWEEP_VECTORS, false, s1);
        else if (vectors == 6)
            sweep(m, first, length, 6, squares, s1);
        else if (vectors == 5)
            sweep(m, first, length, 5, squares, s1);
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

/* Completes T, and pads it with zeros. */
static void store_squares(efv_block *block) {
    const size_t dimension = block->plan->lifter.dimension, padded = block->plan->padded;
    const size_t last = (dimension - 1) / LANES * LANES;
    for (size_t row = 0; block->lacks_squares && row < block->rows.count; row++) {
        float *u = block->t + row * block->t_stride;
        const vfloat tail = vload(u + last);
        if (padded - LANES > last)
            vstore(u + padded - LANES, vsplat(0));
        vstore(u + dimension + last, tail * tail);
        for (size_t d = 0; d < last; d += LANES)
            vstore(u + dimension + d, vload(u + d) * vload(u + d));
    }
    block->lacks_squares = false;
}

static bool sweeps_squares(const efv_plan *plan) {
    return plan->lifter.kind == EFV_LIFT_QUADRATIC && plan->q > LANES;
}

/* Compares rough costs in half cycles: a dense product does more, but needs no lists. */
static bool is_dense(const efv_plan *plan, size_t kept, size_t cells) {
    const size_t vectors = plan->padded / LANES;
    const size_t loaded = sweeps_squares(plan) ? efv_divide_up(vectors, 2) : vectors;
    return kept * (4 + vectors / 2 + loaded) > cells * EFV_MAX(vectors, 2);
}

/* Weighs a component's shares. Either adds its sums, or returns false and its S0, which leaves them
 * to a dense product that is `speed` times as fast as that of floats. */
static bool sum_sparsely(efv_block *block, size_t k, float *shares, size_t speed, float *s0) {
    enum { FETCHED_SUMS = 256, LINE_DOUBLES = 8 };
    const efv_plan *plan = block->plan;
    int32_t *const listed = block->listed, *end = listed;
    const float grain = block->thinning > 0 ? grain_of(block, k) : 0;
    for (size_t i = 0; i < EFV_MIN(plan->q, FETCHED_SUMS); i += LINE_DOUBLES)
        __builtin_prefetch(block->s1 + k * plan->q + i);
    *s0 = weigh_shares(block, k, shares, grain, &end);
    const members m = {listed, (size_t)(end - listed), shares, block->t, block->t_stride};
    if (m.count == 0)
        return true;
    block->masses[k] += *s0;
    if (plan->fragile[k]) {
        for (size_t i = 0; i < m.count; i++)
            add_exact_row(block, k, (size_t)m.rows[i], m.shares[m.rows[i]]);
        return true;
    }
    if (is_dense(plan, speed * m.count, block->rows.count))
        return false;
    block->s0[k] += *s0;
    if (sweeps_squares(plan))
        sweep_all(m, plan->lifter.dimension, true, block->s1 + k * plan->q);
    else
        sweep_all(m, plan->q, false, block->s1 + k * plan->q);
    return true;
}

/* The weighted shares of these components are the first rows of the block's. */
static void sum_densely(efv_block *block, const size_t *components, size_t count) {
    const efv_product_kernels *products = &EFV_ISA_SYMBOL(efv_products);
    const efv_plan *plan = block->plan;
    if (count == 0)
        return;
    store_squares(block);
    products->floats(&(efv_operands){.rows = count,
                                     .depth = block->rows.count,
                                     .columns = plan->padded,
                                     .a = block->shares,
                                     .a_stride = block->stride,
                                     .a_step = 1,
                                     .b = block->t,
                                     .b_stride = block->t_stride,
                                     .c = block->spare,
                                     .c_stride = plan->padded});
    for (size_t i = 0; i < count; i++)
        products->add(block->s1 + components[i] * plan->q, block->spare + i * plan->padded,
                      plan->q);
}

/* The largest sensitivity for which this block may be summed in int16. Rounding T for that is worth
 * its time only if many components share the rows. */
static float sensitivity_limit(const efv_block *block) {
    enum { ENOUGH_SHARES = 12 };
    if (!block->may_round || block->kept < ENOUGH_SHARES * block->rows.count)
        return 0;
    float squares = 0;
    for (size_t row = 0; row < block->rows.count; row++)
        squares += block->sizes[row] * block->sizes[row];
    const float step = sqrtf(squares / (float)block->plan->q) / EFV_QUANTISED_LENGTH;
    return ROUNDING_TOLERANCE / (step / sqrtf(6)); /* the deviation of a dithered rounding */
}

static void sum_soft(efv_block *block) {
    const efv_plan *plan = block->plan;
    const size_t cells = plan->components * block->rows.count;
    /* Lists cost about as much as a product one vector wide, even if they are not used. */
    const bool all_dense = plan->padded <= 2 * LANES
                               ? is_dense(plan, block->kept + cells / 12, cells)
                               : block->kept > cells / 4 * 3;
    const float limit = sensitivity_limit(block);
    size_t dense[EFV_SPARE_ROWS], count = 0;
    for (size_t k = 0; k < plan->components; k++) {
        float *shares = block->shares + count * block->stride;
        const bool rounded = limit > 0 && plan->sensitivities[k] < limit;
        float s0;
        if (all_dense && !plan->fragile[k])
            s0 = weigh_shares(block, k, shares, 0, NULL);
        else if (sum_sparsely(block, k, shares, rounded ? 2 : 1, &s0))
            continue;
        if (rounded) {
            EFV_ISA_SYMBOL(efv_pair_summing).take(block, k, shares);
            continue;
        }
        block->s0[k] += s0;
        dense[count++] = k;
        if (count == EFV_SPARE_ROWS) {
            sum_densely(block, dense, count);
            count = 0;
        }
    }
    sum_densely(block, dense, count);
    EFV_ISA_SYMBOL(efv_pair_summing).run(block);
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

/* Adds the fragile rows in double, and clears their gains so that the float32 sums skip them. */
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
    if (block->hard || !sweeps_squares(block->plan))
        store_squares(block);
    if (block->hard) {
        sum_hard(block);
        return;
    }
    /* Gaussian sums cancel only in fragile components, which sum_soft takes in double anyway. */
    if (block->plan->lifter.kind != EFV_LIFT_QUADRATIC)
        sum_fragile_rows(block);
    sum_soft(block);
}

const efv_sum_stage EFV_ISA_SYMBOL(efv_summing) = {sum_block};
