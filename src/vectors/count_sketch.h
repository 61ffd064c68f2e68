/* A short stand-in for a vector, which keeps its distances to others (Charikar, Chen and
 * Farach-Colton's count sketch):
 *
 *     s[place(j)] += sign(j) x_j.
 *
 * With L places, it keeps a cosine to within about 1 / sqrt L. Each block of x goes to a run of
 * places that starts at random. A vector of at most L entries keeps its own places.
 *
 * Model files hold such sketches, so the places and signs must never change. */
#pragma once

#include "vectors/record.h"

enum { EFV_LONGEST_SKETCH = 1024 };

static inline size_t efv_sketch_length(const efv_record_layout *layout) {
    return EFV_MIN(layout->padded, (size_t)EFV_LONGEST_SKETCH);
}

/* The sketch of the record divided by `unit`. */
void efv_count_sketch(const efv_record_layout *layout, const efv_record *record, double unit,
                      float *sketch);

/* The same with any number of `places` from EFV_BLOCK up. `sums` has room for EFV_BLOCK more. */
void efv_count_sketch_into(const efv_record_layout *layout, const efv_record *record, double unit,
                           size_t places, float *sums);
