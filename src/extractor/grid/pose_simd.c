/* In the standard pose, a patch brightens to the right, and less steeply downwards. */
#include <math.h>

#include "extractor/grid/pose.h"
#include "extractor/image/squares.h"

enum { ORIENTATIONS = 8, ACROSS = 0, DOWN, MEASURES };

typedef float histogram __attribute__((vector_size(4 * ORIENTATIONS), aligned(4), may_alias));

struct efv_poser {
    size_t dimension, unit; /* of a row, and of the runs of entries that move together */
    bool oriented;
    float *measures;   /* MEASURES rows of weights, padded to whole vectors */
    uint32_t *sources; /* for each pose, where each run of a posed row starts in the plain one */
};

static size_t source_cell(size_t pose, size_t side, size_t cell) {
    const size_t x = pose & EFV_TRANSPOSE ? cell / side : cell % side;
    const size_t y = pose & EFV_TRANSPOSE ? cell % side : cell / side;
    return (pose & EFV_FLIP_Y ? side - 1 - y : y) * side + (pose & EFV_FLIP_X ? side - 1 - x : x);
}

static efv_status prepare(efv_context *context, const efv_method *method, size_t patch,
                          size_t groups, const efv_poser **made) {
    static const float cosines[ORIENTATIONS] = {1, 0.7071f, 0, -0.7071f, -1, -0.7071f, 0, 0.7071f};
    const size_t side = method->dimension ? method->cells : patch, cells = side * side;
    const size_t unit = method->dimension ? method->dimension / cells : 1, runs = groups * cells;
    const size_t dimension = runs * unit, padded = efv_round_up(dimension, LANES);
    efv_poser *poser;
    EFV_SCRATCH(context, poser, 1);
    *poser = (efv_poser){dimension, unit, .oriented = method->oriented};
    EFV_SCRATCH_ZEROED(context, poser->measures, MEASURES * padded);
    EFV_SCRATCH(context, poser->sources, EFV_POSES * runs);
    for (size_t i = 0; i < EFV_POSES * runs; i++)
        poser->sources[i] =
            (uint32_t)((i % runs / cells * cells + source_cell(i / runs, side, i % cells)) * unit);
    for (size_t i = 0; i < dimension; i++) {
        const size_t cell = i / unit % cells, row = cell / side, bin = i % ORIENTATIONS;
        const float middle = 0.5f * (float)(side - 1);
        float *weights = poser->measures + i;
        weights[ACROSS * padded] = method->oriented ? cosines[bin] : (float)(cell % side) - middle;
        weights[DOWN * padded] =
            method->oriented ? cosines[(bin + 6) % ORIENTATIONS] : (float)row - middle;
    }
    *made = poser;
    return EFV_OK;
}

/* Finds the poses of up to LANES rows. It reads to the end of each row's last vector, where the
 * weights are zero. A flat patch has no pose of its own, and takes that of its place, which turns
 * with the image. */
SIMD_INLINE void find_poses(const efv_poser *poser, const efv_rows *rows, const float *places,
                            size_t stride, uint8_t *poses) {
    const size_t padded = efv_round_up(poser->dimension, LANES);
    const float nudge = 1e-4f, *weights = poser->measures;
    vfloat sums[MEASURES][LANES];
    for (size_t i = 0; i < LANES; i++) {
        const size_t taken = EFV_MIN(i, rows->count - 1);
        const float *row = efv_row(rows, taken);
        vfloat across = {places ? nudge * places[taken * stride] : 0};
        vfloat down = {places ? nudge * places[taken * stride + 1] : 0};
        for (size_t d = 0; d < padded; d += LANES) {
            across += vload(row + d) * vload(weights + ACROSS * padded + d);
            down += vload(row + d) * vload(weights + DOWN * padded + d);
        }
        sums[ACROSS][i] = across;
        sums[DOWN][i] = down;
    }
    const vfloat across = sum_each(sums[ACROSS]), down = sum_each(sums[DOWN]);
    const vint found = ((across < 0) & EFV_FLIP_X) | ((down < 0) & EFV_FLIP_Y) |
                       ((vabs(across) < vabs(down)) & EFV_TRANSPOSE);
    for (size_t i = 0; i < rows->count; i++)
        poses[i] = (uint8_t)found[i];
}

/* Orientation 0 points right and 2 down, so each pose reads the bins from `first` on by `step`. */
#define MOVE_HISTOGRAMS(first, step)                                                               \
    for (size_t run = 0; run < runs; run++) {                                                      \
        const histogram bins = *(const histogram *)(row + sources[run]);                           \
        ((histogram *)to)[run] = __builtin_shufflevector(                                          \
            bins, bins, (first), ((first) + (step)) % 8, ((first) + 2 * (step)) % 8,               \
            ((first) + 3 * (step)) % 8, ((first) + 4 * (step)) % 8, ((first) + 5 * (step)) % 8,    \
            ((first) + 6 * (step)) % 8, ((first) + 7 * (step)) % 8);                               \
    }                                                                                              \
    break

SIMD_INLINE void move_histograms(size_t pose, const uint32_t *sources, size_t runs,
                                 const float *row, float *to) {
    // clang-format off
    switch (pose) {
    case 0: MOVE_HISTOGRAMS(0, 1);
    case 1: MOVE_HISTOGRAMS(4, 7);
    case 2: MOVE_HISTOGRAMS(0, 7);
    case 3: MOVE_HISTOGRAMS(4, 1);
    case 4: MOVE_HISTOGRAMS(2, 7);
    case 5: MOVE_HISTOGRAMS(2, 1);
    case 6: MOVE_HISTOGRAMS(6, 1);
    default: MOVE_HISTOGRAMS(6, 7);
    }
    // clang-format on
}

SIMD_INLINE void move_runs(const uint32_t *sources, size_t runs, size_t unit, const float *row,
                           float *to) {
    UNROLLED for (size_t run = 0; run < runs; run++)
        memcpy(to + run * unit, row + sources[run], unit * sizeof *to);
}

static void pose_rows(const efv_poser *poser, const efv_rows *rows, float *to, float *places,
                      size_t stride, uint8_t *poses) {
    const size_t unit = poser->unit, runs = poser->dimension / unit;
    for (size_t i = 0; i < rows->count; i += LANES) {
        const efv_rows some = efv_rows_slice(rows, i, EFV_MIN(LANES, rows->count - i));
        find_poses(poser, &some, places ? places + i * stride : NULL, stride, poses + i);
    }
    for (size_t i = 0; i < rows->count; i++, to += poser->dimension) {
        const uint32_t *sources = poser->sources + poses[i] * runs;
        if (poser->oriented)
            move_histograms(poses[i], sources, runs, efv_row(rows, i), to);
        else if (unit == 1 && runs == 25) /* The usual sizes are constants, and so unrolled. */
            move_runs(sources, 25, 1, efv_row(rows, i), to);
        else if (unit == 1)
            move_runs(sources, runs, 1, efv_row(rows, i), to);
        else if (unit == 6)
            move_runs(sources, runs, 6, efv_row(rows, i), to);
        else
            move_runs(sources, runs, unit, efv_row(rows, i), to);
    }
    for (size_t i = 0; places && i < rows->count; i++, places += stride) {
        static const float signs[2] = {1, -1};
        const size_t swap = poses[i] / EFV_TRANSPOSE;
        const float x = signs[poses[i] & 1] * places[0], y = signs[poses[i] >> 1 & 1] * places[1];
        places[swap] = x;
        places[1 - swap] = y;
    }
}

const efv_pose_kernels EFV_ISA_SYMBOL(efv_posing) = {prepare, pose_rows};
