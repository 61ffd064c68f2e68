#include "vectors/kernels.h"

#include <float.h>
#include <math.h>

#include "base/simd.h"

typedef int16_t vshort __attribute__((vector_size(2 * LANES)));

/* Records ---------------------------------------------------------------------------------- */

SIMD_INLINE float largest_lane(vfloat v) {
    float largest = v[0];
    for (int lane = 1; lane < LANES; lane++)
        largest = EFV_MAX(largest, v[lane]);
    return largest;
}

/* Returns the block's squared norm, which is not finite if an entry is not. */
static double quantize_block(const float *from, size_t length, int16_t *to, float *scale) {
    vfloat peaks = {0};
    for (size_t i = 0; i < length; i += LANES)
        peaks = vmax(peaks, vabs(vload(from + i)));
    /* The floor keeps every scale, and its inverse, a normal number. */
    const float peak = fmaxf(largest_lane(peaks), FLT_MIN * 0x1p16f), shrink = 1 / peak;
    vfloat squares = {0};
    for (size_t i = 0; i < length; i += LANES) {
        const vfloat v = vload(from + i) * shrink;
        squares += v * v;
    }
    const float square = vsum(squares);
    *scale = peak * fmaxf(sqrtf(square) / EFV_BLOCK_NORM, 1.0f / INT16_MAX);
    const float inverse = 1 / *scale;
    for (size_t i = 0; i < length; i += LANES) {
        const vshort v = __builtin_convertvector(vround(vload(from + i) * inverse), vshort);
        memcpy(to + i, &v, sizeof v);
    }
    return (double)peak * peak * square;
}

static bool quantize(const efv_record_layout *layout, const float *vector, void *record) {
    efv_record *head = memset(record, 0, layout->header_size);
    double square = 0;
    for (size_t block = 0; block < layout->blocks; block++) {
        const size_t length = efv_block_length(layout, block);
        const size_t left = layout->dimension - block * EFV_BLOCK;
        const float *from = vector + block * EFV_BLOCK;
        float padded[EFV_BLOCK];
        if (left < length)
            from = memcpy(memset(padded, 0, sizeof padded), from, left * sizeof *from);
        int16_t *to = (int16_t *)((char *)record + efv_block_offset(layout, block));
        square += quantize_block(from, length, to, &head->scales[block]);
    }
    head->norm = sqrt(square);
    return isfinite(square);
}

