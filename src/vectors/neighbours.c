/* A spill tree (Liu, Moore, Gray and Yang). A cell that is too large is halved across its principal
 * axis. The sketches near the cut are candidates in both halves, but queries in only their own. In
 * a cell that is small enough, every query meets every candidate. */
#include "vectors/neighbours.h"

#include <string.h>

#include "base/map.h"
#include "base/random.h"
#include "kernel/product.h"
#include "vectors/axes.h"
#include "vectors/kernels.h"

enum {
    QUERIES = 128,                  /* in one task; a multiple of every vector's lanes */
    CANDIDATES = 8 * EFV_TILE_ROWS, /* in one product */
    SHUFFLING_PRIME = 1000003
};

/* The share of a cell that lies past the cut and is still a candidate. */
#define OVERLAP 0.1

typedef struct member {
    float place; /* along the axis */
    uint32_t index;
    bool query;
} member;

typedef struct search {
    const efv_sketches *sketches;
    const efv_neighbours *neighbours;
    int32_t *squared_norms;
    size_t largest_cell, finished;
    /* The cell that is being searched. */
    const member *candidates;
    uint32_t *queries;
    size_t candidate_count, query_count;
} search;

static size_t list_size(const efv_neighbours *neighbours) {
    return neighbours->each * sizeof(efv_neighbour);
}

/* A neighbour as one number, which orders by distance and then by index. */
static uint64_t key_of(int32_t squared_distance, uint32_t index) {
    return (uint64_t)squared_distance << 32 | index;
}

/* Replaces the largest key of a heap. */
static void replace_top(uint64_t *heap, size_t count, uint64_t key) {
    size_t place = 0;
    for (size_t child; (child = 2 * place + 1) < count; place = child) {
        child += child + 1 < count && heap[child + 1] > heap[child];
        if (heap[child] <= key)
            break;
        heap[place] = heap[child];
    }
    heap[place] = key;
}

static void empty_heap(uint64_t *heap, size_t count, efv_neighbour *list) {
    while (count--) {
        list[count] = (efv_neighbour){(uint32_t)heap[0], (int32_t)(heap[0] >> 32)};
        replace_top(heap, count, heap[count]);
    }
}

/* Lays the queries side by side, a pair of entries at a time. */
static efv_status pack_queries(efv_context *context, const efv_sketches *sketches,
                               const uint32_t *queries, size_t count, int16_t *packed) {
    int16_t sketch[EFV_LONGEST_SKETCH];
    for (size_t q = 0; q < count; q++) {
        EFV_TRY(efv_sketch_read(context, sketches, queries[q], sketch));
        for (size_t j = 0; j < sketches->length; j += 2)
            memcpy(packed + j * QUERIES + 2 * q, sketch + j, 2 * sizeof *sketch);
    }
    return EFV_OK;
}

static size_t queries_in_task(const search *s, size_t task) {
    return EFV_MIN((size_t)QUERIES, s->query_count - task * QUERIES);
}

/* Offers one candidate to every query. `products` are its dot products with them. */
static void offer(const search *s, uint32_t candidate, const int32_t *products,
                  const uint32_t *queries, size_t count, uint64_t *heaps) {
    const size_t each = s->neighbours->each;
    const int32_t square = s->squared_norms[candidate];
    for (size_t q = 0; q < count; q++) {
        const uint64_t key =
            key_of(s->squared_norms[queries[q]] + square - 2 * products[q], candidate);
        if (key < heaps[q * each] && queries[q] != candidate)
            replace_top(heaps + q * each, each, key);
    }
}

static efv_status answer_queries(efv_context *worker, size_t task, void *result, void *argument) {
    const search *s = argument;
    const uint32_t *queries = s->queries + task * QUERIES;
    const size_t count = queries_in_task(s, task), each = s->neighbours->each;
    const size_t length = s->sketches->length;
    int16_t *packed, *rows;
    int32_t *products;
    uint64_t *heaps;
    EFV_SCRATCH_ZEROED(worker, packed, QUERIES * length);
    EFV_SCRATCH(worker, rows, CANDIDATES * length);
    EFV_SCRATCH(worker, products, CANDIDATES * QUERIES);
    EFV_SCRATCH(worker, heaps, count * each);
    memset(heaps, 0xff, count * each * sizeof *heaps);
    EFV_TRY(pack_queries(worker, s->sketches, queries, count, packed));
    for (size_t first = 0; first < s->candidate_count; first += CANDIDATES) {
        const size_t taken = EFV_MIN((size_t)CANDIDATES, s->candidate_count - first);
        uint32_t indices[CANDIDATES];
        /* In their own order, candidates would come ever nearer and each would enter the heaps. */
        for (size_t c = 0; c < taken; c++) {
            indices[c] = s->candidates[(first + c) * SHUFFLING_PRIME % s->candidate_count].index;
            EFV_TRY(efv_sketch_read(worker, s->sketches, indices[c], rows + c * length));
        }
        EFV_ISA_SELECT(worker->isa, efv_products)
            ->pairs(&(efv_operands){taken, length / 2, QUERIES, rows, length / 2, 1, packed,
                                    QUERIES, products, .c_stride = QUERIES});
        for (size_t c = 0; c < taken; c++)
            offer(s, indices[c], products + c * QUERIES, queries, count, heaps);
    }
    for (size_t q = 0; q < count; q++)
        empty_heap(heaps + q * each, each, (efv_neighbour *)result + q * each);
    return EFV_OK;
}

