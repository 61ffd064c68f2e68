/* The first stage: lift the rows, transpose them to one in each lane, and multiply by every eta. */
#include "kernel/block.h"
#include "kernel/product.h"
#include "kernel/tile.h"

static const float LARGEST_SQUARED_SIZE = 1e30f;

/* Transposes `count` entries of LANES rows from the i-th, and with `squared` adds their squares. */
SIMD_INLINE void transpose_entries(const efv_block *block, const float *t, size_t i, size_t count,
                                   bool squared, float *to, size_t stride, vfloat squares[4]) {
    float *second = to + block->plan->lifter.dimension * stride;
    vfloat columns[LANES];
    load_columns(t + i, block->t_stride, columns);
    UNROLLED for (size_t r = 0; r < LANES; r++) {
        if (r == count)
            break;
        const vfloat square = columns[r] * columns[r];
        vstore(to + (i + r) * stride, columns[r]);
        if (squared)
            vstore(second + (i + r) * stride, square);
        squares[r % 4] += squared ? square * square + square : square;
    }
}

/* Transposes LANES rows of T into `padded` vectors, and returns the squares of their sizes. */
static vfloat transpose_rows(const efv_block *block, size_t first, float *to, size_t stride) {
    const efv_plan *plan = block->plan;
    const float *t = block->t + first * block->t_stride;
    vfloat squares[4] = {vsplat(1)};
    if (plan->lifter.kind == EFV_LIFT_QUADRATIC) {
        const size_t dimension = plan->lifter.dimension, whole = dimension / LANES * LANES;
        for (size_t i = 0; i < whole; i += LANES)
            transpose_entries(block, t, i, LANES, true, to, stride, squares);
        if (whole < dimension)
            transpose_entries(block, t, whole, dimension - whole, true, to, stride, squares);
        for (size_t i = plan->q; i < plan->padded; i++)
            vstore(to + i * stride, vsplat(0));
    } else {
        for (size_t i = 0; i < plan->padded; i += LANES)
            transpose_entries(block, t, i, LANES, false, to, stride, squares);
    }
    return (squares[0] + squares[1]) + (squares[2] + squares[3]);
}

/* The same, but leaves out the rows that are too large or not finite, and returns the sizes. */
static vfloat transpose_valid_rows(efv_block *block, size_t first, float *to, size_t stride) {
    vfloat squares = transpose_rows(block, first, to, stride);
    const unsigned valid = lanes_greater(vsplat(LARGEST_SQUARED_SIZE), squares);
    if (valid != (1u << LANES) - 1) {
        for (size_t row = first; row < first + LANES; row++) {
            if (valid >> (row - first) & 1)
                continue;
            block->left_out[row] = true;
            block->weights[row] = 0;
            memset(block->t + row * block->t_stride, 0, block->t_stride * sizeof(float));
        }
        squares = transpose_rows(block, first, to, stride);
    }
    return vsqrt(squares);
}

/* Returns <common, T>. */
static vfloat quantise(const efv_plan *plan, const float *transposed, vfloat sizes, float *to,
                       size_t stride) {
    const vfloat gain = (float)EFV_QUANTISED_LENGTH / sizes;
    const float *common = plan->common;
    vfloat sums[4] = {0};
    for (size_t i = 0, padded = plan->padded; i < padded; i += 4, to += 2 * stride) {
        vint whole[4];
        UNROLLED for (size_t r = 0; r < 4; r++) {
            const vfloat t = vload(transposed + (i + r) * LANES);
            sums[r] += common[i + r] * t;
            whole[r] = (vint)(t * gain + 0x1.8p23f); /* whose low bits are the nearest integer */
        }
        vstore_int(to, join_pairs(whole[0], whole[1]));
        vstore_int(to + stride, join_pairs(whole[2], whole[3]));
    }
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

/* Writes one vector for each group of bits, with the group at the low end of each lane. */
static void transpose_bits(efv_block *block, const efv_rows *rows, float *to, size_t stride) {
    const size_t bytes = efv_row_size(EFV_ROWS_BITS, rows->dimension);
    for (size_t at = 0; at < bytes; at += sizeof(uint32_t)) {
        uint32_t *words = memset(block->listed, 0, LANES * sizeof *words);
        for (size_t row = 0; row < rows->count; row++) {
            const uint8_t *from = (const uint8_t *)efv_row(rows, row) + at;
            if (bytes - at >= sizeof *words)
                memcpy(words + row, from, sizeof *words);
            else
                memcpy(words + row, from, bytes - at);
        }
        const vunsigned word = (vunsigned)vload_int(words);
        for (int shift = 0; shift < 32; shift += __builtin_ctz(LANES), to += stride)
            vstore(to, (vfloat)(word >> shift));
    }
}

/* Lifts up to LANES rows, and writes their column of the strip. */
static void prepare_rows(efv_block *block, size_t first, float *column, size_t stride) {
    const efv_plan *plan = block->plan;
    const size_t count = EFV_MIN(LANES, block->rows.count - first), t_stride = block->t_stride;
    const efv_rows rows = efv_rows_slice(&block->rows, first, count);
    float *t = block->t + first * t_stride;
    EFV_ISA_SYMBOL(efv_lifts).rows(&plan->without_squares, &rows, t, t_stride);
    if (count < LANES)
        memset(t + count * t_stride, 0, (LANES - count) * t_stride * sizeof *t);

    vfloat sizes = vsplat(1), common = vsplat(0);
    if (block->route == EFV_ROUTE_TABLES) {
        transpose_bits(block, &rows, column, stride);
    } else if (block->route == EFV_ROUTE_FLOATS) {
        sizes = transpose_valid_rows(block, first, column, stride);
    } else {
        sizes = transpose_valid_rows(block, first, block->spare, LANES);
        common = quantise(plan, block->spare, sizes, column, stride);
    }
    vstore(block->sizes + first, sizes);
    vstore(block->commons + first, common);
}

static void multiply_strip(const efv_block *block, size_t first, size_t columns) {
    const efv_product_kernels *products = &EFV_ISA_SYMBOL(efv_products);
    const efv_plan *plan = block->plan;
    efv_operands o = {.rows = plan->components,
                      .depth = plan->q,
                      .columns = columns,
                      .a = plan->eta,
                      .a_stride = plan->padded,
                      .a_step = 1,
                      .b = block->strip,
                      .b_stride = products->tile_columns,
                      .c = block->shares + first,
                      .c_stride = block->stride,
                      .ahead = efv_rows_ahead(&block->onward, first + columns, columns)};
    if (block->route == EFV_ROUTE_FLOATS) {
        products->floats(&o);
    } else if (block->route == EFV_ROUTE_PAIRS) {
        o.depth = efv_divide_up(plan->q, 2);
        o.a = plan->pairs;
        o.a_stride = plan->pair_stride / 2;
        products->pairs(&o);
    } else {
        o.rows = efv_divide_up(plan->components, 2);
        o.depth = plan->groups;
        o.a = plan->tables;
        o.a_stride = plan->groups * LANES;
        o.a_step = LANES;
        products->tables(&o);
    }
}

static void estimate_strip(efv_block *block, size_t first, size_t count) {
    const size_t width = EFV_ISA_SYMBOL(efv_products).tile_columns;
    for (size_t column = 0; column < count; column += LANES)
        prepare_rows(block, first + column, block->strip + column, width);
    multiply_strip(block, first, efv_round_up(count, LANES));
}

const efv_estimate_stage EFV_ISA_SYMBOL(efv_estimating) = {estimate_strip};
