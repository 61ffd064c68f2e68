#include <math.h>

#include "base/team.h"
#include "fake_team.h"
#include "vectors/gram.h"

enum { AMPLE = 1 << 30 };

typedef struct dataset {
    size_t count, dimension;
    float *vectors;
} dataset;

static dataset make_dataset(efv_context *context, size_t count, size_t dimension) {
    const dataset data = {count, dimension, test_memory(context, count * dimension, sizeof(float))};
    efv_random random = {.key = count};
    for (size_t i = 0; i < count * dimension; i++)
        data.vectors[i] = (float)(0.3 + random_normal(&random));
    return data;
}

/* Of the listed vectors, or else all. `memory` is for the store, and again for the matrix. */
static efv_status compute(efv_context *context, const dataset *data, const size_t *listed,
                          size_t count, size_t memory, efv_gram *gram, double *unit) {
    const size_t share = efv_team_share(context, data->count);
    EFV_OWNED(efv_store) store = NULL;
    EFV_TRY(efv_store_new(context, data->dimension, share, memory, &store));
    for (size_t row = 0; row < share; row++)
        EFV_TRY(efv_store_put(context, store, row,
                              data->vectors + efv_team_item(context, row) * data->dimension));
    efv_subset all, some;
    EFV_TRY(efv_subset_all(context, store, data->count, &all));
    if (listed)
        EFV_TRY(efv_subset_select(context, &all, listed, count, &some));
    *unit = all.unit;
    return efv_gram_compute(context, listed ? &some : &all, memory, gram);
}

static double exact_product(const dataset *data, size_t a, size_t b) {
    double sum = 0;
    for (size_t j = 0; j < data->dimension; j++)
        sum +=
            (double)data->vectors[a * data->dimension + j] * data->vectors[b * data->dimension + j];
    return sum;
}

/* Errors are measured against the product of the two norms. */
static void check_gram(efv_context *context, const dataset *data, size_t memory) {
    EFV_SCOPE(context);
    efv_gram gram;
    double unit;
    assert_ok(context, compute(context, data, NULL, 0, memory, &gram, &unit));
    double *norms = test_memory(context, data->count, sizeof *norms);
    for (size_t a = 0; a < data->count; a++) {
        norms[a] = sqrt(exact_product(data, a, a));
        for (size_t b = 0; b <= a; b++) {
            const float value = gram.values[a * gram.stride + b];
            const double error = value * unit * unit - exact_product(data, a, b);
            if (!(fabs(error) <= 1e-4 * norms[a] * norms[b]) ||
                value != gram.values[b * gram.stride + a])
                fail_msg("entry %zu, %zu is off by %g", a, b, error);
        }
    }
}

/* The smaller memory leaves some of the vectors on disk. */
static void check_every_isa(efv_context *context, const dataset *data) {
    for (efv_isa isa = 0; isa <= efv_best_isa(); isa++) {
        context->isa = isa;
        check_gram(context, data, isa % 2 ? AMPLE : 10000);
    }
}

static void the_gram_matrix_agrees_with_doubles(void **state) {
    const size_t shapes[][2] = {{1, 1},     {13, 31},   {33, 512}, {47, 513},
                                {129, 545}, {25, 2601}, {1163, 3}};
    for (size_t i = 0; i < EFV_COUNT(shapes); i++) {
        const dataset data = make_dataset(*state, shapes[i][0], shapes[i][1]);
        check_every_isa(*state, &data);
    }
}

/* Constant blocks round every entry the same way, and a spike reaches the limit of int16. */
static void extreme_vectors_do_not_overflow(void **state) {
    const dataset data = make_dataset(*state, 9, 1100);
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
    const dataset data = make_dataset(context, 3, 600);
    EFV_OWNED(efv_store) store = NULL;
    assert_ok(context, efv_store_new(context, data.dimension, data.count, AMPLE, &store));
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

enum { LISTED = 1300 };

typedef struct selection {
    dataset data;
    size_t listed[LISTED];
    efv_gram grams[MOST_RANKS];
} selection;

static efv_status compute_selection(efv_context *context, void *user) {
    selection *s = user;
    double unit;
    return compute(context, &s->data, s->listed, LISTED, AMPLE, &s->grams[context->team.rank],
                   &unit);
}

static void every_rank_gets_the_same_bits_for_a_selection(void **state) {
    efv_context *context = *state;
    selection s = {.data = make_dataset(context, 1500, 40)};
    for (size_t i = 0; i < LISTED; i++)
        s.listed[i] = i * 7 % s.data.count;
    efv_gram whole;
    double unit;
    assert_ok(context, compute(context, &s.data, NULL, 0, AMPLE, &whole, &unit));
    fake_team team = {MOST_RANKS, compute_selection, .user = &s};
    run_team(&team);
    for (size_t rank = 0; rank < team.size; rank++) {
        assert_ok(team.ranks[rank].context, team.ranks[rank].status);
        const efv_gram *gram = &s.grams[rank];
        for (size_t a = 0; a < LISTED; a++)
            for (size_t b = 0; b < LISTED; b++)
                assert_true(gram->values[a * gram->stride + b] ==
                            whole.values[s.listed[a] * whole.stride + s.listed[b]]);
    }
    disband(&team);
}

int main(void) {
    const struct CMUnitTest tests[] = {CONTEXT_TEST(the_gram_matrix_agrees_with_doubles),
                                       CONTEXT_TEST(extreme_vectors_do_not_overflow),
                                       CONTEXT_TEST(nan_and_infinity_are_refused),
                                       CONTEXT_TEST(every_rank_gets_the_same_bits_for_a_selection)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
