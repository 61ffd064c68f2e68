/* A task takes a group of queries through a slice of the rows. Many queries are shared among the
 * threads, and for a few it is the rows that are. */
#include "vectors/search/nearest.h"

#include <math.h>
#include <string.h>

#include "base/parallel.h"
#include "vectors/search/scan.h"

enum {
    GROUP_STEP = 12,           /* a multiple of every tile's queries */
    GROUP_ENTRIES = 96 << 10,  /* so that a group's rounded queries stay in cache */
    SLICE_PRODUCTS = 4 << 20,  /* fewer are not worth a thread */
    SLICED_MATCHES = 64 << 10, /* each slice needs room of its own for them */
    PANELS_AT_ONCE = 64        /* between looks at cancellation */
};

typedef struct search {
    const efv_codes *codes;
    const float *vectors;
    size_t first, count, top;
    size_t group, slices;
    efv_match *found; /* count x slices x top */
} search;

static void prepare(const efv_context *worker, const search *s, size_t index, float *exact,
                    int8_t *rounded, efv_query *query) {
    const size_t dimension = s->codes->dimension;
    if (s->vectors)
        memcpy(exact, s->vectors + index * dimension, dimension * sizeof *exact);
    else
        efv_codes_get(s->codes, worker->isa, s->first + index, exact);
    double square = 0, peak = 0, error = 0;
    for (size_t j = 0; j < dimension; j++) {
        square += (double)exact[j] * exact[j];
        peak = EFV_MAX(peak, fabsf(exact[j]));
    }
    const double scale = square > 0 ? 1 / sqrt(square) : 0;
    const double step =
        square > 0 ? peak * scale / efv_scan_kernels_for(worker->isa)->largest_rounded : 1;
    *query = (efv_query){exact, rounded, (float)step, .top = s->top,
                         .excluded = s->vectors ? SIZE_MAX : s->first + index};
    for (size_t j = 0; j < dimension; j++) {
        exact[j] = (float)(exact[j] * scale);
        rounded[j] = (int8_t)lrint(exact[j] / step);
        error += (exact[j] - rounded[j] * step) * (exact[j] - rounded[j] * step);
        query->offset -= 128 * rounded[j];
    }
    query->error = (float)sqrt(error);
}

static int best_first(const void *left, const void *right) {
    const efv_match *a = left, *b = right;
    if (a->similarity != b->similarity)
        return a->similarity > b->similarity ? -1 : 1;
    return (a->item > b->item) - (a->item < b->item);
}

static efv_status search_slice(efv_context *worker, size_t task, void *argument) {
    const search *s = argument;
    const size_t slice = task % s->slices, first = task / s->slices * s->group;
    const size_t count = EFV_MIN(s->group, s->count - first), depth = s->codes->depth;
    efv_query *queries;
    float *exact;
    int8_t *rounded;
    EFV_SCRATCH(worker, queries, count);
    EFV_SCRATCH_ZEROED(worker, exact, count * depth);
    EFV_SCRATCH_ZEROED(worker, rounded, count * depth);
    for (size_t q = 0; q < count; q++) {
        prepare(worker, s, first + q, exact + q * depth, rounded + q * depth, &queries[q]);
        queries[q].best = s->found + ((first + q) * s->slices + slice) * s->top;
        for (size_t i = 0; i < s->top; i++)
            queries[q].best[i] = (efv_match){SIZE_MAX, -INFINITY};
    }
    const size_t panels = efv_codes_panels(s->codes), end = (slice + 1) * panels / s->slices;
    for (size_t panel = slice * panels / s->slices; panel < end; panel += PANELS_AT_ONCE) {
        EFV_TRY(efv_check_cancelled(worker));
        efv_scan_kernels_for(worker->isa)
            ->scan(s->codes, panel, EFV_MIN(panel + PANELS_AT_ONCE, end), queries, count);
    }
    for (size_t q = 0; s->slices == 1 && q < count; q++) {
        EFV_TRY(efv_check_cancelled(worker));
        qsort(queries[q].best, s->top, sizeof(efv_match), best_first);
    }
    return EFV_OK;
}

efv_status efv_find_nearest(efv_context *context, const efv_codes *codes, const float *vectors,
                            size_t first, size_t count, size_t top, efv_match *matches) {
    if (!count || !top)
        return EFV_OK;
    EFV_SCOPE(context);
    const size_t threads = context->threads;
    search s = {codes, vectors, first, count, top, .slices = 1, .found = matches};
    if (count < 4 * GROUP_STEP * threads && count * top <= SLICED_MATCHES)
        s.slices =
            EFV_MAX(1, EFV_MIN(threads, count * codes->count * codes->depth / SLICE_PRODUCTS));
    const size_t sharers = threads / s.slices;
    const size_t groups = efv_round_up(efv_divide_up(count * codes->depth, GROUP_ENTRIES), sharers);
    s.group = efv_round_up(efv_divide_up(count, groups), GROUP_STEP);
    if (s.slices > 1)
        EFV_SCRATCH(context, s.found, count * s.slices * top);
    EFV_TRY(efv_parallel_for(context, efv_divide_up(count, s.group) * s.slices, search_slice, &s));
    for (size_t q = 0; s.slices > 1 && q < count; q++) {
        efv_match *all = s.found + q * s.slices * top;
        qsort(all, s.slices * top, sizeof *all, best_first);
        memcpy(matches + q * top, all, top * sizeof *all);
    }
    for (size_t i = 0; i < count * top; i++)
        if (matches[i].item == SIZE_MAX)
            matches[i].similarity = NAN;
    return EFV_OK;
}
