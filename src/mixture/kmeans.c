/* k-means minimises the sum of min_k |x - c_k|^2 over the rows. Greedy k-means++ draws more than K
 * seeds, and Ward's criterion merges the surplus: the pair with least n m / (n + m) |c - c'|^2.
 * That repairs the usual fault of k-means: two seeds in one cluster, and one between two others. */
#include "mixture/kmeans.h"

#include <math.h>
#include <string.h>

#include "family/draw.h"
#include "mixture/distances.h"

enum { STEPS_BEFORE_MERGING = 6, STEPS_AFTER_MERGING = 4 };

/* With x and c measured from the centres' mean, the nearest c has the largest <c, x> - |c|^2 / 2.
 */
efv_status efv_nearest_centre_pass(efv_context *context, size_t components, size_t dimension,
                                   const double *centres, double *room, efv_pass **pass) {
    double *origin = room, *eta = origin + dimension, *bias = eta + components * dimension;
    memset(origin, 0, dimension * sizeof *origin);
    memset(bias, 0, components * sizeof *bias);
    for (size_t k = 0; k < components; k++)
        for (size_t d = 0; d < dimension; d++)
            origin[d] += centres[k * dimension + d];
    for (size_t d = 0; d < dimension; d++)
        origin[d] = (float)(origin[d] / (double)components);
    for (size_t k = 0; k < components; k++)
        for (size_t d = 0; d < dimension; d++) {
            const double offset = centres[k * dimension + d] - origin[d];
            eta[k * dimension + d] = offset;
            bias[k] -= offset * offset / 2;
        }
    const efv_logits logits = {{.kind = EFV_LIFT_LINEAR, .dimension = dimension, .centre = origin},
                               components,
                               eta,
                               bias,
                               EFV_FIDELITY_EXACT};
    return efv_pass_new(context, &logits, pass);
}

efv_status efv_kmeans_step(efv_context *context, const efv_rows *rows, size_t components,
                           double *centres, double *sizes, double *gain) {
    EFV_SCOPE(context);
    const size_t dimension = rows->dimension;
    double *room, *statistics;
    EFV_SCRATCH(context, room, efv_nearest_centre_room(components, dimension));
    EFV_SCRATCH_ZEROED(context, statistics, efv_statistics_length(components, dimension));
    EFV_OWNED(efv_pass) pass = NULL;
    EFV_TRY(efv_nearest_centre_pass(context, components, dimension, centres, room, &pass));
    EFV_TRY(efv_pass_accumulate(context, pass, EFV_ASSIGN_HARD, rows, statistics));
    const double *origin = room, *s0 = statistics + EFV_STATISTIC_S0, *s1 = s0 + components;
    double total = 0;
    for (size_t k = 0; k < components; k++) {
        sizes[k] = s0[k];
        for (size_t d = 0; d < dimension && s0[k] > 0; d++) {
            const size_t at = k * dimension + d;
            const double mean = origin[d] + s1[at] / s0[k], move = mean - centres[at];
            total += s0[k] * move * move;
            centres[at] = mean;
        }
    }
    *gain = total;
    return EFV_OK;
}

typedef struct clustering {
    const efv_distances *loops;
    const efv_rows *rows;
    size_t count;
    double *centres, *sizes;
    double negligible; /* a gain that is not worth another step */
} clustering;

/* Each seed is the best of a few rows, drawn in proportion to their squared distance from the
 * seeds so far. A sample of the rows is enough for this. */
static efv_status choose_seeds(efv_context *context, clustering *c, size_t target, uint64_t seed) {
    EFV_SCOPE(context);
    const efv_rows *rows = c->rows;
    const size_t dimension = rows->dimension, enough = EFV_MAX(8 * target, 1024);
    const size_t count = EFV_MIN(rows->count, enough), padded = efv_round_up(count, EFV_TILE);
    const float **points;
    float *tiles, *nearest, *distances;
    double *cumulative, remaining = INFINITY;
    EFV_SCRATCH(context, points, count);
    EFV_SCRATCH_ZEROED(context, tiles, padded * dimension);
    EFV_SCRATCH_ZEROED(context, nearest, padded);
    EFV_SCRATCH(context, distances, EFV_TRIALS * padded);
    EFV_SCRATCH(context, cumulative, count);
    for (size_t i = 0; i < count; i++) {
        points[i] = efv_row(rows, efv_stratified(seed, i, count, rows->count));
        nearest[i] = INFINITY;
        for (size_t d = 0; d < dimension; d++)
            tiles[(i - i % EFV_TILE) * dimension + d * EFV_TILE + i % EFV_TILE] = points[i][d];
    }

    efv_random random = {efv_hash(seed, count), 0};
    for (c->count = 0; c->count < target && remaining > 0; c->count++) {
        EFV_TRY(efv_check_cancelled(context));
        double sum = 0, sums[EFV_TRIALS];
        for (size_t i = 0; i < count; i++)
            cumulative[i] = sum += c->count ? nearest[i] : 1;
        const float *candidates[EFV_TRIALS];
        for (size_t trial = 0; trial < EFV_TRIALS; trial++)
            candidates[trial] = points[efv_draw_index(&random, cumulative, count)];
        c->loops->try_seeds(tiles, padded, dimension, candidates, nearest, distances, sums);
        /* Two rows near only each other tie exactly, and rounding must not choose between them. */
        size_t best = 0;
        for (size_t trial = 1; trial < EFV_TRIALS; trial++)
            best = sums[trial] < sums[best] * (1 - 1e-5) ? trial : best;
        remaining = sums[best];
        memcpy(nearest, distances + best * padded, padded * sizeof *nearest);
        for (size_t d = 0; d < dimension; d++)
            c->centres[c->count * dimension + d] = candidates[best][d];
    }
    c->negligible = 1e-3 * remaining * (double)rows->count / (double)count;
    return EFV_OK;
}

