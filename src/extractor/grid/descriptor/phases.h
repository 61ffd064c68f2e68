/* For the descriptors that read single pixels of a patch. A strip's rows are dealt out by x modulo
 * the step, so that one load gives the same pixel of LANES neighbouring patches. */
#pragma once

#include "extractor/grid/descriptor/method.h"
#include "extractor/image/squares.h"

typedef struct phases {
    const float *values;
    size_t step;
    size_t phase_stride, row_stride; /* in floats */
    size_t patch_stride;             /* from one row of patches to the next */
} phases;

/* From a patch's first pixel to another of its pixels. */
SIMD_INLINE size_t pixel_offset(const phases *dealt, size_t x, size_t y) {
    return y * dealt->row_stride + x % dealt->step * dealt->phase_stride + x / dealt->step;
}

SIMD_INLINE const float *first_pixel(const phases *dealt, size_t row, size_t column) {
    return dealt->values + row * dealt->patch_stride + column;
}

/* Writes row y of a filtered plane; `to` has a plane's margins, and `spare` is another such row. */
typedef void row_filter(const efv_plane *grey, ptrdiff_t y, float *spare, float *to);

SIMD_INLINE void deal_row(const float *restrict from, size_t step, size_t count, size_t length,
                          float *restrict to, size_t stride) {
    for (size_t i = 0; i < length; i++)
        for (size_t phase = 0; phase < count; phase++)
            to[phase * stride + i] = from[i * step + phase];
}

/* `filter` may be NULL. */
SIMD_INLINE efv_status deal_strip(efv_context *context, const efv_strip *strip, row_filter *filter,
                                  phases *dealt) {
    const efv_plane *grey = strip->planes;
    const size_t patch = strip->patch, step = strip->step;
    if (step == 1 && !filter) {
        *dealt = (phases){efv_plane_row(grey, (ptrdiff_t)strip->top) + strip->left, 1, 0,
                          grey->stride, grey->stride};
        return EFV_OK;
    }

    /* Pixels between patches are left out. */
    const size_t count = EFV_MIN(step, patch), height = (strip->rows - 1) * count + patch;
    const size_t length = efv_round_up(strip->columns + (patch - 1) / step, LANES);
    const size_t line_size = efv_plane_stride(EFV_MAX(grey->width, strip->left + length * step));
    float *values, *lines;
    EFV_SCRATCH(context, values, height * count * length + LANES);
    EFV_SCRATCH_ZEROED(context, lines, 2 * line_size);
    memset(values + height * count * length, 0, LANES * sizeof *values);
    *dealt = (phases){values, step, length, count * length, count * count * length};

    float *line = lines + EFV_MARGIN;
    for (size_t i = 0; i < height; i++) {
        const ptrdiff_t y = (ptrdiff_t)(strip->top + i / count * step + i % count);
        if (filter)
            filter(grey, y, line + line_size, line);
        else
            memcpy(line, efv_plane_row(grey, y), grey->width * sizeof *line);
        /* The compiler turns constant steps into shuffles. */
        const float *from = line + strip->left;
        float *to = values + i * count * length;
        if (step == 2 && count == 2)
            deal_row(from, 2, 2, length, to, length);
        else if (step == 3 && count == 3)
            deal_row(from, 3, 3, length, to, length);
        else
            for (size_t phase = 0; phase < count; phase++)
                deal_row(from + phase, step, 1, length, to + phase * length, 0);
    }
    return EFV_OK;
}
