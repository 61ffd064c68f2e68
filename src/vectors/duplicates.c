/* Let d_j be the distance from a vector to its j-th neighbour. Where vectors lie at random in m
 * dimensions, the spacings
 *
 *     e_j = j log(d_{j+1} / d_j)
 *
 * are independent and exponential with mean 1 / m, whatever their density. So:
 *
 * 1. The spacings just beyond neighbour j give the 1 / m against which e_j is judged, as in Hill's
 *    estimator. Far ones would not do: images that merely resemble each other differ in fewer
 *    ways, and so have a lower m, than those further apart.
 * 2. A gap after neighbour j has the p-value j (j + 1) exp(-m e_j). The first factor pays for
 *    trying every j. A vector's best gap is clear if it passes the test of Benjamini and Hochberg.
 * 3. Two vectors that lie inside each other's clear gaps are a sure pair.
 * 4. A pair's closeness is its distance over the two vectors' distances to their last neighbours.
 *    The sure pairs show how close duplicates are in this set, and all that are as close are
 *    linked. That catches the odd dark or blurred picture, which has no clear gap of its own.
 * 5. Links join groups, closest first, unless a group would grow too large.
 * 6. If copies are common, they show which differences do not count. The sketches are shrunk along
 *    those, and a second search adds its links. */
#include "vectors/duplicates.h"

#include <math.h>

#include "base/number.h"
#include "base/random.h"
#include "vectors/axes.h"
#include "vectors/neighbours.h"

#define FALSE_DISCOVERY_RATE 0.05
/* A gap with a lower p-value wins over any before it. Otherwise a file that is there twice would
 * hide the other pictures of its specimen. */
#define CERTAIN 0.01
#define COMMON_COPIES 0.125 /* of the vectors */

enum {
    /* Rounding blurs a squared distance by far less than this for each entry of a sketch. Adding it
     * keeps that from making gaps. */
    BLUR = 16,
    /* A duplicate that is missed inflates a figure, while a false one costs a little training data.
     * So the limit of closeness would rather take in this many other pairs than lose a sure one. */
    SURE_PAIR_WEIGHT = 2,
    SPAN = 8, /* a gap is judged among this many times the vectors inside it */
    FEWEST_COMMON_COPIES = 64,
    FEWEST_COMPARISONS = 4096,
    MOST_COMPARISONS = 24576,
    LEVELS = 4096,
    LEVELS_PER_UNIT = 512 /* of the logarithm of closeness */
};

typedef struct surroundings {
    size_t near, far; /* a group lies among its `near` first neighbours; `far` are looked at */
    double log_reach; /* of the distance to the last of them */
    double log_p;
    int32_t inside; /* the squared distance at which its clear gap starts, or -1 */
} surroundings;

typedef struct pair {
    uint32_t level, a, b;
} pair;

typedef struct finder {
    size_t count;
    double blur, least_spacing;
    double harmonics[EFV_NEIGHBOURS];          /* 1 + 1/2 + ... + 1/j */
    double mean_spacings[EFV_MOST_DUPLICATES]; /* beyond each j, over all vectors */
    efv_neighbours neighbours;
    surroundings *around;
    pair *links;
    size_t link_count, link_capacity;
} finder;

static void release(finder *f) {
    efv_neighbours_close(&f->neighbours);
    free(f->links);
}

static double log_distance(const finder *f, efv_neighbour neighbour) {
    return 0.5 * logf((float)(neighbour.squared_distance + f->blur));
}

/* The spacing e_j. Neighbour j is list[j - 1]. */
static double spacing_at(const finder *f, const efv_neighbour *list, size_t j) {
    const double ratio =
        (list[j].squared_distance + f->blur) / (list[j - 1].squared_distance + f->blur);
    return (double)j * 0.5 * logf((float)ratio);
}

/* The mean of the spacings that follow e_j, each weighted by 1 / its index. */
static double spacing_beyond(const finder *f, const surroundings *s, const efv_neighbour *list,
                             size_t j) {
    const size_t last = EFV_MIN(s->far, SPAN * (j + 1)) - 1;
    return (log_distance(f, list[last]) - log_distance(f, list[j])) /
           (f->harmonics[last] - f->harmonics[j]);
}

static efv_status measure_spacings(efv_context *context, finder *f, const uint32_t *kind_sizes) {
    double measured[EFV_MOST_DUPLICATES] = {0};
    for (size_t j = 1; j < EFV_NEIGHBOURS; j++)
        f->harmonics[j] = f->harmonics[j - 1] + 1 / (double)j;
    for (size_t i = 0; i < f->count; i++) {
        efv_neighbour buffer[EFV_NEIGHBOURS];
        const efv_neighbour *list;
        const size_t kind = EFV_MIN(kind_sizes ? kind_sizes[i] : f->count, f->count);
        surroundings *s = &f->around[i];
        *s = (surroundings){.inside = -1};
        if (kind < EFV_FEWEST_GROUPED)
            continue;
        EFV_TRY(efv_neighbours_read(context, &f->neighbours, i, buffer, &list));
        s->near = EFV_MIN(kind / 2, (size_t)EFV_MOST_DUPLICATES) - 1;
        s->far = EFV_MIN(kind - 1, f->neighbours.each);
        s->log_reach = log_distance(f, list[s->far - 1]);
        for (size_t j = 1; j <= s->near; j++)
            f->mean_spacings[j] +=
                (spacing_beyond(f, s, list, j) - f->mean_spacings[j]) / ++measured[j];
    }
    return EFV_OK;
}