static efv_status iterate(efv_context *context, clustering *c, size_t steps) {
    double gain = INFINITY;
    for (size_t step = 0; step < steps && gain > c->negligible; step++)
        EFV_TRY(efv_kmeans_step(context, c->rows, c->count, c->centres, c->sizes, &gain));
    return EFV_OK;
}

typedef struct partner {
    size_t index;
    double cost; /* the rise in the sum of squares if the two were merged */
} partner;

static partner cheapest_partner(const clustering *c, const float *centres, size_t k) {
    const size_t dimension = c->rows->dimension;
    partner best = {k, INFINITY};
    for (size_t other = 0; other < c->count; other++) {
        if (other == k || c->sizes[other] == 0)
            continue;
        const double cost = c->sizes[k] * c->sizes[other] / (c->sizes[k] + c->sizes[other]) *
                            c->loops->squared_distance(centres + k * dimension,
                                                       centres + other * dimension, dimension);
        if (cost < best.cost)
            best = (partner){other, cost};
    }
    return best;
}

/* A merged cluster is never a cheaper partner than before, so only its partners search again. */
static efv_status merge_down(efv_context *context, clustering *c, size_t target) {
    EFV_SCOPE(context);
    const size_t dimension = c->rows->dimension;
    float *centres;
    partner *partners;
    EFV_SCRATCH(context, centres, c->count * dimension);
    EFV_SCRATCH_ZEROED(context, partners, c->count);
    for (size_t i = 0; i < c->count * dimension; i++)
        centres[i] = (float)c->centres[i];
    size_t alive = 0, kept = 0, gone = 0;
    for (size_t k = 0; k < c->count; k++)
        alive += c->sizes[k] > 0;
    for (; alive > target; alive--) {
        size_t best = SIZE_MAX;
        for (size_t k = 0; k < c->count; k++) {
            if (c->sizes[k] == 0)
                continue;
            if (k == kept || partners[k].index == kept || partners[k].index == gone) {
                EFV_TRY(efv_check_cancelled(context));
                partners[k] = cheapest_partner(c, centres, k);
            }
            best = best == SIZE_MAX || partners[k].cost < partners[best].cost ? k : best;
        }
        kept = best;
        gone = partners[best].index;
        c->sizes[kept] += c->sizes[gone];
        const float share = (float)(c->sizes[gone] / c->sizes[kept]);
        c->sizes[gone] = 0;
        for (size_t d = 0; d < dimension; d++)
            centres[kept * dimension + d] +=
                share * (centres[gone * dimension + d] - centres[kept * dimension + d]);
    }
    double *next = c->centres;
    for (size_t k = 0; k < c->count; k++)
        for (size_t d = 0; d < dimension && c->sizes[k] > 0; d++)
            *next++ = centres[k * dimension + d];
    c->count = alive;
    return EFV_OK;
}

efv_status efv_kmeans(efv_context *context, const efv_rows *rows, size_t components, uint64_t seed,
                      int32_t *labels, double *inertia) {
    EFV_SCOPE(context);
    const size_t dimension = rows->dimension;
    const size_t seeds = components + EFV_MIN(2 * components - 2, 16 + components / 8);
    clustering c = {.loops = EFV_ISA_SELECT(context->isa, efv_kmeans_distances), .rows = rows};
    double *room;
    EFV_SCRATCH(context, c.centres, seeds * dimension);
    EFV_SCRATCH(context, c.sizes, seeds);
    EFV_SCRATCH(context, room, efv_nearest_centre_room(components, dimension));
    EFV_TRY(choose_seeds(context, &c, seeds, seed));
    EFV_TRY(iterate(context, &c, STEPS_BEFORE_MERGING));
    EFV_TRY(merge_down(context, &c, components));
    EFV_TRY(iterate(context, &c, STEPS_AFTER_MERGING));

    EFV_OWNED(efv_pass) pass = NULL;
    EFV_TRY(efv_nearest_centre_pass(context, c.count, dimension, c.centres, room, &pass));
    EFV_TRY(efv_pass_assign(context, pass, EFV_ASSIGN_HARD, rows, NULL, labels, NULL));
    double sum = 0;
    for (size_t i = 0; i < rows->count; i++) {
        const float *x = efv_row(rows, i);
        const double *centre = c.centres + (size_t)labels[i] * dimension;
        for (size_t d = 0; d < dimension; d++)
            sum += (x[d] - centre[d]) * (x[d] - centre[d]);
    }
    *inertia = sum;
    return EFV_OK;
}
