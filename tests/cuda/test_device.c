/* What only a GPU has: the shapes of its kernels, rows that lie on it, and several sets at once. */
#include <math.h>
#include <string.h>

#include "base/device.h"
#include "cases.h"
#include "cuda/card.h"

static size_t length_of(const problem *p) {
    return efv_statistics_length(p->logits.components, efv_lift_length(&p->logits.lift));
}

/* Nothing is pruned, so the sums are far closer to the reference than the CPU's need be. */
static void check_sums(efv_context *context, const problem *p, double tolerance) {
    const double rows = sqrt((double)p->rows.count);
    for (efv_assignment how = EFV_ASSIGN_HARD; how <= EFV_ASSIGN_FIT; how++) {
        const double *expected = reference_statistics(context, p, how);
        const double *found = pass_statistics(context, p, how);
        for (size_t i = 0; i < length_of(p); i++)
            assert_close(found[i] / rows, expected[i] / rows, tolerance);
        assert_memory_equal(pass_statistics(context, p, how), found, length_of(p) * sizeof *found);
    }
}

static void check_shapes(efv_context *context) {
    /* Dimension and components: each width of slab, full and not, one slab and many, and rows too
     * long for any. */
    const size_t shapes[][2] = {{64, 256}, {30, 700}, {128, 128}, {100, 300}, {256, 64},
                                {201, 70}, {512, 32}, {390, 45},  {1024, 16}, {768, 300},
                                {1100, 9}, {2048, 3}, {2100, 20}};
    for (size_t s = 0; s < EFV_COUNT(shapes); s++)
        for (efv_lift_kind kind = EFV_LIFT_LINEAR; kind <= EFV_LIFT_LOG; kind++) {
            EFV_SCOPE(context);
            const efv_row_type type = s % 2 ? (s / 2 + kind) % 3 : EFV_ROWS_FLOAT;
            const problem p = make_problem(
                context, (recipe){kind, type, 150 + s, shapes[s][0], shapes[s][1], 3, 0, s});
            for (size_t d = 0; d < shapes[s][0]; d++) /* as for real models: no doubles needed */
                p.centre[d] = (float)p.centre[d];
            check_sums(context, &p, 2e-4);
            check_problem(context, &p, 1e-4);
        }
}

static void every_shape_of_slab_matches(void **state) { check_shapes(*state); }

static void a_gpu_with_little_shared_memory_matches(void **state) {
    efv_context *context = *state;
    context->card->shared_limit = 99 << 10; /* the least of any that is supported */
    check_shapes(context);
}

static void many_spans_merge_with_their_deferred_rows(void **state) {
    efv_context *context = *state;
    problem p =
        make_problem(context, (recipe){EFV_LIFT_QUADRATIC, EFV_ROWS_FLOAT, 300001, 4, 19, 3, 0, 2});
    for (size_t row = 5; row < p.rows.count; row += row < 3000 ? 7 : 40009)
        set_value(&p, row, 1, 900);
    check_sums(context, &p, 2e-5);
}

/* The model is so large that a round holds only some of the spans. */
static void rounds_keep_rows_and_sums_in_place(void **state) {
    efv_context *context = *state;
    const size_t period = 100, repeats = 100, components = 5000;
    problem p = make_problem(
        context, (recipe){EFV_LIFT_QUADRATIC, EFV_ROWS_FLOAT, period, 60, components, 4, 0, 2});
    const double *once = reference_statistics(context, &p, EFV_ASSIGN_FIT);
    const size_t size = period * p.rows.stride;
    char *repeated = test_memory(context, repeats * 4, size);
    for (size_t i = 0; i < repeats * 4; i++)
        memcpy(repeated + i * size, p.rows.data, size);
    p.rows.data = repeated;
    p.rows.count = period * repeats * 4;
    const double *found = pass_statistics(context, &p, EFV_ASSIGN_FIT);
    for (size_t i = 0; i < length_of(&p); i++)
        assert_close(found[i] / (double)(repeats * 4), once[i], 2e-5);

    p.rows.count = period * repeats;
    EFV_OWNED(efv_pass) pass = NULL;
    double *posteriors = test_memory(context, p.rows.count * components, sizeof(double));
    double *evidence = test_memory(context, p.rows.count, sizeof(double)), total = 0;
    assert_ok(context, efv_pass_new(context, &p.logits, &pass));
    assert_ok(context,
              efv_pass_assign(context, pass, EFV_ASSIGN_FIT, &p.rows, posteriors, NULL, evidence));
    for (size_t row = 0; row < p.rows.count; row++)
        total += evidence[row];
    assert_close(total / (double)repeats, once[EFV_STATISTIC_EVIDENCE], 1e-12);
    size_t differing = 0;
    for (size_t i = period * components; i < p.rows.count * components; i++)
        differing += posteriors[i] != posteriors[i - period * components];
    assert_int_equal(differing, 0);
}

