/* Local binary patterns (Ojala et al. 2002) with R = 1 and P = 8. In a row's one byte, the bit
 * worth 2^n says that neighbour n is no darker than the centre. */
#include "extractor/grid/descriptor/circle.h"

static void write_rows(const efv_strip *strip, const void *shared, size_t row, size_t column,
                       size_t count, void *to) {
    typedef uint8_t codes __attribute__((vector_size(LANES)));
    (void)strip;
    /* Differences that cancel in the pixels may miss zero by the rounding of the plane. */
    const float tie = -2 * EFV_INTENSITY_UNIT;
    const circle offsets = *(const circle *)shared;
    const float *first = first_pixel(&offsets.pixels, row, column);
    for (size_t done = 0; done < count; done += LANES) {
        vfloat differences[NEIGHBOURS];
        circle_differences(&offsets, first + done, differences);
        vint code = {0};
        UNROLLED for (size_t n = 0; n < NEIGHBOURS; n++) code |= (differences[n] >= tie) & (1 << n);
        const codes bytes = __builtin_convertvector(code, codes);
        if (count - done >= LANES)
            memcpy((uint8_t *)to + done, &bytes, LANES);
        else
            memcpy((uint8_t *)to + done, &bytes, count - done);
    }
}

static void mirror(size_t patch, const void *from, size_t count, void *to) {
    (void)patch;
    for (size_t i = 0; i < count; i++) {
        uint8_t code = 0;
        UNROLLED for (size_t n = 0; n < NEIGHBOURS; n++) code |=
            (((const uint8_t *)from)[i] >> n & 1) << mirrored_neighbour(n);
        ((uint8_t *)to)[i] = code;
    }
}

const efv_method EFV_ISA_SYMBOL(efv_lbp) = {
    .info = {.name = "lbp", .family = &efv_bernoulli, .patch = CIRCLE_PATCH, .step = 1},
    .type = EFV_ROWS_BITS,
    .dimension = NEIGHBOURS,
    CIRCLE_PATCHES,
    .prepare = prepare_circle,
    .write = write_rows,
    .mirror = mirror};
