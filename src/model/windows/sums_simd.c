#include "base/simd.h"
#include "model/windows/sums.h"

SIMD_INLINE vfloat sum_at(const efv_term *terms, size_t count, size_t i) {
    vfloat sum = {0};
    for (size_t t = 0; t < count; t++)
        sum += terms[t].weight * vload(terms[t].values + i);
    return sum;
}

static void to_floats(const efv_term *restrict terms, size_t count, size_t length,
                      float *restrict sum) {
    for (size_t i = 0; i < length; i += LANES)
        vstore(sum + i, sum_at(terms, count, i));
}

static void to_doubles(const efv_term *restrict terms, size_t count, size_t length,
                       double *restrict sum) {
    enum { RUN = 256 };
    float some[RUN];
    for (size_t first = 0; first < length; first += RUN) {
        const size_t run = EFV_MIN(length - first, (size_t)RUN);
        for (size_t i = 0; i < run; i += LANES)
            vstore(some + i, sum_at(terms, count, first + i));
        for (size_t i = 0; i < run; i++)
            sum[first + i] = some[i];
    }
}

static void move(double *restrict from, size_t length, float *restrict to) {
    for (size_t i = 0; i < length; i++) {
        to[i] = (float)from[i];
        from[i] = 0;
    }
}

const efv_window_sums EFV_ISA_SYMBOL(efv_window_summing) = {to_floats, to_doubles, move};
