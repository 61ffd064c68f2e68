#include "head/classifier/kernels.h"

#include "base/simd.h"

/* Scoring -------------------------------------------------------------------------------------- */

/* A run of each vector stays in the second cache, and those of a tile's classes in the first. */
enum { RUN = 1024, TILE_CLASSES = 4, TILE_VECTORS = LANES == 16 ? 4 : 3 };

/* Meanwhile it prefetches `length` entries from `upcoming`. */
SIMD_INLINE void score_tile(const float *const rows[TILE_CLASSES], size_t classes,
                            const float *const *vectors, size_t count, size_t start, size_t length,
                            const float *upcoming, float *const *scores, size_t first_class) {
    vfloat sums[TILE_CLASSES][TILE_VECTORS] = {0};
    for (size_t i = 0; i < length; i += LANES) {
        __builtin_prefetch(upcoming + i, 0, 2);
        vfloat entries[TILE_VECTORS];
#pragma GCC unroll 4
        for (size_t v = 0; v < count; v++)
            entries[v] = vload(vectors[v] + start + i);
#pragma GCC unroll 4
        for (size_t k = 0; k < TILE_CLASSES; k++)
#pragma GCC unroll 4
            for (size_t v = 0; v < count; v++)
                sums[k][v] += vload(rows[k] + start + i) * entries[v];
    }
#pragma GCC unroll 4
    for (size_t k = 0; k < TILE_CLASSES; k++)
#pragma GCC unroll 4
        for (size_t v = 0; v < count; v++)
            if (k < classes)
                scores[v][first_class + k] += vsum(sums[k][v]);
}

/* Where there are too few classes for a tile, the last is repeated. */
static void score_run(const float *weights, size_t classes, size_t dimension, size_t start,
                      size_t length, const float *const *vectors, size_t count,
                      float *const *scores) {
    for (size_t first = 0; first < classes; first += TILE_CLASSES) {
        const float *rows[TILE_CLASSES];
        for (size_t k = 0; k < TILE_CLASSES; k++)
            rows[k] = weights + EFV_MIN(first + k, classes - 1) * dimension;
        for (size_t v = 0, next = first + TILE_CLASSES; v < count; next++) {
            const size_t ahead = EFV_MIN(EFV_MIN(next, first + 2 * TILE_CLASSES - 1), classes - 1);
            const float *upcoming = weights + ahead * dimension + start;
            if (v + TILE_VECTORS <= count) {
                score_tile(rows, classes - first, vectors + v, TILE_VECTORS, start, length,
                           upcoming, scores + v, first);
                v += TILE_VECTORS;
            } else {
                score_tile(rows, classes - first, vectors + v, 1, start, length, upcoming,
                           scores + v, first);
                v++;
            }
        }
    }
}

static void add_scores(const float *weights, size_t classes, size_t dimension,
                       const float *const *vectors, size_t count, float *const *scores) {
    const size_t whole = dimension / LANES * LANES;
    for (size_t start = 0; start < whole; start += RUN)
        score_run(weights, classes, dimension, start, EFV_MIN((size_t)RUN, whole - start), vectors,
                  count, scores);
    for (size_t v = 0; v < count; v++)
        for (size_t k = 0; k < classes; k++)
            for (size_t i = whole; i < dimension; i++)
                scores[v][k] += weights[k * dimension + i] * vectors[v][i];
}

/* Choosing dual coordinates -------------------------------------------------------------------- */

SIMD_INLINE vint lane_indices(void) {
    vint indices = {0};
    for (int lane = 0; lane < LANES; lane++)
        indices[lane] = lane;
    return indices;
}

/* Drops the sign of each merit and puts its index in the low bits, so one maximum finds both. */
SIMD_INLINE vfloat tagged(vfloat merits, vint indices) {
    return (vfloat)(((vint)merits & (INT32_MAX - (EFV_MAX_COORDINATES - 1))) | indices);
}

