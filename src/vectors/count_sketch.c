#include "vectors/count_sketch.h"

#include <string.h>

#include "base/random.h"

static float sign(uint64_t key, size_t index) { return efv_hash(key, index) % 2 ? 1 : -1; }

static void add_block(float *restrict sums, float factor, const int16_t *restrict values,
                      const float *restrict signs, size_t count) {
    for (size_t done = 0; done < count; done += EFV_BLOCK_STEP)
        for (size_t j = 0; j < EFV_BLOCK_STEP; j++)
            sums[done + j] += factor * signs[done + j] * (float)values[done + j];
}

void efv_count_sketch_into(const efv_record_layout *layout, const efv_record *record, double unit,
                           size_t places, float *sums) {
    float signs[EFV_BLOCK] = {0};
    memset(sums, 0, (places + EFV_BLOCK) * sizeof *sums);
    for (size_t j = 0; j < efv_block_length(layout, 0); j++)
        signs[j] = sign(3, j);
    for (size_t block = 0; block < layout->blocks; block++) {
        const size_t first =
            layout->padded <= places ? block * EFV_BLOCK : efv_hash(1, block) % places;
        add_block(sums + first, sign(2, block) * (float)(record->scales[block] / unit),
                  efv_block_values(layout, record, block), signs, efv_block_length(layout, block));
    }
    /* A run may pass the end of the sketch. What lies there is wrapped round. */
    for (size_t j = 0; j < EFV_BLOCK; j++)
        sums[j] += sums[places + j];
}

void efv_count_sketch(const efv_record_layout *layout, const efv_record *record, double unit,
                      float *sketch) {
    float sums[EFV_LONGEST_SKETCH + EFV_BLOCK];
    efv_count_sketch_into(layout, record, unit, EFV_LONGEST_SKETCH, sums);
    memcpy(sketch, sums, efv_sketch_length(layout) * sizeof *sketch);
}
