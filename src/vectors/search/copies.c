/* 1. Equal rows are one group, however many they are. Only the first of them goes on.
 * 2. vectors/duplicates.h finds groups among those.
 * 3. That would rather join too much, which suits validation but not someone who deletes copies. So
 *    a group stays together only through pairs that stand out from their surroundings:
 *
 *        1 - cosine  <=  CLOSENESS (1 - the cosine of either to its nearest outsider).
 */
#include "vectors/search/copies.h"

#include <string.h>

#include "base/random.h"
#include "vectors/duplicates.h"
#include "vectors/kernels.h"
#include "vectors/search/nearest.h"
#include "vectors/search/whitening.h"

#define CLOSENESS 0.75f

enum {
    MOST_SURROUNDINGS = 1 << 15, /* rows in which to seek outsiders; it keeps time linear */
    AT_ONCE = 1024
};

/* Sorting these gathers each group. */
typedef struct keyed {
    uint64_t key;
    size_t row;
} keyed;

static int by_key(const void *left, const void *right) {
    const keyed *a = left, *b = right;
    return a->key != b->key ? (a->key > b->key) - (a->key < b->key)
                            : (a->row > b->row) - (a->row < b->row);
}

static size_t run_length(const keyed *rows, size_t count) {
    size_t length = 1;
    while (length < count && rows[length].key == rows->key)
        length++;
    return length;
}

typedef struct finder {
    const efv_codes *codes;
    size_t *firsts;
    keyed *rows; /* the distinct ones, and later only those that are in groups */
    size_t count;
    efv_codes surroundings;
} finder;

static void release(finder *f) { efv_codes_clear(&f->surroundings); }

static efv_status join_equal_rows(efv_context *context, finder *f) {
    const efv_codes *codes = f->codes;
    for (size_t row = 0; row < codes->count; row++) {
        EFV_TRY(efv_check_cancelled(context));
        f->rows[row] = (keyed){efv_codes_hash(codes, row), row};
    }
    qsort(f->rows, codes->count, sizeof *f->rows, by_key);
    for (size_t i = 0, first = 0; i < codes->count; i++) {
        first = f->rows[i].key == f->rows[first].key ? first : i;
        f->firsts[f->rows[i].row] = f->rows[first].row;
    }
    for (size_t row = 0; row < codes->count; row++)
        if (f->firsts[row] == row)
            f->rows[f->count++] = (keyed){0, row};
    return EFV_OK;
}

static efv_status draw_surroundings(efv_context *context, finder *f) {
    const size_t count = EFV_MIN(f->count, (size_t)MOST_SURROUNDINGS);
    f->surroundings = efv_codes_shape(count, f->codes->dimension, f->codes->low_bits);
    EFV_TRY(efv_codes_allocate(context, &f->surroundings));
    for (size_t i = 0; i < count; i++)
        efv_codes_copy(&f->surroundings, i, f->codes,
                       f->rows[efv_stratified(0, i, count, f->count)].row);
    return efv_codes_complete(context, &f->surroundings);
}

static efv_status find_groups(efv_context *context, finder *f, size_t memory) {
    EFV_SCOPE(context);
    EFV_OWNED(efv_store) store = NULL;
    uint32_t *groups;
    EFV_SCRATCH(context, groups, f->count);
    EFV_TRY(efv_store_new(context, f->codes->dimension, f->count, memory, &store));
    for (size_t i = 0; i < f->count; i++) {
        float vector[EFV_MAX_REDUCED];
        EFV_TRY(efv_check_cancelled(context));
        efv_codes_get(f->codes, context->isa, f->rows[i].row, vector);
        EFV_TRY(efv_store_put(context, store, i, vector));
    }
    EFV_TRY(efv_find_duplicates(context, store, f->count, NULL, memory, groups));
    for (size_t i = 0; i < f->count; i++)
        f->rows[i].key = groups[i];
    qsort(f->rows, f->count, sizeof *f->rows, by_key);
    size_t kept = 0;
    for (size_t i = 0, length; i < f->count; i += length) {
        length = run_length(f->rows + i, f->count - i);
        if (length > 1)
            memmove(f->rows + kept, f->rows + i, length * sizeof *f->rows);
        kept += length > 1 ? length : 0;
    }
    f->count = kept;
    return EFV_OK;
}

static size_t first_of(const size_t *firsts, size_t row) {
    while (firsts[row] != row)
        row = firsts[row];
    return row;
}

/* `matches` are those of the group's `vectors` among the surroundings. */
static void link_group(const efv_context *context, const finder *f, const keyed *group, size_t size,
                       const float *vectors, const efv_match *matches, size_t top) {
    const size_t dimension = f->codes->dimension;
    const efv_match *outside = matches + EFV_MIN(size, top - 1);
    for (size_t a = 0; a < size; a++)
        for (size_t b = 0; b < a; b++) {
            const float cosine =
                efv_vector_kernels_for(context->isa)
                    ->dot(vectors + a * dimension, vectors + b * dimension, dimension);
            const float usual = top < EFV_FEWEST_GROUPED ? 0
                                                         : EFV_MAX(outside[a * top].similarity,
                                                                   outside[b * top].similarity);
            const size_t x = first_of(f->firsts, group[a].row),
                         y = first_of(f->firsts, group[b].row);
            if (1 - cosine <= CLOSENESS * (1 - usual))
                f->firsts[EFV_MAX(x, y)] = EFV_MIN(x, y);
        }
}

static efv_status link_groups(efv_context *context, const finder *f, const keyed *rows,
                              size_t count, size_t largest) {
    EFV_SCOPE(context);
    const size_t dimension = f->codes->dimension;
    const size_t top = EFV_MIN(largest + 1, f->surroundings.count);
    float *vectors;
    efv_match *matches;
    EFV_SCRATCH(context, vectors, count * dimension);
    EFV_SCRATCH(context, matches, count * top);
    for (size_t i = 0; i < count; i++)
        efv_codes_get(f->codes, context->isa, rows[i].row, vectors + i * dimension);
    EFV_TRY(efv_find_nearest(context, &f->surroundings, vectors, 0, count, top, matches));
    for (size_t i = 0, size; i < count; i += size) {
        size = run_length(rows + i, count - i);
        link_group(context, f, rows + i, size, vectors + i * dimension, matches + i * top, top);
    }
    return EFV_OK;
}

efv_status efv_find_copies(efv_context *context, const efv_codes *codes, size_t memory,
                           size_t *firsts) {
    EFV_SCOPE(context);
    EFV_CLEANUP(release) finder f = {codes, .firsts = firsts};
    EFV_SCRATCH(context, f.rows, codes->count);
    EFV_TRY(join_equal_rows(context, &f));
    EFV_TRY(draw_surroundings(context, &f));
    if (f.count >= EFV_FEWEST_GROUPED) /* any fewer rows are judged as one group */
        EFV_TRY(find_groups(context, &f, memory));
    for (size_t first = 0, end = 0; first < f.count; first = end) {
        size_t largest = 0;
        while (end < EFV_MIN(first + AT_ONCE, f.count)) {
            const size_t size = run_length(f.rows + end, f.count - end);
            largest = EFV_MAX(largest, size);
            end += size;
        }
        EFV_TRY(link_groups(context, &f, f.rows + first, end - first, largest));
    }
    for (size_t row = 0; row < codes->count; row++)
        firsts[row] = first_of(firsts, row);
    return EFV_OK;
}