/* Beyond a certain gap, neighbours are taken to come in clumps of its size, each worth one. */
static void find_best_gap(const finder *f, const efv_neighbour *list, surroundings *s) {
    double clump = 1;
    for (size_t j = 1; j <= s->near; j++) {
        /* A vector's own estimate is noisy, so it counts only where it is above the mean. */
        const double usual =
            fmax(spacing_beyond(f, s, list, j), fmax(f->mean_spacings[j], f->least_spacing));
        const double tries = fmax((double)(j + 1) / clump - 1, 1);
        const double log_p = log(tries * (tries + 1)) - spacing_at(f, list, j) / (usual * clump);
        if (log_p < fmax(s->log_p, log(CERTAIN))) {
            s->log_p = fmin(s->log_p, log_p);
            s->inside = list[j - 1].squared_distance;
        }
        clump = log_p < log(CERTAIN) ? (double)(j + 1) : clump;
    }
}

static efv_status find_best_gaps(efv_context *context, finder *f) {
    for (size_t i = 0; i < f->count; i++) {
        efv_neighbour buffer[EFV_NEIGHBOURS];
        const efv_neighbour *list;
        EFV_TRY(efv_check_cancelled(context));
        EFV_TRY(efv_neighbours_read(context, &f->neighbours, i, buffer, &list));
        find_best_gap(f, list, &f->around[i]);
    }
    return EFV_OK;
}

static efv_status keep_clear_gaps(efv_context *context, finder *f) {
    EFV_SCOPE(context);
    double *sorted, largest = -INFINITY;
    EFV_SCRATCH(context, sorted, f->count);
    for (size_t i = 0; i < f->count; i++)
        sorted[i] = f->around[i].log_p;
    qsort(sorted, f->count, sizeof *sorted, efv_compare_doubles);
    for (size_t i = 0; i < f->count; i++)
        if (exp(sorted[i]) <= FALSE_DISCOVERY_RATE * (double)(i + 1) / (double)f->count)
            largest = sorted[i];
    for (size_t i = 0; i < f->count; i++)
        if (f->around[i].log_p > largest)
            f->around[i].inside = -1;
    return EFV_OK;
}

/* Lists the pairs of one vector that could be links, and marks those that are sure. */
static efv_status list_pairs(efv_context *context, const finder *f, uint32_t a, pair *pairs,
                             bool *sure, size_t *count) {
    efv_neighbour buffer[EFV_NEIGHBOURS];
    const efv_neighbour *list;
    EFV_TRY(efv_check_cancelled(context));
    EFV_TRY(efv_neighbours_read(context, &f->neighbours, a, buffer, &list));
    const surroundings *own = &f->around[a];
    *count = 0;
    for (const efv_neighbour *n = list; n < list + own->near; n++) {
        const surroundings *other = &f->around[n->index];
        const double closeness = log_distance(f, *n) - (own->log_reach + other->log_reach) / 2;
        const double level = LEVELS - 1 + LEVELS_PER_UNIT * closeness;
        if (other->near == 0)
            continue;
        sure[*count] = n->squared_distance <= EFV_MIN(own->inside, other->inside);
        pairs[(*count)++] = (pair){(uint32_t)EFV_MIN(EFV_MAX(level, 0), LEVELS - 1), a, n->index};
    }
    return EFV_OK;
}

/* Pairs whose level is below `limit` are close enough. */
static efv_status choose_limit(efv_context *context, const finder *f, size_t *limit) {
    EFV_SCOPE(context);
    int64_t *gains, gain = 0, best = 0;
    EFV_SCRATCH_ZEROED(context, gains, LEVELS);
    for (uint32_t a = 0; a < f->count; a++) {
        pair pairs[EFV_MOST_DUPLICATES];
        bool sure[EFV_MOST_DUPLICATES];
        size_t count;
        EFV_TRY(list_pairs(context, f, a, pairs, sure, &count));
        for (size_t i = 0; i < count; i++)
            gains[pairs[i].level] += sure[i] ? SURE_PAIR_WEIGHT : -1;
    }
    for (size_t level = 0; level < LEVELS; level++) {
        gain += gains[level];
        *limit = gain > best ? level + 1 : *limit;
        best = EFV_MAX(best, gain);
    }
    return EFV_OK;
}