static float dot(const float *a, const float *b, size_t count) {
    vfloat sums[4] = {0};
    size_t i = 0;
    while (i + 4 * LANES <= count)
        for (int part = 0; part < 4; part++, i += LANES)
            sums[part] += vload(a + i) * vload(b + i);
    float sum = vsum((sums[0] + sums[1]) + (sums[2] + sums[3]));
    for (; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

SIMD_INLINE vfloat vload_bytes(const int8_t *from) {
    vint v;
    for (int lane = 0; lane < LANES; lane++)
        v[lane] = (int32_t)from[lane];
    return vto_float(v);
}

static void dot_bytes(const int8_t *matrix, size_t rows, size_t length, const float *vector,
                      float *products) {
    enum { AT_ONCE = 8 };
    for (size_t first = 0; first < rows; first += AT_ONCE) {
        const int8_t *row[AT_ONCE];
        vfloat sums[AT_ONCE] = {0};
        for (size_t r = 0; r < AT_ONCE; r++)
            row[r] = matrix + EFV_MIN(first + r, rows - 1) * length;
        for (size_t i = 0; i < length; i += LANES)
#pragma GCC unroll 8
            for (size_t r = 0; r < AT_ONCE; r++)
                sums[r] += vload_bytes(row[r] + i) * vload(vector + i);
        for (size_t r = 0; r < AT_ONCE; r++)
            products[EFV_MIN(first + r, rows - 1)] = vsum(sums[r]);
    }
}

static void add_block(double *restrict to, double factor, const int16_t *restrict values,
                      size_t count) {
    for (size_t i = 0; i < count; i++)
        to[i] += factor * values[i];
}

SIMD_INLINE vfloat vload_shorts(const int16_t *from) {
    vint v;
    for (int lane = 0; lane < LANES; lane++)
        v[lane] = from[lane];
    return vto_float(v);
}

static float dot_record(const efv_record_layout *layout, const efv_record *record, double factor,
                        const float *weights) {
    vfloat total = {0};
    for (size_t block = 0; block < layout->blocks; block++, weights += EFV_BLOCK) {
        const int16_t *values = efv_block_values(layout, record, block);
        const size_t length = efv_block_length(layout, block);
        vfloat even = {0}, odd = {0};
        for (size_t i = 0; i < length; i += 2 * LANES) {
            even += vload_shorts(values + i) * vload(weights + i);
            odd += vload_shorts(values + i + LANES) * vload(weights + i + LANES);
        }
        total += (even + odd) * (float)(factor * record->scales[block]);
    }
    return vsum(total);
}

static void add_record(const efv_record_layout *layout, const efv_record *record, double factor,
                       float *weights) {
    for (size_t block = 0; block < layout->blocks; block++, weights += EFV_BLOCK) {
        const int16_t *values = efv_block_values(layout, record, block);
        const size_t length = efv_block_length(layout, block);
        const float scale = (float)(factor * record->scales[block]);
        for (size_t i = 0; i < length; i += LANES)
            vstore(weights + i, vload(weights + i) + vload_shorts(values + i) * scale);
    }
}

/* The Gram matrix ---------------------------------------------------------------------------- */

enum { ROWS = LANES == 16 ? 12 : LANES == 8 ? 6 : 4, PANEL = 2 * LANES };

SIMD_INLINE int32_t pair_at(const int16_t *values) {
    int32_t pair;
    memcpy(&pair, values, sizeof pair);
    return pair;
}

/* Lays PANEL vectors side by side, a pair of entries at a time. */
static void pack_panel(const int16_t *values, size_t length, int16_t *panel) {
    for (size_t k = 0; k < length; k += 2)
        for (size_t column = 0; column < PANEL; column++)
            memcpy(panel + k * PANEL + 2 * column, values + column * length + k, sizeof(int32_t));
}

/* ROWS x PANEL products. Meanwhile it prefetches ROWS / 3 rows from `upcoming`. */
SIMD_INLINE void multiply_panel(const int16_t *rows, const int16_t *panel, size_t length,
                                const float *row_scales, const float *column_scales,
                                const int16_t *upcoming, float *gram, size_t stride) {
    vint sums[ROWS][2];
#pragma GCC unroll 12
    for (size_t r = 0; r < ROWS; r++) {
        sums[r][0] = sums[r][1] = (vint){0};
        __builtin_prefetch(gram + r * stride);
        __builtin_prefetch(gram + r * stride + LANES);
    }
    for (size_t k = 0; k < length; k += 2) {
        const vint left = vload_int(panel + k * PANEL), right = vload_int(panel + (k + 1) * PANEL);
        __builtin_prefetch(upcoming + k * (ROWS / 3), 0, 2);
#pragma GCC unroll 12
        for (size_t r = 0; r < ROWS; r++) {
            const vint pair = vsplat_int(pair_at(rows + r * length + k));
            sums[r][0] = vdot_pairs(sums[r][0], pair, left);
            sums[r][1] = vdot_pairs(sums[r][1], pair, right);
        }
    }
#pragma GCC unroll 12
    for (size_t r = 0; r < ROWS; r++)
#pragma GCC unroll 2
        for (size_t half = 0; half < 2; half++) {
            float *to = gram + r * stride + half * LANES;
            const vfloat scale = vload(column_scales + half * LANES) * row_scales[r];
            vstore(to, vload(to) + vto_float(sums[r][half]) * scale);
        }
}

static void gram_tile(const efv_block_rows *block, size_t first_row, size_t end_row,
                      size_t first_column, size_t end_column, int16_t *packed, float *gram,
                      size_t stride) {
    const size_t length = block->length;
    for (size_t column = first_column; column < end_column; column += PANEL)
        pack_panel(block->values + column * length, length,
                   packed + (column - first_column) * length);
    for (size_t row = first_row; row < end_row; row += ROWS) {
        const int16_t *rows = block->values + row * length;
        const int16_t *next = row + ROWS < end_row ? rows + ROWS * length : rows;
        for (size_t column = first_column; column < EFV_MIN(end_column, row + ROWS);
             column += PANEL) {
            const int16_t *panel = packed + (column - first_column) * length;
            const int16_t *upcoming = next + column / PANEL % 3 * (ROWS / 3) * length;
            const float *row_scales = block->scales + row, *column_scales = block->scales + column;
            float *to = gram + (row - first_row) * stride + column;
            if (length == EFV_BLOCK) /* a constant length needs no register for each row */
                multiply_panel(rows, panel, EFV_BLOCK, row_scales, column_scales, upcoming, to,
                               stride);
            else
                multiply_panel(rows, panel, length, row_scales, column_scales, upcoming, to,
                               stride);
        }
    }
}

const efv_vector_kernels EFV_ISA_SYMBOL(efv_vector_kernel_table) = {
    quantize, dot, dot_bytes, gram_tile, add_block, dot_record, add_record};
