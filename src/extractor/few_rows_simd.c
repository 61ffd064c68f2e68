/* With the centred rows as U, an eigenvector w of the N x N matrix U U' gives the eigenvector U'w
 * of the D x D matrix U'U. Each entry of U U' mixes all the columns, whose units may differ widely,
 * so the work is in double precision. U is made a slice of columns at a time. */
#include "extractor/few_rows.h"

#include <string.h>

#include "base/simd.h"
#include "extractor/eigen.h"
#include "kernel/linear.h"

enum { TILE_ROWS = 6, TILE_COLUMNS = 2 * DOUBLES, SLICE = 256 };

/* Adds A B to a tile of C, where A is TILE_ROWS x depth and B is depth x TILE_COLUMNS. */
SIMD_INLINE void add_tile(const double *a, size_t a_stride, const double *b, size_t b_stride,
                          size_t depth, size_t rows, size_t columns, double *c, size_t c_stride) {
    vdouble_loose sums[TILE_ROWS][2] = {0};
    for (size_t i = 0; i < depth; i++, b += b_stride)
#pragma GCC unroll 6
        for (size_t row = 0; row < TILE_ROWS; row++) {
            sums[row][0] += a[row * a_stride + i] * *(const vdouble_loose *)b;
            sums[row][1] += a[row * a_stride + i] * *(const vdouble_loose *)(b + DOUBLES);
        }
    double tile[TILE_ROWS][TILE_COLUMNS];
#pragma GCC unroll 6
    for (size_t row = 0; row < TILE_ROWS; row++) {
        *(vdouble_loose *)tile[row] = sums[row][0];
        *(vdouble_loose *)(tile[row] + DOUBLES) = sums[row][1];
    }
    for (size_t row = 0; row < EFV_MIN(rows, (size_t)TILE_ROWS); row++)
        for (size_t j = 0; j < EFV_MIN(columns, (size_t)TILE_COLUMNS); j++)
            c[row * c_stride + j] += tile[row][j];
}

typedef struct centred {
    const efv_rows *rows;
    const double *centre;
    double unit;
    double *mean;
    double *slice; /* N x SLICE, with rows of zeros after it to fill a tile */
} centred;

/* Also sets these columns' means. Returns the slice's width. */
static size_t load_slice(const centred *u, size_t first) {
    const efv_rows rows = *u->rows;
    const size_t width = EFV_MIN((size_t)SLICE, rows.dimension - first);
    const double *centre = u->centre + first, unit = u->unit, share = 1 / (double)rows.count;
    double offsets[SLICE] = {0}, *restrict slice = u->slice;
    for (size_t i = 0; i < rows.count; i++)
        for (size_t j = 0; j < width; j++) {
            slice[i * SLICE + j] = (efv_row_value(&rows, i, first + j) - centre[j]) * unit;
            offsets[j] += slice[i * SLICE + j] * share;
        }
    for (size_t i = 0; i < rows.count; i++)
        for (size_t j = 0; j < width; j++)
            slice[i * SLICE + j] -= offsets[j];
    for (size_t j = 0; j < width; j++)
        u->mean[first + j] = centre[j] + offsets[j] / unit;
    return width;
}

/* Fills the upper triangle. */
static efv_status add_gram(efv_context *context, const centred *u, double *gram) {
    const size_t count = u->rows->count;
    double panel[SLICE][TILE_COLUMNS];
    for (size_t first = 0; first < u->rows->dimension; first += SLICE) {
        EFV_TRY(efv_check_cancelled(context));
        const size_t width = load_slice(u, first);
        for (size_t column = 0; column < count; column += TILE_COLUMNS) {
            for (size_t j = 0; j < TILE_COLUMNS; j++)
                for (size_t d = 0; d < width; d++)
                    panel[d][j] = u->slice[(column + j) * SLICE + d];
            for (size_t row = 0; row < EFV_MIN(column + TILE_COLUMNS, count); row += TILE_ROWS)
                add_tile(u->slice + row * SLICE, SLICE, panel[0], TILE_COLUMNS, width, count - row,
                         count - column, gram + row * count + column, count);
        }
    }
    return EFV_OK;
}

static efv_status solve(efv_context *context, const efv_rows *rows, const double *centre,
                        double unit, size_t outputs, double *mean, double *axes) {
    EFV_SCOPE(context);
    const efv_eigen_solver *eigen = EFV_ISA_SELECT(context->isa, efv_eigen_solvers);
    const size_t count = rows->count, dimension = rows->dimension, known = EFV_MIN(outputs, count);
    centred u = {rows, centre, unit, mean, NULL};
    double *gram, *weights, *values;
    EFV_SCRATCH_ZEROED(context, u.slice, (count + TILE_ROWS + TILE_COLUMNS) * SLICE);
    EFV_SCRATCH_ZEROED(context, gram, count * count);
    EFV_SCRATCH_ZEROED(context, weights, (known + TILE_ROWS) * count);
    EFV_SCRATCH(context, values, known);
    EFV_TRY(add_gram(context, &u, gram));
    EFV_TRY(efv_check_moments(context, gram, count * count));
    EFV_TRY(eigen->solve(context, count, gram, known, weights, values));

    memset(axes, 0, outputs * dimension * sizeof *axes);
    for (size_t first = 0; first < dimension; first += SLICE) {
        EFV_TRY(efv_check_cancelled(context));
        const size_t width = load_slice(&u, first);
        for (size_t j = 0; j < width; j += TILE_COLUMNS)
            for (size_t k = 0; k < known; k += TILE_ROWS)
                add_tile(weights + k * count, count, u.slice + j, SLICE, count, known - k,
                         width - j, axes + k * dimension + first + j, dimension);
    }
    return eigen->orthonormalise(context, outputs, dimension, axes);
}

const efv_few_rows_solver EFV_ISA_SYMBOL(efv_few_rows_solvers) = {solve};
