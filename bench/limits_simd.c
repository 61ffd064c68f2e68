#include "base/simd.h"
#include "machine_limits.h"

/* Enough independent chains to hide the latency, and few enough for 16 registers. */
enum { CHAINS = 12, STREAMS = 4 };

static double multiply_add(size_t rounds, float *value) {
    const vfloat factor = vsplat(*value);
    vfloat chains[CHAINS];
    for (int i = 0; i < CHAINS; i++)
        chains[i] = factor + (float)i;
    for (size_t round = 0; round < rounds; round++)
        for (int i = 0; i < CHAINS; i++)
            chains[i] = chains[i] * factor + factor;
    for (int i = 0; i < CHAINS; i++)
        *value += vsum(chains[i]);
    return 2.0 * LANES * CHAINS * (double)rounds;
}

static float sum(const float *values, size_t count) {
    const size_t part = count / STREAMS;
    vfloat sums[STREAMS] = {{0}};
    for (size_t at = 0; at + LANES <= part; at += LANES)
        for (size_t i = 0; i < STREAMS; i++)
            sums[i] += vload(values + i * part + at);
    return vsum((sums[0] + sums[1]) + (sums[2] + sums[3]));
}

const bench_limits EFV_ISA_SYMBOL(bench_limit_loops) = {multiply_add, sum};
