/* Random numbers that depend on nothing but a seed. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* SplitMix64's output for step `index` from `key`: a stream that can be read in any order. */
static inline uint64_t efv_hash(uint64_t key, uint64_t index) {
    uint64_t z = key + (index + 1) * 0x9e3779b97f4a7c15u;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9u;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebu;
    return z ^ (z >> 31);
}

typedef struct efv_random {
    uint64_t key, index;
} efv_random;

static inline uint64_t efv_random_bits(efv_random *random) {
    return efv_hash(random->key, random->index++);
}

/* Strictly between 0 and 1. */
static inline double efv_random_uniform(efv_random *random) {
    return ((double)(efv_random_bits(random) >> 12) + 0.5) * 0x1p-52;
}

static inline size_t efv_random_below(efv_random *random, size_t bound) {
    return (size_t)(((unsigned __int128)efv_random_bits(random) * bound) >> 64);
}

/* The i-th of `count` distinct rising indices below `total`: one from each equal stretch. */
static inline size_t efv_stratified(uint64_t key, size_t i, size_t count, size_t total) {
    const size_t first = (size_t)((unsigned __int128)i * total / count);
    const size_t end = (size_t)((unsigned __int128)(i + 1) * total / count);
    return first + efv_random_below(&(efv_random){key, i}, end - first);
}
