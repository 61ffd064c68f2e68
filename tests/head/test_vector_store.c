#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "head/fixture.h"
#include "vectors/gram.h"

static efv_store *fill_store(efv_context *context, const dataset *data, size_t end, size_t memory,
                             const char *path) {
    efv_store *store = NULL;
    assert_ok(context,
              efv_store_new(context, data->dimension, data->labels.count, memory, path, &store));
    for (size_t row = efv_store_resumed(store); row < end; row++)
        assert_ok(context,
                  efv_store_put(context, store, row, data->vectors + row * data->dimension));
    return store;
}

static double exact_product(const dataset *data, size_t a, size_t b) {
    double sum = 0;
    for (size_t j = 0; j < data->dimension; j++)
        sum +=
            (double)data->vectors[a * data->dimension + j] * data->vectors[b * data->dimension + j];
    return sum;
}

/* Errors are measured against the product of the two norms. */
static void check_gram(efv_context *context, const dataset *data, const efv_store *store,
                       size_t memory) {
    EFV_SCOPE(context);
    efv_subset all;
    efv_gram gram;
    assert_ok(context, efv_subset_all(context, store, &data->labels, &all));
    assert_ok(context, efv_gram_compute(context, &all, memory, &gram));
    double *norms = test_memory(context, all.count, sizeof *norms);
    for (size_t a = 0; a < all.count; a++) {
        norms[a] = sqrt(exact_product(data, a, a));
        for (size_t b = 0; b <= a; b++) {
            const float value = gram.values[a * gram.stride + b];
            const double error = value * all.unit * all.unit - exact_product(data, a, b);
            if (!(fabs(error) <= 1e-4 * norms[a] * norms[b]) ||
                value != gram.values[b * gram.stride + a])
                fail_msg("entry %zu, %zu is off by %g", a, b, error);
        }
    }
}

static void check_every_isa(efv_context *context, const dataset *data) {
    for (efv_isa isa = 0; isa <= efv_best_isa(); isa++) {
        context->isa = isa;
        EFV_OWNED(efv_store) store = fill_store(context, data, data->labels.count, AMPLE, NULL);
        check_gram(context, data, store, isa % 2 ? AMPLE : efv_gram_memory(data->labels.count));
    }
}

static void the_gram_matrix_agrees_with_doubles(void **state) {
    const size_t shapes[][2] = {{1, 1},     {13, 31},   {33, 512}, {47, 513},
                                {129, 545}, {25, 2601}, {1163, 3}};
    for (size_t i = 0; i < EFV_COUNT(shapes); i++) {
        const dataset data = make_dataset(*state, shapes[i][0], shapes[i][1], 3, 1, 0.3);
        check_every_isa(*state, &data);
    }
}

/* Constant blocks round every entry the same way, and a spike reaches the limit of int16. */
static void extreme_vectors_do_not_overflow(void **state) {
    const dataset data = make_dataset(*state, 9, 1100, 3, 1, 0);
    for (size_t j = 0; j < data.dimension; j++) {
        float *column = data.vectors + j;
        column[0] = 1;
        column[1 * data.dimension] = -1;
        column[2 * data.dimension] = j == 5 ? -3 : 0;
        column[3 * data.dimension] = j == 4 || j == 5 ? -3 : 0;
        column[4 * data.dimension] = 0;
        column[5 * data.dimension] *= 1e12f;
        column[6 * data.dimension] *= 1e-12f;
        column[7 * data.dimension] *= j < 512 ? 1e-6f : 1e6f;
    }
    check_every_isa(*state, &data);
}

static void nan_and_infinity_are_refused(void **state) {
    efv_context *context = *state;
    const dataset data = make_dataset(context, 3, 600, 3, 1, 0);
    EFV_OWNED(efv_store) store = fill_store(context, &data, 0, AMPLE, NULL);
    const float faults[] = {NAN, INFINITY, -INFINITY};
    for (efv_isa isa = 0; isa <= efv_best_isa(); isa++)
        for (size_t row = 0; row < EFV_COUNT(faults); row++) {
            context->isa = isa;
            float *vector = data.vectors + row * data.dimension;
            vector[row * 299] = faults[row];
            assert_fails(context, efv_store_put(context, store, 2, vector), EFV_ERROR_INPUT,
                         "vector 2");
        }
}

static size_t count_resumed(efv_context *context, const dataset *data, size_t memory,
                            const char *path) {
    EFV_OWNED(efv_store) store = fill_store(context, data, data->labels.count, memory, path);
    check_gram(context, data, store, AMPLE);
    return efv_store_resumed(store);
}

static void saved_vectors_are_resumed(void **state) {
    efv_context *context = *state;
    const dataset data = make_dataset(context, 30, 700, 3, 1, 0);
    const dataset other = make_dataset(context, 30, 701, 3, 1, 0);
    const size_t size = efv_record_layout_for(data.dimension).size;
    const size_t memories[] = {0, 7 * size, 25 * size, AMPLE};
    char folder[] = "store.XXXXXX", path[sizeof folder + 16];
    assert_non_null(mkdtemp(folder));
    snprintf(path, sizeof path, "%s/vectors", folder);
    for (size_t m = 0; m < EFV_COUNT(memories); m++) {
        EFV_OWNED(efv_store) store = fill_store(context, &data, 30, memories[m], path);
        assert_int_equal(access(path, F_OK), -1);
        assert_ok(context, efv_store_save(context, store, 11));
        assert_ok(context, efv_store_save(context, store, 20));
        check_gram(context, &data, store, AMPLE);
        for (size_t later = 0; later < EFV_COUNT(memories); later++)
            assert_int_equal(count_resumed(context, &data, memories[later], path), 20);
        assert_int_equal(count_resumed(context, &other, AMPLE, path), 0);
        assert_int_equal(truncate(path, (off_t)(9 * size + size / 2)), 0);
        assert_int_equal(count_resumed(context, &data, memories[m], path), 9);
        assert_int_equal(truncate(path, 5), 0);
        assert_int_equal(count_resumed(context, &data, memories[m], path), 0);
        assert_int_equal(unlink(path), 0);
    }
    assert_int_equal(rmdir(folder), 0);
    EFV_OWNED(efv_store) store = fill_store(context, &data, 1, AMPLE, path);
    assert_fails(context, efv_store_save(context, store, 1), EFV_ERROR_SYSTEM, path);
}

int main(void) {
    const struct CMUnitTest tests[] = {CONTEXT_TEST(the_gram_matrix_agrees_with_doubles),
                                       CONTEXT_TEST(extreme_vectors_do_not_overflow),
                                       CONTEXT_TEST(nan_and_infinity_are_refused),
                                       CONTEXT_TEST(saved_vectors_are_resumed)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
