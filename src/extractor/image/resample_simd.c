#include "extractor/image/resample.h"

#include <math.h>

#include "extractor/image/squares.h"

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

/* A sample v, as `read_channel` leaves it, stands for (v - black) / span. */
typedef struct scaling {
    float black, span;
} scaling;

static scaling scaling_of(efv_intensity_range range) {
    return (scaling){(float)range.black, (float)(range.white - range.black)};
}

static efv_intensity_range band_range(const efv_pixels *pixels, size_t band) {
    const efv_intensity_range range = pixels->ranges[band];
    return pixels->white_is_zero ? (efv_intensity_range){range.white, range.black} : range;
}

/* Samples that a float cannot hold are scaled first, in `spare`, so that a large offset does not
 * swallow their differences. */
static scaling read_channel(const efv_array *array, size_t y, size_t channel,
                            efv_intensity_range range, float *to, double *spare) {
    if (efv_type_size(array->type) <= 2 || array->type == EFV_FLOAT32) {
        efv_read_floats(efv_sample_at(array, y, 0, channel), array->type, array->strides[1],
                        array->shape[1], to);
        return scaling_of(range);
    }
    efv_read_channel(array, y, channel, spare);
    for (size_t x = 0; x < array->shape[1]; x++)
        to[x] = (float)((spare[x] - range.black) / (range.white - range.black));
    return (scaling){0, 1};
}

static scaling read_alpha(const efv_pixels *pixels, size_t y, float *to, double *spare) {
    return read_channel(&pixels->array, y, pixels->array.shape[2] - 1,
                        (efv_intensity_range){0, pixels->opaque}, to, spare);
}

/* Leaves a picture's bands in the first rows of `work`, and any alpha in the fourth. */
static void read_picture(const efv_pixels *pixels, size_t y, float *restrict work, size_t stride,
                         scaling scalings[4]) {
    const efv_array *array = &pixels->array;
    const size_t width = array->shape[1], channels = array->shape[2];
    if (array->type != EFV_UINT8 || array->strides[1] != (ptrdiff_t)channels ||
        array->strides[2] != 1 || channels == 2 || pixels->chosen) {
        double *spare = (double *)(work + 4 * stride);
        for (size_t band = 0; band < pixels->bands; band++)
            scalings[band] = read_channel(array, y, efv_band_channel(pixels, band),
                                          band_range(pixels, band), work + band * stride, spare);
        if (pixels->opaque > 0)
            scalings[3] = read_alpha(pixels, y, work + 3 * stride, spare);
        return;
    }
    for (size_t band = 0; band < pixels->bands; band++)
        scalings[band] = scaling_of(band_range(pixels, band));
    scalings[3] = (scaling){0, 255};
    const uint8_t *restrict bytes = efv_sample_at(array, y, 0, 0);
    efv_prefetch(efv_sample_at(array, EFV_MIN(y + 1, array->shape[0] - 1), 0, 0), width * channels);
    float *mixed = channels == 1 ? work : work + 4 * stride;
    for (size_t i = 0; i < width * channels; i++)
        mixed[i] = bytes[i];
    if (channels == 3)
        split(mixed, 3, efv_round_up(width, LANES), work, stride);
    else if (channels == 4)
        split(mixed, 4, efv_round_up(width, LANES), work, stride);
}

/* A true division, so that the same fraction gives the same float at every depth. */
SIMD_INLINE vfloat intensity(const float *samples, scaling by) {
    return clip((vload(samples) - by.black) / by.span);
}

/* Over mid-grey, on which both black and white drawings show. */
SIMD_INLINE vfloat composite(vfloat v, vfloat alpha) {
    return alpha * v + (1 - alpha) * (128.0f / 255);
}

static void convert_picture(const efv_pixels *pixels, size_t y, float *work, size_t stride,
                            size_t planes, float *const *to) {
    const size_t width = pixels->array.shape[1];
    const bool colour = pixels->bands == 3, has_alpha = pixels->opaque > 0;
    scaling by[4] = {0};
    read_picture(pixels, y, work, stride, by);
    const scaling red = by[0], green = by[1], blue = by[2];
    for (size_t x = 0; x < width; x += LANES) {
        vfloat rgb[3];
        rgb[0] = rgb[1] = rgb[2] = intensity(work + x, red);
        if (colour) {
            rgb[1] = intensity(work + stride + x, green);
            rgb[2] = intensity(work + 2 * stride + x, blue);
        }
        for (size_t i = 0; has_alpha && i < 3; i++)
            rgb[i] = composite(rgb[i], intensity(work + 3 * stride + x, by[3]));
        if (planes == 3)
            for (size_t i = 0; i < 3; i++)
                vstore(to[i] + x, snap(rgb[i]));
        else /* Rec. 601 luma, in a form that leaves grey exactly as it is */
            vstore(to[0] + x,
                   snap(rgb[1] + 0.299f * (rgb[0] - rgb[1]) + 0.114f * (rgb[2] - rgb[1])));
    }
}