static efv_status list_links(efv_context *context, finder *f) {
    size_t limit = 0;
    EFV_TRY(choose_limit(context, f, &limit));
    for (uint32_t a = 0; limit && a < f->count; a++) {
        pair pairs[EFV_MOST_DUPLICATES];
        bool sure[EFV_MOST_DUPLICATES];
        size_t count;
        EFV_TRY(list_pairs(context, f, a, pairs, sure, &count));
        EFV_RESERVE(context, f->links, f->link_capacity, f->link_count + EFV_MOST_DUPLICATES);
        for (size_t i = 0; i < count; i++)
            if (pairs[i].level < limit)
                f->links[f->link_count++] = pairs[i];
    }
    return EFV_OK;
}

static int by_level(const void *left, const void *right) {
    const pair *x = left, *y = right;
    if (x->level != y->level)
        return x->level < y->level ? -1 : 1;
    return x->a != y->a ? (x->a > y->a) - (x->a < y->a) : (x->b > y->b) - (x->b < y->b);
}

static uint32_t first_of(const uint32_t *firsts, uint32_t vector) {
    while (firsts[vector] != vector)
        vector = firsts[vector];
    return vector;
}

/* Starts from the groups that `firsts` has. A group may be no larger than any of its vectors
 * allows. */
static efv_status join_groups(efv_context *context, finder *f, uint32_t *firsts) {
    struct group {
        size_t size, limit;
    } * groups;
    EFV_SCRATCH(context, groups, f->count);
    for (size_t i = 0; i < f->count; i++) {
        groups[i] = (struct group){0, SIZE_MAX};
        struct group *own = &groups[firsts[i]];
        *own = (struct group){own->size + 1, EFV_MIN(own->limit, f->around[i].near + 1)};
    }
    qsort(f->links, f->link_count, sizeof *f->links, by_level);
    for (const pair *l = f->links; l < f->links + f->link_count; l++) {
        const uint32_t a = first_of(firsts, l->a), b = first_of(firsts, l->b);
        const struct group joined = {groups[a].size + groups[b].size,
                                     EFV_MIN(groups[a].limit, groups[b].limit)};
        if (a != b && joined.size <= joined.limit) {
            firsts[EFV_MAX(a, b)] = EFV_MIN(a, b);
            groups[EFV_MIN(a, b)] = joined;
        }
    }
    for (uint32_t i = 0; i < f->count; i++)
        firsts[i] = first_of(firsts, i);
    return EFV_OK;
}

static efv_status search(efv_context *context, const efv_sketches *sketches,
                         const uint32_t *kind_sizes, size_t memory, uint32_t *firsts) {
    EFV_SCOPE(context);
    EFV_CLEANUP(release)
    finder f = {sketches->count, (double)(BLUR * sketches->length),
                .least_spacing = 1 / (double)EFV_MIN(sketches->dimension, sketches->length)};
    /* Longer vectors cost more to make and to learn from, so they can afford a wider search. */
    const size_t comparisons =
        EFV_MIN(EFV_MAX(sketches->dimension, FEWEST_COMPARISONS), MOST_COMPARISONS);
    EFV_TRY(efv_find_neighbours(context, sketches, comparisons, memory, &f.neighbours));
    EFV_SCRATCH(context, f.around, f.count);
    EFV_TRY(measure_spacings(context, &f, kind_sizes));
    EFV_TRY(find_best_gaps(context, &f));
    EFV_TRY(keep_clear_gaps(context, &f));
    EFV_TRY(list_links(context, &f));
    return f.link_count ? join_groups(context, &f, firsts) : EFV_OK;
}

/* Pairs some of the copies with the firsts of their groups. Draws none unless copies are common. */
static size_t draw_copies(const uint32_t *firsts, size_t count,
                          efv_sketch_pair pairs[EFV_AXIS_SAMPLE]) {
    size_t copies = 0, drawn = 0;
    for (size_t i = 0; i < count; i++)
        copies += firsts[i] != i;
    if (copies < FEWEST_COMMON_COPIES || (double)copies < COMMON_COPIES * (double)count)
        return 0;
    const size_t wanted = EFV_MIN(copies, (size_t)EFV_AXIS_SAMPLE);
    for (size_t i = 0, passed = 0; drawn < wanted; i++)
        if (firsts[i] != i && passed++ == efv_stratified(0, drawn, wanted, copies))
            pairs[drawn++] = (efv_sketch_pair){i, firsts[i]};
    return drawn;
}

efv_status efv_find_duplicates(efv_context *context, const efv_store *store, size_t count,
                               const uint32_t *kind_sizes, size_t memory, uint32_t *firsts) {
    for (uint32_t i = 0; i < count; i++)
        firsts[i] = i;
    if (count < EFV_FEWEST_GROUPED)
        return EFV_OK;
    EFV_CLEANUP(efv_sketches_close) efv_sketches sketches = {0};
    EFV_TRY(efv_sketch_vectors(context, store, count, memory / 2, &sketches));
    EFV_TRY(search(context, &sketches, kind_sizes, memory / 4, firsts));
    efv_sketch_pair pairs[EFV_AXIS_SAMPLE];
    const size_t drawn = draw_copies(firsts, count, pairs);
    if (!drawn)
        return EFV_OK;
    EFV_TRY(efv_sketches_discount(context, &sketches, pairs, drawn));
    return search(context, &sketches, kind_sizes, memory / 4, firsts);
}
