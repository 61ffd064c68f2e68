/* In the standard pose, a patch brightens to the right, and less steeply downwards. */
#include <math.h>

#include "extractor/grid/pose.h"
#include "extractor/image/squares.h"

enum { ORIENTATIONS = 8, TOGETHER = 4, ACROSS = 0, DOWN, MEASURES };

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
    /* Several rows at a time share the weights, and do not wait for each other's sums. */
    for (size_t i = 0; i < LANES; i += TOGETHER) {
        const float *row[TOGETHER];
        vfloat across[TOGETHER], down[TOGETHER];
        UNROLLED for (size_t j = 0; j < TOGETHER; j++) {
            const size_t taken = EFV_MIN(i + j, rows->count - 1);
            row[j] = efv_row(rows, taken);
            across[j] = (vfloat){places ? nudge * places[taken * stride] : 0};
            down[j] = (vfloat){places ? nudge * places[taken * stride + 1] : 0};
        }
        for (size_t d = 0; d < padded; d += LANES)
            UNROLLED for (size_t j = 0; j < TOGETHER; j++) {
                across[j] += vload(row[j] + d) * vload(weights + ACROSS * padded + d);
                down[j] += vload(row[j] + d) * vload(weights + DOWN * padded + d);
            }
        UNROLLED for (size_t j = 0; j < TOGETHER; j++) {
            sums[ACROSS][i + j] = across[j];
            sums[DOWN][i + j] = down[j];
        }
    }
    const vfloat across = sum_each(sums[ACROSS]), down = sum_each(sums[DOWN]);
    const vint found = ((across < 0) & EFV_FLIP_X) | ((down < 0) & EFV_FLIP_Y) |
                       ((vabs(across) < vabs(down)) & EFV_TRANSPOSE);
    for (size_t i = 0; i < rows->count; i++)
        poses[i] = (uint8_t)found[i];
}

/* Orientation 0 points right and 2 down, so each pose reads the bins from a first one on, forwards
 * or backwards. A table does that without a branch, which poses in random order would mispredict.
 */
SIMD_INLINE void move_histograms(size_t pose, const uint32_t *sources, size_t runs,
                                 const float *row, float *to) {
    static const int32_t bins[EFV_POSES][ORIENTATIONS] = {
        {0, 1, 2, 3, 4, 5, 6, 7}, {4, 3, 2, 1, 0, 7, 6, 5}, {0, 7, 6, 5, 4, 3, 2, 1},
        {4, 5, 6, 7, 0, 1, 2, 3}, {2, 1, 0, 7, 6, 5, 4, 3}, {2, 3, 4, 5, 6, 7, 0, 1},
        {6, 7, 0, 1, 2, 3, 4, 5}, {6, 5, 4, 3, 2, 1, 0, 7}};
#if LANES >= 8
    const __m256i order = _mm256_loadu_si256((const __m256i *)bins[pose]);
    UNROLLED for (size_t run = 0; run < runs; run++, to += ORIENTATIONS)
        _mm256_storeu_ps(to, _mm256_permutevar8x32_ps(_mm256_loadu_ps(row + sources[run]), order));
#else
    for (size_t run = 0; run < runs; run++, to += ORIENTATIONS)
        UNROLLED for (size_t bin = 0; bin < ORIENTATIONS; bin++) {
            to[bin] = row[sources[run] + bins[pose][bin]];
        }
#endif
}

SIMD_INLINE void move_runs(const uint32_t *sources, size_t runs, size_t unit, const float *row,
                           float *to) {
    UNROLLED for (size_t run = 0; run < runs; run++)
        memcpy(to + run * unit, row + sources[run], unit * sizeof *to);
}

/* Moves single entries. A row of two vectors needs only two permutations. */
SIMD_INLINE void move_entries(const uint32_t *sources, size_t count, const float *row, float *to) {
#if LANES == 16
    if (count > LANES && count <= 2 * (size_t)LANES) {
        const vfloat low = vload(row), high = vload(row + LANES);
        const size_t last = count - LANES;
        vstore(to, look_up_in_two(low, high, vload_int(sources)));
        vstore(to + last, look_up_in_two(low, high, vload_int(sources + last)));
        return;
    }
#endif
    if (count == 25) /* The usual size is a constant, and so unrolled. */
        move_runs(sources, 25, 1, row, to);
    else
        move_runs(sources, count, 1, row, to);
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
        else if (unit == 1)
            move_entries(sources, runs, efv_row(rows, i), to);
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