static void neither_company_nor_place_changes_a_bit(void **state) {
    efv_context *context = *state;
    for (efv_row_type type = EFV_ROWS_FLOAT; type <= EFV_ROWS_BITS; type++) {
        problem p = make_problem(context, (recipe){EFV_LIFT_LINEAR, type, 9000, 33, 40, 3, 0, 1});
        EFV_DEVICE_MEMORY(context, memory);
        const efv_rows host = p.rows;
        efv_rows near = efv_rows_packed(NULL, type, host.count, host.dimension);
        assert_ok(context,
                  context->module->reserve(context, near.count * near.stride, &memory.data));
        assert_ok(context, context->module->put(context, &host, memory.data));
        near.data = memory.data;
        near.device = context->device;

        const size_t cuts[] = {0, 1, 1, 4100, 4133, 9000}, length = length_of(&p);
        efv_rows sets[EFV_COUNT(cuts) - 1];
        for (size_t i = 0; i < EFV_COUNT(sets); i++)
            sets[i] = efv_rows_slice(i % 2 ? &host : &near, cuts[i], cuts[i + 1] - cuts[i]);
        const size_t size = EFV_COUNT(sets) * length * sizeof(double);
        const double *sums;
        EFV_OWNED(efv_pass) pass = NULL;
        assert_ok(context, efv_pass_new(context, &p.logits, &pass));
        assert_ok(context, efv_pass_sum_sets(context, pass, EFV_ASSIGN_ENCODE, sets,
                                             EFV_COUNT(sets), &sums));
        const double *together = memcpy(test_memory(context, size, 1), sums, size);
        for (size_t i = 0; i < EFV_COUNT(sets); i++) {
            p.rows = efv_rows_slice(&host, cuts[i], sets[i].count);
            assert_true(together[i * length + EFV_STATISTIC_COUNT] == (double)sets[i].count);
            const double *alone = pass_statistics(context, &p, EFV_ASSIGN_ENCODE);
            for (size_t j = 0; j < length; j++)
                assert_true(alone[j] == together[i * length + j]);
        }
    }
}

static void no_room_is_no_error(void **state) {
    efv_context *context = *state;
    EFV_DEVICE_MEMORY(context, memory);
    assert_ok(context, context->module->reserve(context, (size_t)1 << 50, &memory.data));
    assert_null(memory.data);
    assert_fails(context, efv_use_device(context, 1000), EFV_ERROR_UNAVAILABLE,
                 "there is no cuda:999");
    assert_int_equal(context->device, 0);
}

int main(void) {
    setenv("EFV_TEST_DEVICE", "cuda", 0);
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(every_shape_of_slab_matches),
        CONTEXT_TEST(a_gpu_with_little_shared_memory_matches),
        CONTEXT_TEST(many_spans_merge_with_their_deferred_rows),
        CONTEXT_TEST(rounds_keep_rows_and_sums_in_place),
        CONTEXT_TEST(neither_company_nor_place_changes_a_bit),
        CONTEXT_TEST(no_room_is_no_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
