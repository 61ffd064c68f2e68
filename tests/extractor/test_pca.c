#include <math.h>

#include "extractor/pca.h"
#include "support.h"

typedef struct components {
    double *mean, *axes;
} components;

static efv_status fit(efv_context *context, const efv_rows *rows, size_t outputs,
                      components *found) {
    const size_t dimension = rows->dimension;
    double *centre = test_memory(context, 2 * dimension, sizeof *centre);
    double *scale = centre + dimension;
    double *sums = test_memory(context, dimension * (dimension + 1), sizeof *sums);
    found->mean = test_memory(context, dimension * (outputs + 1), sizeof(double));
    found->axes = found->mean + dimension;
    const efv_rows subset = efv_rows_slice(rows, 0, EFV_MIN(rows->count, 20));
    EFV_TRY(efv_pca_scaling(context, &subset, centre, scale));
    EFV_TRY(efv_accumulate_moments(context, rows, centre, scale, sums));
    return efv_pca_solve(context, dimension, rows->count, centre, scale, sums, outputs, found->mean,
                         found->axes);
}

static double dot(const double *a, const double *b, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

static void assert_orthonormal(const double *axes, size_t outputs, size_t dimension) {
    for (size_t k = 0; k < outputs; k++)
        for (size_t l = 0; l <= k; l++)
            assert_close(dot(axes + k * dimension, axes + l * dimension, dimension), k == l, 1e-10);
}

/* Points in pairs along the rows of a reflection, which are therefore the exact axes. */
static void assert_finds_axes(efv_context *context, size_t dimension, double offset, double unit) {
    EFV_SCOPE(context);
    const size_t outputs = EFV_MIN(dimension, 12), count = 2 * outputs;
    efv_random random = {.key = dimension};
    double *normal = test_memory(context, dimension, sizeof *normal);
    double *truth = test_memory(context, outputs * dimension, sizeof *truth);
    double *data = test_memory(context, count * dimension, sizeof *data);
    for (size_t d = 0; d < dimension; d++)
        normal[d] = random_normal(&random);
    const double square = dot(normal, normal, dimension);
    for (size_t k = 0; k < outputs; k++)
        for (size_t d = 0; d < dimension; d++) {
            truth[k * dimension + d] = (k == d) - 2 * normal[k] * normal[d] / square;
            const double reach = (double)(outputs - k) * truth[k * dimension + d];
            data[2 * k * dimension + d] = unit * (offset + reach);
            data[(2 * k + 1) * dimension + d] = unit * (offset - reach);
        }

    const efv_rows rows = efv_rows_packed(data, EFV_ROWS_DOUBLE, count, dimension);
    components found;
    assert_ok(context, fit(context, &rows, outputs, &found));
    assert_orthonormal(found.axes, outputs, dimension);
    for (size_t d = 0; d < dimension; d++)
        assert_close(found.mean[d] / unit - offset, 0, 1e-5);
    for (size_t k = 0; k < outputs; k++) {
        const double *axis = found.axes + k * dimension;
        assert_close(fabs(dot(axis, truth + k * dimension, dimension)), 1, 1e-7);
        double low = 0, high = 0;
        for (size_t d = 0; d < dimension; d++) {
            low = fmin(low, axis[d]);
            high = fmax(high, axis[d]);
        }
        assert_true(high >= -low);
    }
}

static void finds_known_axes(void **state) {
    assert_finds_axes(*state, 1, 3, 1);
    assert_finds_axes(*state, 7, 0, 1);
    assert_finds_axes(*state, 131, 1e7, 1);
    assert_finds_axes(*state, 33, 5, 1e-25);
    assert_finds_axes(*state, 33, 5, 1e25);
}

static void takes_1536_dimensions(void **state) { assert_finds_axes(*state, 1536, 1, 1); }

static void gives_axes_for_identical_rows(void **state) {
    efv_context *context = *state;
    const float row[5] = {1, 0, -2, 0.1f, 7};
    const efv_rows rows = {.data = row, .type = EFV_ROWS_FLOAT, .count = 3, .dimension = 5};
    components found;
    assert_ok(context, fit(context, &rows, 4, &found));
    assert_orthonormal(found.axes, 4, 5);
    for (size_t d = 0; d < 5; d++)
        assert_close(found.mean[d], row[d], 1e-7);
    assert_fails(context, fit(context, &rows, 6, &found), EFV_ERROR_USAGE, "at most 5");
}

int main(void) {
    const struct CMUnitTest tests[] = {CONTEXT_TEST(finds_known_axes),
                                       CONTEXT_TEST(takes_1536_dimensions),
                                       CONTEXT_TEST(gives_axes_for_identical_rows)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
