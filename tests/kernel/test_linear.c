#include <math.h>

#include "cases.h"
#include "kernel/linear.h"

/* Rows, inputs and outputs. The last is cut into chunks. */
static const size_t SIZES[][3] = {{1, 1, 1},     {7, 17, 3},     {131, 45, 45}, {300, 128, 64},
                                  {49, 100, 81}, {50, 150, 130}, {40001, 3, 2}};

/* The problem's eta serves as the matrix. */
static problem sized(efv_context *context, size_t size, efv_row_type type) {
    const size_t *s = SIZES[size];
    const double offsets[] = {1e4, 1e10, 0};
    return make_problem(context,
                        (recipe){EFV_LIFT_LINEAR, type, s[0], s[1], s[2], 1, offsets[type], size});
}

static void check_projection(efv_context *context, const problem *p, bool rounded) {
    const size_t inputs = p->rows.dimension, outputs = p->logits.components, stride = outputs + 2;
    float *to = test_memory(context, p->rows.count * stride, sizeof *to);
    for (size_t i = 0; i < p->rows.count * stride; i++)
        to[i] = 7;
    EFV_OWNED(efv_projection) projection = NULL;
    assert_ok(context,
              efv_projection_new(context, inputs, outputs, p->centre, p->eta, &projection));
    if (rounded)
        assert_ok(context, efv_projection_round(context, projection, p->eta));
    assert_int_equal(efv_projection_outputs(projection), outputs);
    assert_ok(context, efv_project(context, projection, &p->rows, to, stride));
    rounded &= p->rows.type == EFV_ROWS_FLOAT;
    double longest = 0;
    for (size_t j = 0; j < outputs; j++) {
        double length = 0;
        for (size_t d = 0; d < inputs; d++)
            length = hypot(length, p->eta[j * inputs + d]);
        longest = fmax(longest, length);
    }
    for (size_t row = 0; row < p->rows.count; row++) {
        double length = 0;
        for (size_t d = 0; rounded && d < inputs; d++)
            length = hypot(length, efv_row_value(&p->rows, row, d) - p->centre[d]);
        for (size_t j = 0; j < stride; j++) {
            double expected = j < outputs ? 0 : 7;
            for (size_t d = 0; j < outputs && d < inputs; d++)
                expected +=
                    p->eta[j * inputs + d] * (efv_row_value(&p->rows, row, d) -
                                              (rounded ? (float)p->centre[d] : p->centre[d]));
            assert_close(to[row * stride + j], expected, 1e-5 + 7e-5 * length * longest);
        }
    }
}

static void projections_match_plain_sums(void **state) {
    efv_context *context = *state;
    context->threads = 2;
    for (size_t size = 0; size < EFV_COUNT(SIZES); size++)
        for (efv_row_type type = EFV_ROWS_FLOAT; type <= EFV_ROWS_BITS; type++) {
            EFV_SCOPE(context);
            const problem p = sized(context, size, type);
            FOR_EACH_ISA(context) {
                check_projection(context, &p, false);
                check_projection(context, &p, true);
            }
        }
}

static const double *moments(efv_context *context, const problem *p, const float *directions,
                             size_t threads) {
    const size_t dimension = p->rows.dimension;
    const efv_moment_request request = {p->centre, p->scale, directions};
    double *sums = test_memory(context, efv_moments_length(&request, dimension), sizeof *sums);
    context->threads = threads;
    assert_ok(context, efv_accumulate_moments(context, &p->rows, &request, sums));
    return sums;
}

static const double *plain_moments(efv_context *context, const problem *p) {
    const size_t dimension = p->rows.dimension;
    double *sums = test_memory(context, dimension * (1 + dimension), sizeof *sums);
    double *u = test_memory(context, dimension, sizeof *u);
    for (size_t row = 0; row < p->rows.count; row++)
        for (size_t j = 0; j < dimension; j++) {
            sums[j] += u[j] = (efv_row_value(&p->rows, row, j) - p->centre[j]) * p->scale[j];
            for (size_t i = 0; i <= j; i++)
                sums[(1 + i) * dimension + j] += u[i] * u[j];
        }
    return sums;
}

static void check_directions(efv_context *context, const problem *p, const double *plain) {
    const size_t dimension = p->rows.dimension, length = (1 + EFV_DIRECTIONS) * dimension;
    const double rows = (double)p->rows.count, *products = plain + dimension;
    float *directions = test_memory(context, dimension * EFV_DIRECTIONS, sizeof *directions);
    efv_random random = {0};
    for (size_t i = 0; i < dimension * EFV_DIRECTIONS; i++)
        directions[i] = (float)(random_normal(&random) / sqrt((double)dimension));
    const double *found = moments(context, p, directions, 1);
    for (size_t i = 0; dimension > 0 && i < length; i++) {
        const size_t column = i % dimension;
        double expected = i < dimension ? plain[i] : 0;
        for (size_t d = 0; i >= dimension && d < dimension; d++)
            expected += directions[d * EFV_DIRECTIONS + i / dimension - 1] *
                        products[EFV_MIN(d, column) * dimension + EFV_MAX(d, column)];
        assert_close(found[i] / rows, expected / rows, 1e-5);
    }
    assert_memory_equal(moments(context, p, directions, 3), found, length * sizeof *found);
}

static void moments_match_plain_sums_at_any_thread_count(void **state) {
    efv_context *context = *state;
    for (size_t size = 0; size < EFV_COUNT(SIZES); size++)
        for (efv_row_type type = EFV_ROWS_FLOAT; type <= EFV_ROWS_BITS; type++) {
            EFV_SCOPE(context);
            const problem p = sized(context, size, type);
            const size_t dimension = p.rows.dimension, length = dimension * (1 + dimension);
            const double *expected = plain_moments(context, &p), rows = (double)p.rows.count;
            FOR_EACH_ISA(context) {
                const double *found = moments(context, &p, NULL, 1);
                for (size_t i = 0; i < length; i++)
                    if (i % dimension + 1 >= i / dimension)
                        assert_close(found[i] / rows, expected[i] / rows, 3e-6);
                assert_memory_equal(moments(context, &p, NULL, 3), found, length * sizeof *found);
                check_directions(context, &p, expected);
            }
        }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(projections_match_plain_sums),
        CONTEXT_TEST(moments_match_plain_sums_at_any_thread_count),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
