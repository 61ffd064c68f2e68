#include "extractor/image/resample.h"

#include <math.h>

#include "extractor/grid/descriptor/squares.h"

static bool survey(const float *row, size_t width, efv_extent *extent) {
    vfloat low = {0}, high = {0};
    vint bad = {0}, fractions = {0}, deep = {0};
    for (size_t x = 0; x < width; x += LANES) {
        const vfloat v = vload(row + x);
        bad |= ~(vabs(v) < EFV_LARGEST_SAMPLE);
        low = vmin(low, v);
        high = vmax(high, v);
        fractions |= v != vto_float(vround(v));
        deep |= v != 257 * vto_float(vround(v * (1.0f / 257)));
    }
    bool finite = true;
    for (size_t i = 0; i < LANES; i++) {
        finite &= !bad[i];
        extent->low = EFV_MIN(extent->low, low[i]);
        extent->high = EFV_MAX(extent->high, high[i]);
        extent->fractions |= fractions[i] != 0;
        extent->deep |= deep[i] != 0;
    }
    return finite;
}

SIMD_INLINE vfloat clip(vfloat v) { return vmin(vmax(v, vsplat(0)), vsplat(1)); }

/* Floats near `large` lie EFV_INTENSITY_UNIT apart. */
SIMD_INLINE vfloat snap(vfloat v) {
    const float large = EFV_INTENSITY_UNIT * 0x1p23f;
    return (v + large) - large;
}

SIMD_INLINE void split(const float *restrict from, size_t channels, size_t width,
                       float *restrict to, size_t stride) {
    for (size_t x = 0; x < width; x++)
        for (size_t channel = 0; channel < channels; channel++)
            to[channel * stride + x] = from[x * channels + channel];
}

/* Leaves the channels in the first rows of `work`. */
static void read_channels(const efv_pixels *pixels, size_t y, float *restrict work, size_t stride) {
    const efv_array *array = &pixels->array;
    const size_t width = array->shape[1], channels = array->shape[2];
    if (array->type != EFV_UINT8 || array->strides[1] != (ptrdiff_t)channels ||
        array->strides[2] != 1 || channels == 2) {
        for (size_t channel = 0; channel < channels; channel++)
            efv_pixels_read(pixels, y, channel, work + channel * stride);
        return;
    }
    const uint8_t *restrict bytes = (const uint8_t *)array->data + (ptrdiff_t)y * array->strides[0];
    float *mixed = channels == 1 ? work : work + 4 * stride;
    for (size_t i = 0; i < width * channels; i++)
        mixed[i] = bytes[i];
    if (channels == 3)
        split(mixed, 3, efv_round_up(width, LANES), work, stride);
    else if (channels == 4)
        split(mixed, 4, efv_round_up(width, LANES), work, stride);
}

/* A true division, so that the same fraction gives the same float at every depth. */
SIMD_INLINE vfloat intensity(const float *samples, efv_intensity_range range) {
    return clip((vload(samples) - range.black) / range.span);
}

static void convert(const efv_pixels *pixels, size_t y, float *work, size_t stride, size_t planes,
                    float *const *to) {
    const float background = 128.0f / 255;
    const efv_pixels source = *pixels;
    read_channels(pixels, y, work, stride);
    for (size_t x = 0; x < source.array.shape[1]; x += LANES) {
        vfloat rgb[3];
        rgb[0] = rgb[1] = rgb[2] = intensity(work + x, source.colour);
        if (source.colours == 3) {
            rgb[1] = intensity(work + stride + x, source.colour);
            rgb[2] = intensity(work + 2 * stride + x, source.colour);
        }
        if (source.has_alpha) {
            const vfloat alpha = intensity(work + source.colours * stride + x, source.alpha);
            for (size_t i = 0; i < 3; i++)
                rgb[i] = alpha * rgb[i] + (1 - alpha) * background;
        }
        if (planes == 3)
            for (size_t i = 0; i < 3; i++)
                vstore(to[i] + x, snap(rgb[i]));
        else /* Rec. 601 luma, in a form that leaves grey exactly as it is */
            vstore(to[0] + x,
                   snap(rgb[1] + 0.299f * (rgb[0] - rgb[1]) + 0.114f * (rgb[2] - rgb[1])));
    }
}

SIMD_INLINE void blend_vectors(const float *rows, size_t stride, const float *weights, size_t count,
                               size_t vectors, bool add, float *to) {
    vfloat sums[4];
    for (size_t i = 0; i < vectors; i++)
        sums[i] = add ? vload(to + i * LANES) : vsplat(0);
    for (size_t t = 0; t < count; t++)
        for (size_t i = 0; i < vectors; i++)
            sums[i] += weights[t] * vload(rows + t * stride + i * LANES);
    for (size_t i = 0; i < vectors; i++)
        vstore(to + i * LANES, sums[i]);
}

static void blend(const float *rows, size_t stride, const float *weights, size_t count,
                  size_t width, bool add, float *to) {
    size_t x = 0;
    for (; x + 3 * LANES < width; x += 4 * LANES)
        blend_vectors(rows + x, stride, weights, count, 4, add, to + x);
    for (; x < width; x += LANES)
        blend_vectors(rows + x, stride, weights, count, 1, add, to + x);
}

/* With rows in the lanes, the pass along x needs no gathers. */
static void stretch(const float *band, size_t stride, size_t width, size_t count,
                    const efv_taps *taps, float *work, const efv_plane *plane, size_t y) {
    vfloat *columns = (vfloat *)work, block[LANES];
    const size_t tap_count = taps->count, last = plane->width - 1;
    for (size_t row = 0; row < count; row += LANES) {
        for (size_t x = 0; x < width; x += LANES) {
            load_columns(band + row * stride + x, stride, block);
            UNROLLED for (size_t i = 0; i < LANES; i++) columns[x + i] = block[i];
        }
        for (size_t x = 0; x <= last; x += LANES) {
            vfloat sums[LANES];
            for (size_t i = 0; i < LANES; i += 4) {
                const vfloat *from[4];
                const float *weights[4];
                vfloat sum[4] = {{0}};
                for (size_t j = 0; j < 4; j++) {
                    const size_t output = EFV_MIN(x + i + j, last);
                    from[j] = columns + taps->first[output];
                    weights[j] = taps->weights + output * tap_count;
                }
                for (size_t t = 0; t < tap_count; t++)
                    for (size_t j = 0; j < 4; j++)
                        sum[j] += weights[j][t] * from[j][t];
                for (size_t j = 0; j < 4; j++)
                    sums[i + j] = snap(clip(sum[j]));
            }
            store_lanes_as_rows(sums, LANES, count - row,
                                plane->pixels + (y + row) * plane->stride + x, plane->stride);
        }
    }
}

const efv_resampler EFV_ISA_SYMBOL(efv_resampler) = {survey, convert, blend, stretch};