/* A plane is one band or, where there are too many, the mean of some neighbours. */
static void convert_plane(const efv_pixels *pixels, size_t y, float *work, size_t stride,
                          size_t plane, float *to) {
    const size_t width = pixels->array.shape[1], first = plane * pixels->bands / pixels->planes;
    const size_t end = (plane + 1) * pixels->bands / pixels->planes;
    double *spare = (double *)(work + 4 * stride);
    for (size_t band = first; band < end; band++) {
        const scaling by = read_channel(&pixels->array, y, efv_band_channel(pixels, band),
                                        band_range(pixels, band), work, spare);
        for (size_t x = 0; x < width; x += LANES)
            vstore(to + x, intensity(work + x, by) + (band > first ? vload(to + x) : vsplat(0)));
    }
    const scaling by = pixels->opaque > 0 ? read_alpha(pixels, y, work, spare) : (scaling){0, 1};
    for (size_t x = 0; x < width; x += LANES) {
        const vfloat mean = vload(to + x) / (float)(end - first);
        vstore(to + x, snap(pixels->opaque > 0 ? composite(mean, intensity(work + x, by)) : mean));
    }
}

static void convert(const efv_pixels *pixels, size_t y, float *work, size_t stride,
                    efv_plane_choice planes, float *const *to) {
    if (!pixels->planes)
        convert_picture(pixels, y, work, stride, planes.count, to);
    for (size_t p = 0; pixels->planes && p < planes.count; p++)
        convert_plane(pixels, y, work, stride, EFV_MIN(planes.first + p, pixels->planes - 1),
                      to[p]);
}

SIMD_INLINE void blend_vectors(const float *rows, size_t stride, const float *weights, size_t count,
                               size_t vectors, bool add, float *to) {
    vfloat sums[4];
    for (size_t i = 0; i < vectors; i++)
        sums[i] = add ? vload(to + i * LANES) : vsplat(0);
    for (size_t t = 0; t < count; t++)
        for (size_t i = 0; i < vectors; i++)
            sums[i] += weights[t * EFV_TAP_STRIDE] * vload(rows + t * stride + i * LANES);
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

#if LANES == 16
/* Whether each vector of outputs reads from no more than two vectors of inputs. */
static bool taps_are_near(const efv_taps *taps, size_t outputs) {
    for (size_t x = 0; x < outputs; x += LANES)
        if (taps->first[x + LANES - 1] + taps->count - taps->first[x] > 2 * (size_t)LANES)
            return false;
    return true;
}

/* Each tap is then one permutation, and no pixel is transposed. */
static void stretch_near(const float *band, size_t stride, size_t count, const efv_taps taps,
                         const efv_plane plane, size_t y) {
    enum { TOGETHER = 4 }; /* rows */
    for (size_t row = 0; row < count; row += TOGETHER) {
        for (size_t x = 0; x < plane.width; x += LANES) {
            const float *weights = efv_tap_weights(&taps, x);
            const vint firsts = vload_int(taps.first + x) - (int32_t)taps.first[x];
            vfloat low[TOGETHER], high[TOGETHER], sums[TOGETHER] = {0};
            UNROLLED for (size_t j = 0; j < TOGETHER; j++) {
                low[j] = vload(band + (row + j) * stride + taps.first[x]);
                high[j] = vload(band + (row + j) * stride + taps.first[x] + LANES);
            }
            for (size_t t = 0; t < taps.count; t++)
                UNROLLED for (size_t j = 0; j < TOGETHER; j++) {
                    sums[j] += vload(weights + t * EFV_TAP_STRIDE) *
                               look_up_in_two(low[j], high[j], firsts + (int32_t)t);
                }
            UNROLLED for (size_t j = 0; j < TOGETHER; j++) if (row + j < count) {
                vstore(plane.pixels + (y + row + j) * plane.stride + x, snap(clip(sums[j])));
            }
        }
    }
}
#endif

/* With rows in the lanes, the pass along x needs no gathers. */
static void stretch(const float *band, size_t stride, size_t width, size_t count,
                    const efv_taps *taps, float *work, const efv_plane *plane, size_t y) {
#if LANES == 16
    if (taps_are_near(taps, plane->width)) {
        stretch_near(band, stride, count, *taps, *plane, y);
        return;
    }
#endif
    vfloat *columns = (vfloat *)work, block[LANES];
    const size_t tap_count = taps->count;
    for (size_t row = 0; row < count; row += LANES) {
        for (size_t x = 0; x < width; x += LANES) {
            load_columns(band + row * stride + x, stride, block);
            UNROLLED for (size_t i = 0; i < LANES; i++) columns[x + i] = block[i];
        }
        for (size_t x = 0; x < plane->width; x += LANES) {
            vfloat sums[LANES];
            for (size_t i = 0; i < LANES; i += 4) {
                const vfloat *from[4];
                const float *weights[4];
                vfloat sum[4] = {{0}};
                for (size_t j = 0; j < 4; j++) {
                    const size_t output = x + i + j;
                    from[j] = columns + taps->first[output];
                    weights[j] = efv_tap_weights(taps, output);
                }
                for (size_t t = 0; t < tap_count; t++)
                    for (size_t j = 0; j < 4; j++)
                        sum[j] += weights[j][t * EFV_TAP_STRIDE] * from[j][t];
                for (size_t j = 0; j < 4; j++)
                    sums[i + j] = snap(clip(sum[j]));
            }
            store_lanes_as_rows(sums, LANES, count - row,
                                plane->pixels + (y + row) * plane->stride + x, plane->stride);
        }
    }
}

const efv_resampler EFV_ISA_SYMBOL(efv_resampler) = {convert, blend, stretch};
