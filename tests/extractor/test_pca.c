#include <math.h>
#include <string.h>

#include "extractor/pca.h"
#include "support.h"

typedef struct components {
    double *mean, *axes;
} components;

static efv_status sum_rows(efv_context *context, const efv_moment_request *request, double *sums,
                           const void *rows) {
    return efv_accumulate_moments(context, rows, request, sums);
}

static efv_status fit(efv_context *context, const efv_rows *rows, size_t outputs,
                      components *found) {
    const size_t dimension = rows->dimension;
    const size_t subset = efv_pca_subset_size(rows->count, dimension, outputs);
    EFV_CLEANUP(efv_pca_clear) efv_pca pca = {.outputs = outputs};
    found->mean = test_memory(context, dimension * (outputs + 1), sizeof(double));
    found->axes = found->mean + dimension;
    EFV_TRY(efv_pca_fit(
        context, &(efv_pca_rows){rows->count, efv_rows_slice(rows, 0, subset), sum_rows, rows},
        &pca));
    memcpy(found->mean, pca.mean, dimension * sizeof *pca.mean);
    memcpy(found->axes, pca.axes, outputs * dimension * sizeof *pca.axes);
    return EFV_OK;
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
static void assert_finds_axes(efv_context *context, size_t copies, size_t dimension, double offset,
                              double unit) {
    EFV_SCOPE(context);
    const size_t outputs = EFV_MIN(dimension, 12), count = 2 * outputs * copies;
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

    for (size_t i = 2 * outputs * dimension; i < count * dimension; i++)
        data[i] = data[i - 2 * outputs * dimension];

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

/* The shapes call for the covariance matrix, the Gram matrix and iteration in turn. */
static const size_t COPIES_AND_DIMENSIONS[][2] = {{1, 1},   {1, 7},    {9, 33},
                                                  {1, 131}, {3, 1536}, {30, 611}};

static void finds_known_axes(void **state) {
    efv_context *context = *state;
    const double offsets_and_units[][2] = {{0, 1}, {1e7, 1}, {5, 1e-25}, {5, 1e25}};
    for (context->isa = 0; context->isa <= efv_best_isa(); context->isa++)
        for (size_t i = 0; i < 4 * EFV_COUNT(COPIES_AND_DIMENSIONS); i++) {
            const size_t *shape = COPIES_AND_DIMENSIONS[i / 4];
            const double *place = offsets_and_units[i % 4];
            assert_finds_axes(context, shape[0], shape[1], place[0], place[1]);
        }
}

static void gives_axes_for_identical_rows_unless_cancelled(void **state) {
    efv_context *context = *state;
    const float row[611] = {1, 0, -2, 0.1f, 7};
    for (size_t i = 0; i < EFV_COUNT(COPIES_AND_DIMENSIONS); i++) {
        const size_t copies = COPIES_AND_DIMENSIONS[i][0];
        const size_t dimension = EFV_MIN(COPIES_AND_DIMENSIONS[i][1], EFV_COUNT(row));
        const size_t outputs = EFV_MIN(dimension, 20);
        const efv_rows rows = {row, EFV_ROWS_FLOAT, copies * copies, .dimension = dimension};
        components found;
        assert_ok(context, fit(context, &rows, outputs, &found));
        assert_orthonormal(found.axes, outputs, dimension);
        for (size_t d = 0; d < dimension; d++)
            assert_close(found.mean[d], row[d], 1e-7);
        efv_context_cancel(context, true);
        assert_fails(context, fit(context, &rows, outputs, &found), EFV_ERROR_CANCELLED,
                     "cancelled");
        efv_context_cancel(context, false);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(finds_known_axes),
        CONTEXT_TEST(gives_axes_for_identical_rows_unless_cancelled)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
