#include <math.h>
#include <string.h>

#include "base/team.h"
#include "fake_team.h"
#include "vectors/duplicates.h"
#include "vectors/neighbours.h"
#include "vectors/select.h"

enum { AMPLE = 1 << 30 };

/* Vector i is a centre of its own among the first `centres`, i % centres, plus noise. */
typedef struct cloud {
    size_t count, dimension, centres;
    double noise;
    float *vectors;
    uint32_t *kinds;
} cloud;

static cloud make_cloud(efv_context *context, cloud c) {
    c.vectors = test_memory(context, c.count * c.dimension, sizeof(float));
    efv_random noise = {.key = c.count};
    for (size_t i = 0; i < c.count; i++) {
        efv_random centre = {.key = efv_hash(c.dimension, i % c.centres)};
        for (size_t j = 0; j < c.dimension; j++)
            c.vectors[i * c.dimension + j] =
                (float)(1 + random_normal(&centre) + c.noise * random_normal(&noise));
    }
    return c;
}

static void set_kinds(efv_context *context, cloud *c, size_t size) {
    c->kinds = test_memory(context, c->count, sizeof *c->kinds);
    for (size_t i = 0; i < c->count; i++)
        c->kinds[i] = (uint32_t)size;
}

static efv_status fill_store(efv_context *context, const cloud *c, size_t memory,
                             efv_store **store) {
    const size_t share = efv_team_share(context, c->count);
    EFV_TRY(efv_store_new(context, c->dimension, share, memory, store));
    for (size_t row = 0; row < share; row++)
        EFV_TRY(efv_store_put(context, *store, row,
                              c->vectors + efv_team_item(context, row) * c->dimension));
    return EFV_OK;
}

static efv_status find(efv_context *context, const cloud *c, size_t memory, uint32_t *firsts) {
    EFV_OWNED(efv_store) store = NULL;
    EFV_TRY(fill_store(context, c, memory, &store));
    return efv_find_duplicates(context, store, c->count, c->kinds, memory, firsts);
}

static const uint32_t *firsts_of(efv_context *context, const cloud *c, size_t memory) {
    uint32_t *firsts = test_memory(context, c->count, sizeof *firsts);
    assert_ok(context, find(context, c, memory, firsts));
    return firsts;
}

/* How many vectors are not in the group of vector i % period. */
static size_t misplaced(const uint32_t *firsts, size_t count, size_t period) {
    size_t wrong = 0;
    for (size_t i = 0; i < count; i++)
        wrong += firsts[i] != i % period;
    return wrong;
}

static void planted_groups_are_found_in_few_dimensions_and_many(void **state) {
    const cloud clouds[] = {{120, 6, 40, .noise = 0.001},  {80, 30, 40, .noise = 0},
                            {400, 100, 40, .noise = 0.3},  {1000, 64, 20, .noise = 0.3},
                            {300, 3000, 50, .noise = 0.9}, {200, 700, 100, .noise = 0.7}};
    for (size_t i = 0; i < EFV_COUNT(clouds); i++) {
        const cloud c = make_cloud(*state, clouds[i]);
        assert_in_range(misplaced(firsts_of(*state, &c, AMPLE), c.count, c.centres), 0,
                        c.count / 20);
    }
}

static void one_copy_among_many_vectors_is_found(void **state) {
    const cloud c = make_cloud(*state, (cloud){500, 40, 499, .noise = 0.05});
    assert_int_equal(misplaced(firsts_of(*state, &c, AMPLE), c.count, c.centres), 0);
}

static void exact_copies_do_not_hide_near_ones(void **state) {
    cloud c = make_cloud(*state, (cloud){240, 100, 40, .noise = 0.3});
    const size_t half = c.count / 2 * c.dimension;
    memcpy(c.vectors + half, c.vectors, half * sizeof *c.vectors);
    assert_int_equal(misplaced(firsts_of(*state, &c, AMPLE), c.count, c.centres), 0);
}

/* Like the exposure, a few entries vary among the copies, and in some pictures by a great deal. */
static void clear_copies_show_what_does_not_count(void **state) {
    const cloud c = make_cloud(*state, (cloud){600, 300, 150, .noise = 0.5});
    efv_random random = {0};
    for (size_t i = 0; i < c.count; i++) {
        const double strength = 5 * exp(random_normal(&random));
        for (size_t j = 0; j < 12; j++)
            c.vectors[i * c.dimension + j] += (float)(strength * random_normal(&random));
    }
    assert_in_range(misplaced(firsts_of(*state, &c, AMPLE), c.count, c.centres), 0, c.count / 12);
}

