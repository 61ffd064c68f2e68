/* Power iteration: axis <- X^T X axis, from a random mixture of the rows of X. */
#include "vectors/axes.h"

#include <math.h>
#include <string.h>

#include "base/random.h"
#include "vectors/kernels.h"

enum { ITERATIONS = 6 };

void efv_add_multiple(float *restrict to, float factor, const float *restrict from, size_t length) {
    /* A loop of a constant length is one that the compiler vectorises. */
    for (size_t done = 0; done < length; done += EFV_BLOCK_STEP)
        for (size_t j = 0; j < EFV_BLOCK_STEP; j++)
            to[done + j] += factor * from[done + j];
}

float efv_take_axis(efv_isa isa, float *rows, size_t count, size_t length, float *axis) {
    const efv_vector_kernels *kernels = efv_vector_kernels_for(isa);
    float places[EFV_AXIS_SAMPLE];
    for (size_t i = 0; i < count; i++)
        places[i] = (float)(efv_random_uniform(&(efv_random){0, i}) - 0.5);
    for (int iteration = 0; iteration < ITERATIONS; iteration++) {
        memset(axis, 0, length * sizeof *axis);
        for (size_t i = 0; i < count; i++)
            efv_add_multiple(axis, places[i], rows + i * length, length);
        const float square = kernels->dot(axis, axis, length);
        const float scale = square > 1e-24f ? 1 / sqrtf(square) : 0;
        for (size_t j = 0; j < length; j++)
            axis[j] *= scale;
        for (size_t i = 0; i < count; i++)
            places[i] = kernels->dot(rows + i * length, axis, length);
    }
    for (size_t i = 0; i < count; i++)
        efv_add_multiple(rows + i * length, -places[i], axis, length);
    return kernels->dot(places, places, count);
}
