/* The kernels that turn pixels into planes and resize them. Every row that they read or write has
 * room for whole vectors. */
#pragma once

#include "extractor/image/pixels.h"
#include "extractor/image/plane.h"

#define EFV_LARGEST_SAMPLE 1e37f

/* What some samples, and zero, have in common. */
typedef struct efv_extent {
    float low, high;
    bool fractions;
    bool deep; /* not all are 8-bit values times 257 */
} efv_extent;

/* Output i is the sum over t < count of weights[i * count + t] times input first[i] + t. */
typedef struct efv_taps {
    size_t count;
    size_t *first;
    float *weights;
} efv_taps;

enum { EFV_BAND = 16 }; /* rows that are resized together */

typedef struct efv_resampler {
    /* Widens `extent`, or returns false if a sample is NaN or too large. Zeros follow the row. */
    bool (*survey)(const float *row, size_t width, efv_extent *extent);
    /* Writes row y as intensities: grey for one plane, else red, green and blue. `work` holds 8
     * rows of `stride` floats. */
    void (*convert)(const efv_pixels *pixels, size_t y, float *work, size_t stride, size_t planes,
                    float *const *to);
    /* A weighted sum of `count` rows, stored in `to` or added to it. */
    void (*blend)(const float *rows, size_t stride, const float *weights, size_t count,
                  size_t width, bool add, float *to);
    /* Resizes the `count` rows of a band into the plane, from its row y on. `work` is as large as
     * the band. */
    void (*stretch)(const float *band, size_t stride, size_t width, size_t count,
                    const efv_taps *taps, float *work, const efv_plane *plane, size_t y);
} efv_resampler;

EFV_ISA_DECLARE(efv_resampler, efv_resampler);
