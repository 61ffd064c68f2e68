#include "head/places/centres.h"

#include <math.h>
#include <string.h>

#include "base/number.h"
#include "mixture/distances.h"
#include "mixture/kmeans.h"

/* Each round picks its seeds among the rows that were furthest when it began. */
enum { SEEDS_PER_ROUND = 128, CANDIDATES = 512 };

void efv_centres_close(efv_centres *centres) {
    efv_pass_free(centres->pass);
    free(centres->room);
    free(centres->values);
}

efv_status efv_centres_open(efv_context *context, size_t count, size_t depth,
                            efv_centres *centres) {
    *centres = (efv_centres){count, .depth = depth};
    EFV_NEW(context, centres->values, efv_product(count, depth));
    return EFV_OK;
}

efv_status efv_centres_prepare(efv_context *context, efv_centres *centres) {
    EFV_NEW(context, centres->room, efv_nearest_centre_room(centres->count, centres->depth));
    EFV_SCOPE(context);
    double *values;
    EFV_SCRATCH(context, values, centres->count * centres->depth);
    for (size_t i = 0; i < centres->count * centres->depth; i++)
        values[i] = centres->values[i];
    return efv_nearest_centre_pass(context, centres->count, centres->depth, values, centres->room,
                                   &centres->pass);
}

static float distance(const efv_context *context, const float *a, const float *b, size_t depth) {
    return sqrtf(
        (float)EFV_ISA_SELECT(context->isa, efv_kmeans_distances)->squared_distance(a, b, depth));
}

static efv_status find_nearest(efv_context *context, const efv_centres *centres,
                               const efv_rows *rows, int32_t *nearest, float *distances) {
    EFV_TRY(efv_pass_assign(context, centres->pass, EFV_ASSIGN_HARD, rows, NULL, nearest, NULL));
    for (size_t i = 0; distances && i < rows->count; i++)
        distances[i] =
            distance(context, efv_row(rows, i),
                     centres->values + (size_t)nearest[i] * centres->depth, centres->depth);
    return EFV_OK;
}

efv_status efv_centres_measure(efv_context *context, const efv_centres *centres,
                               const efv_rows *rows, float *distances) {
    EFV_SCOPE(context);
    int32_t *nearest;
    EFV_SCRATCH(context, nearest, rows->count);
    return find_nearest(context, centres, rows, nearest, distances);
}

efv_status efv_centres_of(efv_context *context, const efv_rows *rows, const int32_t *labels,
                          efv_centres *centres) {
    EFV_SCOPE(context);
    const size_t depth = rows->dimension;
    size_t clusters = 0, *sizes;
    for (size_t i = 0; i < rows->count; i++)
        clusters = labels[i] < 0 ? clusters : EFV_MAX(clusters, (size_t)labels[i] + 1);
    EFV_SCRATCH_ZEROED(context, sizes, clusters);
    EFV_TRY(efv_centres_open(context, clusters, depth, centres));
    for (size_t i = 0; i < rows->count; i++) {
        if (labels[i] < 0)
            continue;
        const float *row = efv_row(rows, i);
        float *sum = centres->values + (size_t)labels[i] * depth;
        sizes[labels[i]]++;
        for (size_t d = 0; d < depth; d++)
            sum[d] += row[d];
    }
    centres->count = 0;
    for (size_t k = 0; k < clusters; k++) {
        for (size_t d = 0; sizes[k] && d < depth; d++)
            centres->values[centres->count * depth + d] =
                centres->values[k * depth + d] / (float)sizes[k];
        centres->count += sizes[k] > 0;
    }
    return efv_centres_prepare(context, centres);
}

typedef struct candidate {
    float gap; /* to the nearest seed */
    uint32_t row;
} candidate;

static int furthest_first(const void *left, const void *right) {
    const candidate *a = left, *b = right;
    return efv_compare_floats(&b->gap, &a->gap) ?: (a->row > b->row) - (a->row < b->row);
}

/* Fills `seeds` one by one with the candidate that is furthest from all so far. Their count falls
 * if no candidate is left that differs from them. */
static efv_status pick_seeds(efv_context *context, const efv_rows *rows, const float *gaps,
                             efv_centres *seeds) {
    EFV_SCOPE(context);
    candidate *all;
    EFV_SCRATCH(context, all, rows->count);
    for (size_t i = 0; i < rows->count; i++)
        all[i] = (candidate){gaps[i], (uint32_t)i};
    qsort(all, rows->count, sizeof *all, furthest_first);
    const candidate *end = all + EFV_MIN(rows->count, (size_t)CANDIDATES), *next = all;
    const size_t wanted = seeds->count, depth = seeds->depth;
    for (seeds->count = 0; seeds->count < wanted && next->gap > 0; seeds->count++) {
        const float *seed = memcpy(seeds->values + seeds->count * depth, efv_row(rows, next->row),
                                   depth * sizeof *seed);
        next = all;
        for (candidate *c = all; c < end; c++) {
            c->gap = fminf(c->gap, distance(context, efv_row(rows, c->row), seed, depth));
            next = c->gap > next->gap ? c : next;
        }
    }
    return EFV_OK;
}

/* Gives each row the number of its nearest seed. */
static efv_status spread_seeds(efv_context *context, const efv_rows *rows, size_t count,
                               int32_t *labels) {
    EFV_SCOPE(context);
    float *gaps, *distances;
    int32_t *nearest;
    EFV_SCRATCH(context, gaps, rows->count);
    EFV_SCRATCH(context, distances, rows->count);
    EFV_SCRATCH(context, nearest, rows->count);
    for (size_t i = 0; i < rows->count; i++) {
        labels[i] = 0;
        gaps[i] = distance(context, efv_row(rows, i), efv_row(rows, 0), rows->dimension);
    }
    for (size_t seeded = 1; seeded < count;) {
        EFV_CENTRES seeds = {0};
        EFV_TRY(efv_centres_open(context, EFV_MIN(count - seeded, (size_t)SEEDS_PER_ROUND),
                                 rows->dimension, &seeds));
        EFV_TRY(pick_seeds(context, rows, gaps, &seeds));
        if (!seeds.count)
            break;
        EFV_TRY(efv_centres_prepare(context, &seeds));
        EFV_TRY(find_nearest(context, &seeds, rows, nearest, distances));
        for (size_t i = 0; i < rows->count; i++)
            if (distances[i] < gaps[i]) {
                gaps[i] = distances[i];
                labels[i] = (int32_t)seeded + nearest[i];
            }
        seeded += seeds.count;
    }
    return EFV_OK;
}

efv_status efv_cover_rows(efv_context *context, const efv_rows *rows, size_t count,
                          int32_t *labels) {
    EFV_TRY(spread_seeds(context, rows, count, labels));
    EFV_CENTRES means = {0}; /* More than one step of k-means gains nothing. */
    EFV_TRY(efv_centres_of(context, rows, labels, &means));
    return find_nearest(context, &means, rows, labels, NULL);
}