static efv_status keep_lists(efv_context *context, size_t task, const void *lists, void *argument) {
    search *s = argument;
    const size_t size = list_size(s->neighbours);
    for (size_t q = 0; q < queries_in_task(s, task); q++, s->finished++)
        EFV_TRY(efv_spill_write(context, &s->neighbours->lists,
                                s->queries[task * QUERIES + q] * size, size,
                                (const char *)lists + q * size));
    efv_progress(context, "finding near-duplicates", s->finished, s->sketches->count);
    return EFV_OK;
}

static efv_status search_cell(efv_context *context, search *s, const member *cell, size_t count) {
    s->candidates = cell;
    s->candidate_count = count;
    s->query_count = 0;
    for (size_t i = 0; i < count; i++)
        if (cell[i].query)
            s->queries[s->query_count++] = cell[i].index;
    return efv_map_run(context, &(efv_map){.count = efv_divide_up(s->query_count, QUERIES),
                                           .worker_bytes = 1 << 20,
                                           .result_size = QUERIES * list_size(s->neighbours),
                                           .produce = answer_queries,
                                           .consume = keep_lists,
                                           .job = s});
}

/* From differences of random members, which need no centring. */
static efv_status find_axis(efv_context *context, const efv_sketches *sketches, const member *cell,
                            size_t count, float *axis) {
    EFV_SCOPE(context);
    const size_t length = sketches->length;
    efv_random random = {.key = count};
    float *sample;
    EFV_SCRATCH(context, sample, EFV_AXIS_SAMPLE * length);
    for (float *row = sample; row < sample + EFV_AXIS_SAMPLE * length; row += length) {
        EFV_TRY(efv_sketch_read_floats(context, sketches,
                                       cell[efv_random_below(&random, count)].index, row));
        EFV_TRY(efv_sketch_read_floats(context, sketches,
                                       cell[efv_random_below(&random, count)].index, axis));
        efv_add_multiple(row, -1, axis, length);
    }
    efv_take_axis(context->isa, sample, EFV_AXIS_SAMPLE, length, axis);
    return EFV_OK;
}

static int by_place(const void *left, const void *right) {
    const member *a = left, *b = right;
    if (a->place != b->place)
        return a->place < b->place ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

static efv_status sort_along_axis(efv_context *context, const efv_sketches *sketches, member *cell,
                                  size_t count) {
    float axis[EFV_LONGEST_SKETCH], row[EFV_LONGEST_SKETCH];
    EFV_TRY(find_axis(context, sketches, cell, count, axis));
    for (member *m = cell; m < cell + count; m++) {
        EFV_TRY(efv_check_cancelled(context));
        EFV_TRY(efv_sketch_read_floats(context, sketches, m->index, row));
        m->place = efv_vector_kernels_for(context->isa)->dot(row, axis, sketches->length);
    }
    qsort(cell, count, sizeof *cell, by_place);
    return EFV_OK;
}

static efv_status search_tree(efv_context *context, search *s, member *cell, size_t count) {
    if (count <= s->largest_cell)
        return search_cell(context, s, cell, count);
    EFV_SCOPE(context);
    EFV_TRY(sort_along_axis(context, s->sketches, cell, count));
    const size_t size = (size_t)((0.5 + OVERLAP) * (double)count);
    member *half;
    EFV_SCRATCH(context, half, size);
    for (int upper = 0; upper < 2; upper++) {
        for (size_t i = 0, from = upper ? count - size : 0; i < size; i++, from++) {
            half[i] = cell[from];
            half[i].query &= (from >= count / 2) == upper;
        }
        EFV_TRY(search_tree(context, s, half, size));
    }
    return EFV_OK;
}

efv_status efv_find_neighbours(efv_context *context, const efv_sketches *sketches,
                               size_t comparisons, size_t memory, efv_neighbours *neighbours) {
    EFV_SCOPE(context);
    const size_t count = sketches->count;
    *neighbours = (efv_neighbours){count, .each = EFV_MIN(count - 1, (size_t)EFV_NEIGHBOURS)};
    const size_t size = list_size(neighbours);
    EFV_TRY(efv_spill_open(context, "the temporary file of neighbours", count * size,
                           EFV_MIN(count, memory / size) * size, &neighbours->lists));
    search s = {sketches, neighbours, .largest_cell = comparisons};
    member *all;
    EFV_SCRATCH(context, all, count);
    EFV_SCRATCH(context, s.queries, EFV_MIN(count, comparisons));
    EFV_SCRATCH(context, s.squared_norms, count);
    for (uint32_t i = 0; i < count; i++) {
        int16_t sketch[EFV_LONGEST_SKETCH];
        int32_t square = 0;
        EFV_TRY(efv_sketch_read(context, sketches, i, sketch));
        for (size_t j = 0; j < sketches->length; j++)
            square += sketch[j] * sketch[j];
        s.squared_norms[i] = square;
        all[i] = (member){.index = i, .query = true};
    }
    return search_tree(context, &s, all, count);
}

void efv_neighbours_close(efv_neighbours *neighbours) { efv_spill_close(&neighbours->lists); }

efv_status efv_neighbours_read(efv_context *context, const efv_neighbours *neighbours, size_t index,
                               efv_neighbour buffer[EFV_NEIGHBOURS], const efv_neighbour **list) {
    const size_t size = list_size(neighbours);
    const void *bytes;
    EFV_TRY(efv_spill_read(context, &neighbours->lists, index * size, size, buffer, &bytes));
    *list = bytes;
    return EFV_OK;
}
