#include "family/screen.h"

#include <float.h>
#include <math.h>

#include "base/simd.h"

/* Written for the compiler to vectorise. From `integral` up, every number is whole; below it,
 * adding and subtracting it rounds. */
#define DEFINE_ANY_OUTSIDE(real, flag, largest, integral)                                          \
    SIMD_INLINE bool any_outside_##real(const real *x, size_t count, efv_interval range) {         \
        const real lowest = (real)EFV_MAX(range.lowest, -(largest));                               \
        const real highest = (real)EFV_MIN(range.highest, largest);                                \
        flag bad = 0;                                                                              \
        if (range.whole)                                                                           \
            for (size_t i = 0; i < count; i++)                                                     \
                bad |= !(x[i] >= lowest) | !(x[i] <= highest) |                                    \
                       ((x[i] < (integral)) & (x[i] + (integral) - (integral) != x[i]));           \
        else                                                                                       \
            for (size_t i = 0; i < count; i++)                                                     \
                bad |= !(x[i] >= lowest) | !(x[i] <= highest);                                     \
        return bad;                                                                                \
    }
DEFINE_ANY_OUTSIDE(float, int32_t, FLT_MAX, 0x1p23f)
DEFINE_ANY_OUTSIDE(double, int64_t, DBL_MAX, 0x1p52)

static bool any_outside(const efv_rows *rows, size_t first, size_t count, efv_interval range) {
    return rows->type == EFV_ROWS_FLOAT
               ? any_outside_float(efv_row(rows, first), count * rows->dimension, range)
               : any_outside_double(efv_row(rows, first), count * rows->dimension, range);
}

static size_t outside(const efv_rows *rows, efv_interval range) {
    size_t row = 0;
    if (rows->stride == efv_row_size(rows->type, rows->dimension)) {
        /* Rows without gaps are scanned many at a time. */
        const size_t run = efv_round_up(efv_divide_up(2048, rows->dimension), 16);
        while (row < rows->count && !any_outside(rows, row, EFV_MIN(run, rows->count - row), range))
            row = EFV_MIN(row + run, rows->count);
    }
    while (row < rows->count && !any_outside(rows, row, 1, range))
        row++;
    return row;
}

SIMD_INLINE float value_at(const void *row, efv_row_type type, size_t column) {
    return type == EFV_ROWS_FLOAT ? ((const float *)row)[column]
                                  : (float)((const double *)row)[column];
}

SIMD_INLINE vfloat values_at(const void *row, efv_row_type type, size_t column) {
    if (type == EFV_ROWS_FLOAT)
        return vload((const float *)row + column);
    double __attribute__((vector_size(8 * LANES))) wide;
    memcpy(&wide, (const double *)row + column, sizeof wide);
    return __builtin_convertvector(wide, vfloat);
}

static size_t off_simplex(const efv_rows *rows, float tolerance) {
    const size_t dimension = rows->dimension, run = 16;
    for (size_t first = 0; first < rows->count; first += run) {
        const size_t count = EFV_MIN(run, rows->count - first);
        const efv_rows slice = efv_rows_slice(rows, first, count);
        size_t row = 0;
        for (; row < count; row++) {
            const void *x = efv_row(&slice, row);
            vfloat sums = {0};
            size_t d = 0;
            for (; d + LANES <= dimension; d += LANES)
                sums += values_at(x, rows->type, d);
            float sum = vsum(sums);
            for (; d < dimension; d++)
                sum += value_at(x, rows->type, d);
            if (!(fabsf(sum - 1) <= tolerance))
                break;
        }
        const efv_rows summed = efv_rows_slice(&slice, 0, row);
        row = outside(&summed, (efv_interval){0, DBL_MAX, false});
        if (row < count)
            return first + row;
    }
    return rows->count;
}

/* Symmetric elimination on one matrix in each lane. A NaN or infinity reaches some pivot. */
static vint definite(size_t side, float share, float noise, vfloat *matrix) {
    vfloat largest = {0};
    for (size_t i = 0, d = 0; i < side; d += side - i++)
        largest = vmax(largest, matrix[d]);
    for (size_t i = 0, d = 0; i < side; d += side - i++)
        matrix[d] += matrix[d] * share + largest * noise;
    vint fine = vsplat_int(-1);
    for (size_t length = side; length > 0; matrix += length--) {
        fine &= (matrix[0] >= FLT_MIN) & (matrix[0] <= FLT_MAX);
        const vfloat inverse = 1.0f / matrix[0];
        vfloat *below = matrix + length;
        for (size_t i = 1; i < length; i++) {
            const vfloat factor = matrix[i] * inverse;
            for (size_t j = i; j < length; j++)
                *below++ -= factor * matrix[j];
        }
    }
    return fine;
}

static size_t indefinite(const efv_rows *rows, float share, float noise, float *work) {
    for (size_t first = 0; first < rows->count; first += LANES) {
        for (size_t lane = 0; lane < LANES; lane++) {
            const void *row = efv_row(rows, EFV_MIN(first + lane, rows->count - 1));
            for (size_t d = 0; d < rows->dimension; d++)
                work[d * LANES + lane] = value_at(row, rows->type, d);
        }
        const vint fine = definite(rows->side, share, noise, (vfloat *)work);
        for (size_t lane = 0; lane < LANES; lane++)
            if (!fine[lane])
                return first + lane;
    }
    return rows->count;
}

/* One multiplication gathers the low bits of eight little-endian bytes, the first highest. */
static void pack(const efv_rows *rows, uint8_t *bits) {
    enum { RUN = 256 };
    const efv_row_type type = rows->type;
    for (size_t row = 0; row < rows->count; row++)
        for (size_t first = 0; first < rows->dimension; first += RUN) {
            const void *x = efv_row(rows, row);
            const size_t count = EFV_MIN(RUN, rows->dimension - first);
            uint8_t bytes[RUN + 8];
            for (size_t d = 0; d < count; d++)
                bytes[d] = value_at(x, type, first + d) != 0;
            memset(bytes + count, 0, 8);
            for (size_t d = 0; d < count; d += 8) {
                uint64_t eight;
                memcpy(&eight, bytes + d, sizeof eight);
                *bits++ = (uint8_t)(eight * 0x8040201008040201u >> 56);
            }
        }
}

const efv_screens EFV_ISA_SYMBOL(efv_screen) = {outside, off_simplex, indefinite, pack};
