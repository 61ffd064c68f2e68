#include "encoder/loops.h"

#include <float.h>
#include <math.h>

#include "base/simd.h"

static void residual(size_t count, const double *restrict s1, double s0,
                     const double *restrict expected, const double *restrict cross,
                     const double *restrict scale, double *restrict out) {
    if (!cross) {
        for (size_t j = 0; j < count; j++)
            out[j] = (s1[j] - s0 * expected[j]) * scale[j];
        return;
    }
    for (size_t j = 0, half = count / 2; j < half; j++) {
        const double first = s1[j] - s0 * expected[j];
        const double second = s1[half + j] - s0 * expected[half + j];
        out[j] = first * scale[j];
        out[half + j] = (second + cross[j] * first) * scale[half + j];
    }
}

/* What is not finite stays so, and what would underflow becomes zero. */
SIMD_INLINE vfloat signed_power(vfloat g, float power) {
    const vfloat size = vabs(g), exponent = power * vlog(size);
    const vfloat raised = vexp(vmin(vmax(exponent, vsplat(-86)), vsplat(87)));
    const vint bits = (vint)raised | ((vint)g & INT32_MIN);
    return vselect(size <= FLT_MAX, (vfloat)(bits & (size >= FLT_MIN) & (exponent > -86.0f)), g);
}

static void raise_all(size_t count, float power, float *values) {
    size_t j = 0;
    for (; j + LANES <= count; j += LANES)
        vstore(values + j, signed_power(vload(values + j), power));
    if (j < count) {
        vfloat last = {0};
        memcpy(&last, values + j, (count - j) * sizeof *values);
        last = signed_power(last, power);
        memcpy(values + j, &last, (count - j) * sizeof *values);
    }
}

static float compress(size_t count, const double *restrict raw, double factor, float power,
                      float *restrict out) {
    if (power == 0.5f)
        for (size_t j = 0; j < count; j++) {
            const float g = (float)(raw[j] * factor);
            out[j] = copysignf(sqrtf(fabsf(g)), g);
        }
    else
        for (size_t j = 0; j < count; j++)
            out[j] = (float)(raw[j] * factor);
    if (power != 0.5f && power != 1)
        raise_all(count, power, out);
    vfloat sums = {0};
    size_t j = 0;
    for (; j + LANES <= count; j += LANES)
        sums += vload(out + j) * vload(out + j);
    float sum = vsum(sums);
    for (; j < count; j++)
        sum += out[j] * out[j];
    return sum;
}

static void multiply(size_t count, float factor, float *values) {
    for (size_t j = 0; j < count; j++)
        values[j] *= factor;
}

static double dot(const double *a, const double *b, size_t count) {
    double sums[LANES] = {0}, sum = 0;
    size_t i = 0;
    for (; i + LANES <= count; i += LANES)
#pragma GCC unroll 1
        for (size_t lane = 0; lane < LANES; lane++)
            sums[lane] += a[i + lane] * b[i + lane];
    for (; i < count; i++)
        sum += a[i] * b[i];
    for (size_t lane = 0; lane < LANES; lane++)
        sum += sums[lane];
    return sum;
}

static void add_multiple(size_t count, double factor, const double *restrict from,
                         double *restrict to) {
    for (size_t j = 0; j < count; j++)
        to[j] += factor * from[j];
}

const efv_loops EFV_ISA_SYMBOL(efv_encoder_loops) = {residual, compress, multiply, dot,
                                                     add_multiple};
