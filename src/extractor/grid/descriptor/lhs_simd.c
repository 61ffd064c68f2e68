/* The difference vectors of local higher-order statistics (Sharma et al. 2012): what LBP would
 * reduce to signs. */
#include "extractor/grid/descriptor/circle.h"

static void write_rows(const efv_strip *strip, const void *shared, size_t row, size_t column,
                       size_t count, void *to) {
    (void)strip;
    const circle offsets = *(const circle *)shared;
    const float *first = first_pixel(&offsets.pixels, row, column);
    for (size_t done = 0; done < count; done += LANES) {
        vfloat differences[NEIGHBOURS];
        circle_differences(&offsets, first + done, differences);
        store_lanes_as_rows(differences, NEIGHBOURS, count - done, (float *)to + done * NEIGHBOURS,
                            NEIGHBOURS);
    }
}

static void mirror(size_t patch, const void *from, size_t count, void *to) {
    (void)patch;
    for (size_t i = 0; i < count * NEIGHBOURS; i += NEIGHBOURS)
        UNROLLED for (size_t n = 0; n < NEIGHBOURS; n++)((float *)to)[i + n] =
            ((const float *)from)[i + mirrored_neighbour(n)];
}

const efv_method EFV_ISA_SYMBOL(efv_lhs) = {
    .info = {.name = "lhs", .family = &efv_gaussian, .patch = CIRCLE_PATCH, .step = 1},
    .type = EFV_ROWS_FLOAT,
    .dimension = NEIGHBOURS,
    CIRCLE_PATCHES,
    .prepare = prepare_circle,
    .write = write_rows,
    .mirror = mirror};