/* The test lets about one such set in twenty have a false pair. */
static void independent_vectors_stand_alone(void **state) {
    const size_t dimensions[] = {1, 2, 3, 4, 10, 200, 2000}, counts[] = {1, 3, 4, 15, 150};
    size_t wrong = 0;
    for (size_t d = 0; d < EFV_COUNT(dimensions); d++)
        for (size_t n = 0; n < EFV_COUNT(counts); n++) {
            const cloud c =
                make_cloud(*state, (cloud){counts[n], dimensions[d], .centres = counts[n]});
            wrong += misplaced(firsts_of(*state, &c, AMPLE), c.count, c.count);
        }
    assert_in_range(wrong, 0, 4);
}

static void tight_classes_are_not_duplicates(void **state) {
    const cloud clouds[] = {{150, 4, 3, .noise = 0.01},   {15, 4, 3, .noise = 0.01},
                            {100, 200, 20, .noise = 0.1}, {100, 2000, 5, .noise = 0.01},
                            {40, 50, 2, .noise = 0},      {30, 8, 1, .noise = 0}};
    for (size_t i = 0; i < EFV_COUNT(clouds); i++) {
        cloud c = make_cloud(*state, clouds[i]);
        set_kinds(*state, &c, c.count / c.centres);
        assert_in_range(misplaced(firsts_of(*state, &c, AMPLE), c.count, c.count), 0, 1);
    }
}

/* Frames of a film: each is a small step from the last, with a cut after every tenth. */
static void no_chain_swallows_a_kind(void **state) {
    cloud c = make_cloud(*state, (cloud){300, 50, .centres = 300});
    for (size_t j = c.dimension; j < c.count * c.dimension; j++)
        c.vectors[j] =
            c.vectors[j - c.dimension] + (j / c.dimension % 10 ? 0.05f : 0.5f) * (c.vectors[j] - 1);
    set_kinds(*state, &c, 30);
    const uint32_t *firsts = firsts_of(*state, &c, AMPLE);
    size_t *sizes = test_memory(*state, c.count, sizeof *sizes);
    for (size_t i = 0; i < c.count; i++)
        assert_in_range(++sizes[firsts[i]], 1, 15);
    assert_true(misplaced(firsts, c.count, c.count) > c.count / 2);
}

static int by_value(const void *a, const void *b) {
    return (*(const int32_t *)a > *(const int32_t *)b) -
           (*(const int32_t *)a < *(const int32_t *)b);
}

static void neighbours_agree_with_a_plain_search(void **state) {
    efv_context *context = *state;
    enum { COUNT = 203 };
    const cloud c = make_cloud(context, (cloud){COUNT, 70, 50, .noise = 0.5});
    EFV_OWNED(efv_store) store = NULL;
    EFV_CLEANUP(efv_sketches_close) efv_sketches sketches = {0};
    assert_ok(context, fill_store(context, &c, AMPLE, &store));
    assert_ok(context, efv_sketch_vectors(context, store, COUNT, AMPLE, &sketches));
    const int16_t *rows = (const int16_t *)sketches.rows.memory;
    for (context->isa = 0; context->isa <= efv_best_isa(); context->isa++) {
        EFV_CLEANUP(efv_neighbours_close) efv_neighbours neighbours = {0};
        assert_ok(context, efv_find_neighbours(context, &sketches, 1000, 5000, &neighbours));
        for (size_t a = 0; a < COUNT; a++) {
            int32_t distances[COUNT] = {0};
            for (size_t j = 0; j < COUNT * sketches.length; j++) {
                const int32_t step = rows[j] - rows[a * sketches.length + j % sketches.length];
                distances[j / sketches.length] += step * step;
            }
            efv_neighbour buffer[EFV_NEIGHBOURS];
            const efv_neighbour *list;
            assert_ok(context, efv_neighbours_read(context, &neighbours, a, buffer, &list));
            for (size_t j = 0; j < EFV_NEIGHBOURS; j++)
                assert_int_equal(list[j].squared_distance, distances[list[j].index]);
            qsort(distances, COUNT, sizeof *distances, by_value);
            for (size_t j = 0; j < EFV_NEIGHBOURS; j++)
                assert_int_equal(list[j].squared_distance, distances[j + 1]);
        }
    }
}

