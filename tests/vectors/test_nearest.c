/* Codes and their search, against the same in doubles. */
#include <math.h>

#include "support.h"
#include "vectors/search/nearest.h"

/* Rows in a few tight clusters, where a rounded product misjudges most. Some are zero, some are
 * spikes, and some repeat the row before. */
static float *make_rows(efv_context *context, size_t count, size_t dimension, uint64_t seed) {
    float *rows = test_memory(context, count * dimension, sizeof *rows);
    efv_random random = {.key = seed};
    for (size_t i = 0; i < count; i++) {
        const size_t kind = efv_random_below(&random, 16);
        efv_random centre = {.key = efv_random_below(&random, 4)};
        for (size_t j = 0; kind && j < dimension; j++)
            rows[i * dimension + j] =
                kind == 1 && i ? rows[(i - 1) * dimension + j]
                : kind == 2    ? (float)(j == i % dimension ? 1e20 : 1e17 * random_normal(&random))
                : kind == 3    ? 1e-20f
                               : (float)(random_normal(&centre) + 0.05 * random_normal(&random));
    }
    return rows;
}

static double cosine(const float *a, const float *b, size_t dimension) {
    double ab = 0, aa = 0, bb = 0;
    for (size_t j = 0; j < dimension; j++) {
        ab += (double)a[j] * b[j];
        aa += (double)a[j] * a[j];
        bb += (double)b[j] * b[j];
    }
    return aa > 0 && bb > 0 ? ab / sqrt(aa * bb) : 0;
}

/* Returns the rows as the codes hold them. */
static float *encode(efv_context *context, const float *rows, efv_codes *codes) {
    const size_t dimension = codes->dimension;
    float *held = test_memory(context, codes->count * dimension, sizeof *held);
    assert_ok(context, efv_codes_allocate(context, codes));
    for (size_t i = 0; i < codes->count; i++)
        efv_codes_put(codes, context->isa, i, rows + i * dimension);
    assert_ok(context, efv_codes_complete(context, codes));
    for (size_t i = 0; i < codes->count; i++) {
        const float *row = rows + i * dimension;
        efv_codes_get(codes, context->isa, i, held + i * dimension);
        /* No entry is off by more than half a step, of which the largest has 127 << low_bits. */
        const double most = sqrt((double)dimension) / (254 << codes->low_bits);
        assert_close(cosine(row, held + i * dimension, dimension), cosine(row, row, dimension),
                     most * most);
    }
    return held;
}

static void check_matches(const efv_codes *codes, const float *held, const float *query,
                          size_t excluded, const efv_match *matches, size_t top) {
    const size_t found = EFV_MIN(top, codes->count - (excluded != SIZE_MAX));
    for (size_t i = found; i < top; i++)
        assert_true(matches[i].item == SIZE_MAX && isnan(matches[i].similarity));
    for (size_t i = 1; i < found; i++)
        assert_true(matches[i - 1].similarity > matches[i].similarity ||
                    (matches[i - 1].similarity == matches[i].similarity &&
                     matches[i - 1].item < matches[i].item));
    size_t seen = 0;
    for (size_t row = 0; row < codes->count && found; row++) {
        const double truth = cosine(query, held + row * codes->dimension, codes->dimension);
        size_t i = 0;
        while (i < found && matches[i].item != row)
            i++;
        seen += i < found && row != excluded;
        if (i < found)
            assert_close(matches[i].similarity, truth, 3e-6);
        else if (row != excluded)
            assert_true(truth <= matches[found - 1].similarity + 6e-6);
    }
    assert_int_equal(seen, found);
}

static void search_is_exact(void **state) {
    static const struct {
        size_t count, dimension, queries, top;
    } shapes[] = {{1, 1, 1, 2},       {2, 3, 2, 1},      {63, 5, 7, 70},  {65, 17, 13, 3},
                  {700, 192, 20, 10}, {300, 30, 150, 1}, {70, 4096, 6, 2}};
    efv_context *context = *state;
    for (efv_isa isa = EFV_ISA_BASELINE; isa <= efv_best_isa(); isa++)
        for (size_t s = 0; s < 2 * EFV_COUNT(shapes); s++) {
            EFV_SCOPE(context);
            const size_t count = shapes[s / 2].count, dimension = shapes[s / 2].dimension;
            const size_t asked = shapes[s / 2].queries, top = shapes[s / 2].top;
            context->isa = isa;
            efv_codes codes = efv_codes_shape(count, dimension, s % 2 ? 8 : 2);
            const float *held = encode(context, make_rows(context, count, dimension, s), &codes);
            const float *queries = make_rows(context, asked, dimension, 100 + s);
            efv_match *matches = test_memory(context, asked * top, sizeof *matches);
            assert_ok(context, efv_find_nearest(context, &codes, queries, 0, asked, top, matches));
            for (size_t q = 0; q < asked; q++)
                check_matches(&codes, held, queries + q * dimension, SIZE_MAX, matches + q * top,
                              top);
            const size_t first = count - asked;
            assert_ok(context, efv_find_nearest(context, &codes, NULL, first, asked, top, matches));
            for (size_t q = 0; q < asked; q++)
                check_matches(&codes, held, held + (first + q) * dimension, first + q,
                              matches + q * top, top);
            efv_codes_clear(&codes);
        }
}

/* A few queries share the rows among the threads, and many share the queries. */
static void threads_change_nothing(void **state) {
    enum { COUNT = 6000, DIMENSION = 64, TOP = 5, MANY = 200 };
    efv_context *context = *state;
    efv_codes codes = efv_codes_shape(COUNT, DIMENSION, 2);
    encode(context, make_rows(context, COUNT, DIMENSION, 1), &codes);
    efv_match alone[MANY * TOP], shared[MANY * TOP];
    context->threads = 1;
    assert_ok(context, efv_find_nearest(context, &codes, NULL, 0, MANY, TOP, alone));
    context->threads = 3;
    for (size_t count = 40; count <= MANY; count *= 5) {
        assert_ok(context, efv_find_nearest(context, &codes, NULL, 0, count, TOP, shared));
        for (size_t i = 0; i < count * TOP; i++)
            assert_true(alone[i].item == shared[i].item &&
                        alone[i].similarity == shared[i].similarity);
    }
    efv_codes_clear(&codes);
}

int main(void) {
    const struct CMUnitTest tests[] = {CONTEXT_TEST(search_is_exact),
                                       CONTEXT_TEST(threads_change_nothing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
