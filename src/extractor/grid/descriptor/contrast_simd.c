/* Contrast vectors: a small patch's log intensities minus their mean, row by row. Their length r is
 * compressed to log(1 + r / 0.03), after Weber's law (Varma and Zisserman 2009). */
#include "extractor/grid/descriptor/phases.h"

enum { MAX_PATCH = 16, MAX_DIMENSION = MAX_PATCH * MAX_PATCH };

static const float DARK = 0.02f; /* added to intensities, so that noise near black stays small */
static const float WEBER = 0.03f;

typedef struct logarithms {
    phases pixels;
    size_t offsets[MAX_DIMENSION];
} logarithms;

static void take_logarithms(const efv_plane *grey, ptrdiff_t y, float *spare, float *to) {
    (void)spare;
    const float *row = efv_plane_row(grey, y);
    for (size_t x = 0, width = grey->width; x < width; x += LANES)
        vstore(to + x, vlog(vload(row + x) + DARK));
}

static efv_status prepare(efv_context *context, const efv_strip *strip, const void **shared) {
    const size_t patch = strip->patch;
    logarithms *made;
    EFV_SCRATCH(context, made, 1);
    EFV_TRY(deal_strip(context, strip, take_logarithms, &made->pixels));
    for (size_t y = 0; y < patch; y++)
        for (size_t x = 0; x < patch; x++)
            made->offsets[y * patch + x] = pixel_offset(&made->pixels, x, y);
    *shared = made;
    return EFV_OK;
}

static void write_rows(const efv_strip *strip, const void *shared, size_t row, size_t column,
                       size_t count, void *to) {
    const logarithms *logs = shared;
    const size_t dimension = strip->patch * strip->patch;
    for (size_t done = 0; done < count; done += LANES) {
        const float *first = first_pixel(&logs->pixels, row, column + done);
        /* Taking one pixel away first makes a flat patch exactly zero. */
        const vfloat base = vload(first);
        vfloat entries[MAX_DIMENSION], sum = {0}, square = {0};
        for (size_t i = 0; i < dimension; i++)
            sum += entries[i] = vload(first + logs->offsets[i]) - base;
        const vfloat mean = sum / (float)dimension;
        for (size_t i = 0; i < dimension; i++)
            square += (entries[i] - mean) * (entries[i] - mean);
        const vfloat length = vsqrt(square);
        const vfloat scale = vlog(1 + length * (1 / WEBER)) / (length + 1e-20f);
        for (size_t i = 0; i < dimension; i++)
            entries[i] = (entries[i] - mean) * scale;

        float *rows = (float *)to + done * dimension;
        if (dimension >= LANES)
            store_lanes_as_rows(entries, dimension, count - done, rows, dimension);
        else if (dimension == 9)
            store_lanes_as_rows(entries, 9, count - done, rows, 9);
        else
            store_lanes_as_rows(entries, 4, count - done, rows, 4);
    }
}

SIMD_INLINE void reverse_lines(const float *restrict from, size_t patch, size_t lines,
                               float *restrict to) {
    for (size_t line = 0; line < lines; line++)
        for (size_t x = 0; x < patch; x++)
            to[line * patch + x] = from[(line + 1) * patch - 1 - x];
}

/* The usual sizes are constants, which unrolls their lines. */
static void mirror(size_t patch, const void *from, size_t count, void *to) {
    if (patch == 5)
        reverse_lines(from, 5, 5 * count, to);
    else if (patch == 7)
        reverse_lines(from, 7, 7 * count, to);
    else
        reverse_lines(from, patch, patch * count, to);
}

const efv_method EFV_ISA_SYMBOL(efv_contrast) = {
    .info = {.name = "contrast", .family = &efv_gaussian, .patch = 5, .step = 3, .posable = true},
    .type = EFV_ROWS_FLOAT,
    .min_patch = 2,
    .max_patch = MAX_PATCH,
    .patch_multiple = 1,
    .prepare = prepare,
    .write = write_rows,
    .mirror = mirror};