SIMD_INLINE efv_choice best_tagged(vfloat tags) {
    int32_t best = 0;
    for (int lane = 0; lane < LANES; lane++)
        best = EFV_MAX(best, ((vint)tags)[lane]);
    efv_choice choice = {.index = best % EFV_MAX_COORDINATES};
    best -= (int32_t)choice.index;
    memcpy(&choice.merit, &best, sizeof best);
    return choice;
}

SIMD_INLINE vfloat allowed(const efv_coordinates *c, size_t i, vfloat residuals) {
    return vmin(vmax(residuals, vload(c->down + i)), vload(c->up + i));
}

static efv_choice step_pair(const efv_coordinates *coordinates, const float *row_a, float step_a,
                            const float *row_b, float step_b) {
    const efv_coordinates c = *coordinates;
    vfloat best = {0};
    vint indices = lane_indices();
    for (size_t i = 0; i < c.count; i += LANES, indices += LANES) {
        const vfloat change =
            step_a * vload(row_a + i) + (step_b * vload(row_b + i) + (step_a + step_b));
        const vfloat residuals = vload(c.residuals + i) - change;
        vstore(c.residuals + i, residuals);
        best = vmax(best, tagged(allowed(&c, i, residuals), indices));
    }
    return best_tagged(best);
}

static efv_choice best_partner(const efv_coordinates *c, size_t first, const float *row) {
    const float inverse = 1 / (c->squares[first] + 1 + c->ridges[first]),
                residual = c->residuals[first];
    vfloat best = {0};
    vint indices = lane_indices();
    for (size_t i = 0; i < c->count; i += LANES, indices += LANES) {
        /* The residual and curvature that remain once `first` follows every move. */
        const vfloat product = vload(row + i) + 1.0f, share = product * inverse;
        const vfloat left = allowed(c, i, vload(c->residuals + i) - share * residual);
        const vfloat curvature =
            vabs(vload(c->squares + i) + 1.0f - share * product) + vload(c->ridges + i);
        best = vmax(best, tagged(left * left / curvature, indices));
    }
    return best_tagged(best);
}

/* Newton's method ------------------------------------------------------------------------------ */

enum { BAND = 4, ACROSS = LANES == 16 ? 4 : 2 };

static double dot_doubles(const double *a, const double *b, size_t count) {
    vdouble_loose even = {0}, odd = {0};
    size_t i = 0;
    for (; i + 2 * DOUBLES <= count; i += 2 * DOUBLES) {
        even += *(const vdouble_loose *)(a + i) * *(const vdouble_loose *)(b + i);
        odd +=
            *(const vdouble_loose *)(a + i + DOUBLES) * *(const vdouble_loose *)(b + i + DOUBLES);
    }
    double sum = 0;
    for (int lane = 0; lane < DOUBLES; lane++)
        sum += (even + odd)[lane];
    for (; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

static void add_outer_products(double *matrix, size_t size, const double *rows,
                               const double *weights, size_t count) {
    for (size_t left = 0; left < size; left += ACROSS * DOUBLES)
        for (size_t top = left; top < size; top += BAND) {
            vdouble_loose sums[BAND][ACROSS] = {0};
            for (size_t i = 0; i < count; i++) {
                const double *row = rows + i * size;
                for (size_t r = 0; r < BAND; r++)
                    for (size_t v = 0; v < ACROSS; v++)
                        sums[r][v] +=
                            weights[i] * row[top + r] * ((const vdouble_loose *)(row + left))[v];
            }
            for (size_t r = 0; r < BAND; r++)
                for (size_t v = 0; v < ACROSS; v++)
                    ((vdouble_loose *)(matrix + (top + r) * size + left))[v] += sums[r][v];
        }
}

const efv_svm_kernels EFV_ISA_SYMBOL(efv_svm_kernel_table) = {add_scores, step_pair, best_partner,
                                                              dot_doubles, add_outer_products};