static void a_set_that_is_searched_in_cells_loses_few_copies(void **state) {
    const cloud c = make_cloud(*state, (cloud){7500, 32, 2500, .noise = 0.1});
    assert_in_range(misplaced(firsts_of(*state, &c, AMPLE), c.count, c.centres), 0, c.count / 100);
}

typedef struct shared_job {
    cloud cloud;
    uint32_t *firsts[MOST_RANKS];
    double errors[MOST_RANKS];
} shared_job;

static efv_status find_together(efv_context *context, void *user) {
    const shared_job *job = user;
    return find(context, &job->cloud, AMPLE, job->firsts[context->team.rank]);
}

static void memory_threads_and_ranks_change_nothing(void **state) {
    efv_context *context = *state;
    shared_job job = {.cloud = make_cloud(context, (cloud){300, 1500, 100, .noise = 1.6})};
    const size_t size = job.cloud.count * sizeof(uint32_t);
    const uint32_t *expected = firsts_of(context, &job.cloud, AMPLE);
    assert_true(misplaced(expected, job.cloud.count, job.cloud.count) > 0);
    context->threads = 3;
    assert_memory_equal(firsts_of(context, &job.cloud, 20000), expected, size);
    for (size_t rank = 0; rank < MOST_RANKS; rank++)
        job.firsts[rank] = test_memory(context, 1, size);
    fake_team team = {MOST_RANKS, find_together, .user = &job};
    run_team(&team);
    for (size_t rank = 0; rank < team.size; rank++) {
        assert_ok(team.ranks[rank].context, team.ranks[rank].status);
        assert_memory_equal(job.firsts[rank], expected, size);
    }
    disband(&team);
}

/* Selects the odd vectors, so that most of them move to another rank. */
static efv_status select_together(efv_context *context, void *user) {
    shared_job *job = user;
    const cloud *c = &job->cloud;
    EFV_OWNED(efv_store) all = NULL;
    EFV_OWNED(efv_store) some = NULL;
    bool *chosen;
    float *vector;
    EFV_SCRATCH(context, chosen, c->count);
    EFV_SCRATCH(context, vector, c->dimension);
    for (size_t i = 0; i < c->count; i++)
        chosen[i] = i % 2;
    EFV_TRY(fill_store(context, c, 5000, &all));
    EFV_TRY(efv_store_select(context, all, c->count, chosen, 3000, &some));
    double *error = &job->errors[context->team.rank];
    for (size_t row = 0; row < efv_team_share(context, c->count / 2); row++) {
        const float *original = c->vectors + (2 * efv_team_item(context, row) + 1) * c->dimension;
        EFV_TRY(efv_store_get(context, some, row, vector));
        for (size_t j = 0; j < c->dimension; j++)
            *error = fmax(*error, fabsf(vector[j] - original[j]));
    }
    return EFV_OK;
}

static void a_selection_is_dealt_afresh(void **state) {
    shared_job job = {.cloud = make_cloud(*state, (cloud){41, 600, .centres = 41})};
    fake_team team = {MOST_RANKS, select_together, .user = &job};
    run_team(&team);
    for (size_t rank = 0; rank < team.size; rank++) {
        assert_ok(team.ranks[rank].context, team.ranks[rank].status);
        assert_true(job.errors[rank] > 0 && job.errors[rank] < 1e-3);
    }
    disband(&team);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(planted_groups_are_found_in_few_dimensions_and_many),
        CONTEXT_TEST(one_copy_among_many_vectors_is_found),
        CONTEXT_TEST(exact_copies_do_not_hide_near_ones),
        CONTEXT_TEST(clear_copies_show_what_does_not_count),
        CONTEXT_TEST(independent_vectors_stand_alone),
        CONTEXT_TEST(tight_classes_are_not_duplicates),
        CONTEXT_TEST(no_chain_swallows_a_kind),
        CONTEXT_TEST(neighbours_agree_with_a_plain_search),
        CONTEXT_TEST(a_set_that_is_searched_in_cells_loses_few_copies),
        CONTEXT_TEST(memory_threads_and_ranks_change_nothing),
        CONTEXT_TEST(a_selection_is_dealt_afresh)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
