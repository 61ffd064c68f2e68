/* BRIEF (Calonder et al. 2012): bit i says that the first pixel of pair i is darker than the
 * second, after smoothing by the binomial filter of five taps (a deviation of one pixel). */
#include "extractor/grid/descriptor/brief_pattern.h"
#include "extractor/grid/descriptor/phases.h"

enum { WORD_BITS = 32, WORDS = EFV_BRIEF_BITS / WORD_BITS, BYTES = EFV_BRIEF_BITS / 8 };

typedef struct tests {
    phases pixels;
    size_t offsets[EFV_BRIEF_BITS][2];
} tests;

SIMD_INLINE vfloat binomial(const float *const taps[5], ptrdiff_t x) {
    return (1.0f / 16) * (vload(taps[0] + x) + vload(taps[4] + x)) +
           (4.0f / 16) * (vload(taps[1] + x) + vload(taps[3] + x)) +
           (6.0f / 16) * vload(taps[2] + x);
}

static void smooth(const efv_plane *grey, ptrdiff_t y, float *spare, float *to) {
    const ptrdiff_t width = (ptrdiff_t)grey->width;
    const float *rows[5], *columns[5];
    for (ptrdiff_t t = 0; t < 5; t++) {
        rows[t] = efv_plane_row(grey, y + t - 2);
        columns[t] = spare + t - 2;
    }
    for (ptrdiff_t x = 0; x < width; x += LANES)
        vstore(spare + x, binomial(rows, x));
    spare[-2] = spare[-1] = spare[0];
    spare[width + 1] = spare[width] = spare[width - 1];
    for (ptrdiff_t x = 0; x < width; x += LANES)
        vstore(to + x, binomial(columns, x));
}

static efv_status prepare(efv_context *context, const efv_strip *strip, const void **shared) {
    tests *made;
    EFV_SCRATCH(context, made, 1);
    EFV_TRY(deal_strip(context, strip, smooth, &made->pixels));
    efv_brief_pair pairs[EFV_BRIEF_BITS];
    efv_brief_pattern(strip->patch, pairs);
    for (size_t i = 0; i < EFV_BRIEF_BITS; i++)
        for (size_t end = 0; end < 2; end++)
            made->offsets[i][end] = pixel_offset(&made->pixels, pairs[i].x[end], pairs[i].y[end]);
    *shared = made;
    return EFV_OK;
}

static void write_rows(const efv_strip *strip, const void *shared, size_t row, size_t column,
                       size_t count, void *to) {
    typedef uint32_t vword __attribute__((vector_size(4 * LANES)));
    (void)strip;
    /* Sums that are equal in the pixels may differ by the rounding of the plane. */
    const float tie = 2 * EFV_INTENSITY_UNIT;
    const tests *pattern = shared;
    for (size_t done = 0; done < count; done += LANES) {
        const float *first = first_pixel(&pattern->pixels, row, column + done);
        vfloat words[WORDS];
        for (size_t w = 0; w < WORDS; w++) {
            vword word = {0};
            /* Words are little-endian, and the first bit of a byte is its highest. */
            LONG_UNROLLED for (size_t bit = WORD_BITS; bit-- > 0;) {
                const size_t *pair = pattern->offsets[w * WORD_BITS + (bit ^ 7)];
                const vfloat margin = tie + vload(first + pair[0]) - vload(first + pair[1]);
                word = word << 1 | (vword)margin >> (WORD_BITS - 1);
            }
            words[w] = (vfloat)word;
        }
        store_lanes_as_rows(words, WORDS, count - done, (float *)to + done * WORDS, WORDS);
    }
}

static void mirror(size_t patch, const void *from, size_t count, void *to) {
    (void)patch;
    for (size_t half = 0; half < 2 * count; half++)
        memcpy((char *)to + half * BYTES / 2, (const char *)from + (half ^ 1) * BYTES / 2,
               BYTES / 2);
}

const efv_method EFV_ISA_SYMBOL(efv_brief) = {
    .info = {.name = "brief", .family = &efv_bernoulli, .patch = 24, .step = 6},
    .type = EFV_ROWS_BITS,
    .dimension = EFV_BRIEF_BITS,
    .min_patch = 8,
    .max_patch = EFV_MAX_PATCH,
    .patch_multiple = 1,
    .prepare = prepare,
    .write = write_rows,
    .mirror = mirror};
