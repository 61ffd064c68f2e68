#include "vectors/gains.h"

#include <math.h>

/* The largest factor on any of the entries from `start` up to `end`. */
static float largest_factor(const efv_gains *gains, size_t start, size_t end) {
    float largest = 0;
    for (size_t part = 0; part < gains->count; part++)
        if (gains->starts[part] < end && gains->starts[part + 1] > start)
            largest = fmaxf(largest, gains->factors[part]);
    return largest;
}

/* A block's scale takes its largest factor, so that its entries only shrink and cannot overflow. */
void efv_gains_apply(const efv_gains *gains, size_t first, size_t count, float *scales,
                     int16_t *values) {
    for (size_t block = 0; block < count; block++, values += EFV_BLOCK) {
        const size_t start = (first + block) * EFV_BLOCK, end = start + EFV_BLOCK;
        const float largest = largest_factor(gains, start, end);
        scales[block] *= largest;
        for (size_t part = 0; part < gains->count; part++)
            for (size_t i = EFV_MAX(gains->starts[part], start);
                 gains->factors[part] < largest && i < EFV_MIN(gains->starts[part + 1], end); i++)
                values[i - start] =
                    (int16_t)lrintf((float)values[i - start] * (gains->factors[part] / largest));
    }
}

void efv_gains_apply_to_record(const efv_gains *gains, const efv_record_layout *layout,
                               efv_record *record) {
    if (gains->count)
        efv_gains_apply(gains, 0, layout->blocks, record->scales,
                        (int16_t *)((char *)record + layout->header_size));
}

void efv_gains_multiply(const efv_gains *gains, float *vector) {
    for (size_t part = 0; part < gains->count; part++)
        for (size_t i = gains->starts[part]; i < gains->starts[part + 1]; i++)
            vector[i] *= gains->factors[part];
}

bool efv_gains_erase(const efv_gains *gains, size_t first, size_t count) {
    return gains->count &&
           largest_factor(gains, first * EFV_BLOCK, (first + count) * EFV_BLOCK) == 0;
}
