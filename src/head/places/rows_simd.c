#include "head/places/rows.h"

#include <math.h>

#include "base/simd.h"

static void standardise(const float *restrict row, const float *restrict means,
                        const float *restrict scales, size_t depth, float *restrict to) {
    vfloat lanes = {0};
    size_t d = 0;
    for (; d + LANES <= depth; d += LANES) {
        const vfloat u = (vload(row + d) - vload(means + d)) * vload(scales + d);
        lanes += u * u;
    }
    float squares = vsum(lanes);
    for (; d < depth; d++) {
        const float u = (row[d] - means[d]) * scales[d];
        squares += u * u;
    }
    const float factor = 1 / sqrtf(sqrtf(squares / (float)depth + 1e-12f));
    for (d = 0; d < depth; d++)
        to[d] = (row[d] - means[d]) * scales[d] * factor;
}

static void magnitudes(const float *restrict row, size_t depth, float *restrict to) {
    for (size_t d = 0; d < depth; d++)
        to[d] = fabsf(row[d]) - 0.7f;
}

const efv_row_kernels EFV_ISA_SYMBOL(efv_standard_rows) = {standardise, magnitudes};
