#include "extractor/grid/descriptor/brief_pattern.h"

#include "base/random.h"

/* Nearly Gaussian, with a deviation of a fifth of the patch: pattern G II of Calonder et al. A sum
 * of uniform integers gives the same pixel on every machine. */
static uint8_t draw_coordinate(efv_random *random, size_t patch) {
    enum { TERMS = 4, TERM_BITS = 16, RANGE = 189186 }; /* five deviations of the sum */
    const int64_t largest = (1 << TERM_BITS) - 1;
    for (;;) {
        const uint64_t bits = efv_random_bits(random);
        int64_t sum = (RANGE - TERMS * largest) / 2;
        for (int term = 0; term < TERMS; term++)
            sum += (int64_t)(bits >> term * TERM_BITS & largest);
        if (sum >= 0 && sum < RANGE)
            return (uint8_t)((size_t)sum * patch / RANGE);
    }
}

void efv_brief_pattern(size_t patch, efv_brief_pair pairs[EFV_BRIEF_BITS]) {
    efv_random random = {.key = EFV_BRIEF_BITS};
    for (size_t i = 0; i < EFV_BRIEF_BITS / 2;) {
        efv_brief_pair *pair = &pairs[i], *mirrored = pair + EFV_BRIEF_BITS / 2;
        for (size_t end = 0; end < 2; end++) {
            pair->x[end] = draw_coordinate(&random, patch);
            pair->y[end] = mirrored->y[end] = draw_coordinate(&random, patch);
            mirrored->x[end] = (uint8_t)(patch - 1 - pair->x[end]);
        }
        i += pair->x[0] != pair->x[1] || pair->y[0] != pair->y[1];
    }
}
