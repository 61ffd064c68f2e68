/* The kernels that turn pixels into planes and resize them. Every row that they read or write has
 * room for whole vectors. */
#pragma once

#include "extractor/image/pixels.h"
#include "extractor/image/plane.h"

/* Which planes of the pixels to make. Of a picture, one is its grey and three are red, green and
 * blue. Of separate bands they start at `first`, and the last repeats if they run out. */
typedef struct efv_plane_choice {
    size_t first, count;
} efv_plane_choice;

/* Output i is the sum over t < count of its t-th weight times input first[i] + t. Outputs come in
 * whole groups of EFV_TAP_STRIDE, whose t-th weights lie side by side. */
typedef struct efv_taps {
    size_t count;
    uint32_t *first;
    float *weights;
} efv_taps;

enum { EFV_TAP_STRIDE = 16 };

/* An output's first weight. The others follow EFV_TAP_STRIDE apart. */
static inline float *efv_tap_weights(const efv_taps *taps, size_t output) {
    const size_t place = output % EFV_TAP_STRIDE;
    return taps->weights + (output - place) * taps->count + place;
}

enum { EFV_BAND = 16 }; /* rows that are resized together */

typedef struct efv_resampler {
    /* Writes row y as intensities. `work` holds 8 rows of `stride` floats. */
    void (*convert)(const efv_pixels *pixels, size_t y, float *work, size_t stride,
                    efv_plane_choice planes, float *const *to);
    /* A weighted sum of `count` rows, stored in `to` or added to it. The weights lie as in
     * efv_taps. */
    void (*blend)(const float *rows, size_t stride, const float *weights, size_t count,
                  size_t width, bool add, float *to);
    /* Resizes the `count` rows of a band into the plane, from its row y on. `work` is as large as
     * the band. */
    void (*stretch)(const float *band, size_t stride, size_t width, size_t count,
                    const efv_taps *taps, float *work, const efv_plane *plane, size_t y);
} efv_resampler;

EFV_ISA_DECLARE(efv_resampler, efv_resampler);
