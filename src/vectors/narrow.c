/* The inner loops have a constant length, which lets the compiler vectorise them. */
#include "vectors/narrow.h"

#include <math.h>
#include <string.h>

static int peak_of(const int16_t *values, size_t count) {
    int16_t peaks[EFV_BLOCK_STEP] = {0}, peak = INT8_MAX;
    for (size_t done = 0; done < count; done += EFV_BLOCK_STEP)
        for (size_t j = 0; j < EFV_BLOCK_STEP; j++) {
            const int16_t value = values[done + j], size = EFV_MAX(value, (int16_t)-value);
            peaks[j] = EFV_MAX(peaks[j], size);
        }
    for (size_t j = 0; j < EFV_BLOCK_STEP; j++)
        peak = EFV_MAX(peak, peaks[j]);
    return peak;
}

/* Returns the sum of the squares of what it writes. */
static int32_t round_block(const int16_t *restrict from, float factor, size_t count,
                           int8_t *restrict to) {
    int32_t square = 0;
    for (size_t done = 0; done < count; done += EFV_BLOCK_STEP)
        for (size_t j = 0; j < EFV_BLOCK_STEP; j++) {
            const float value = factor * (float)from[done + j];
            const int16_t rounded = (int16_t)(value + copysignf(0.5f, value));
            to[done + j] = (int8_t)rounded;
            square += rounded * rounded;
        }
    return square;
}

double efv_narrow(const efv_record_layout *layout, const efv_record *record, efv_record *narrow) {
    int8_t *entries = (int8_t *)memcpy(narrow, record, layout->header_size) + layout->header_size;
    double square = 0, error = 0;
    for (size_t block = 0; block < layout->blocks; block++) {
        const int16_t *values = efv_block_values(layout, record, block);
        const size_t length = efv_block_length(layout, block);
        const float factor = INT8_MAX / (float)peak_of(values, length);
        const double step = narrow->scales[block] /= factor;
        square += step * step * round_block(values, factor, length, entries + block * EFV_BLOCK);
        error += step * step * (double)length / 12;
    }
    narrow->norm = sqrt(square);
    return error;
}

static void widen_entries(const int8_t *restrict from, size_t count, int16_t *restrict to) {
    for (size_t done = 0; done < count; done += EFV_BLOCK_STEP)
        for (size_t j = 0; j < EFV_BLOCK_STEP; j++)
            to[done + j] = (int16_t)from[done + j];
}

void efv_widen(const efv_record_layout *layout, const efv_record *narrow, efv_record *record) {
    memcpy(record, narrow, layout->header_size);
    widen_entries((const int8_t *)narrow + layout->header_size, layout->padded,
                  (int16_t *)((char *)record + layout->header_size));
}
