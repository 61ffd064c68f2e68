/* Agreement with VLFeat, given the same vocabulary. */
#include <vl/fisher.h>
#include <vl/vlad.h>

#include "mixture/fixtures.h"

enum { K = 53, D = 61, ROWS = 777 };

static encoded narrowed(efv_context *context, const double *values, size_t length) {
    const encoded vector = {test_memory(context, length, sizeof(float)), length};
    efv_read_floats(values, EFV_FLOAT64, sizeof *values, length, vector.values);
    return vector;
}

static void fisher_vectors_agree(void **state) {
    efv_context *context = *state;
    const size_t length = 2 * (size_t)K * D;
    double *theirs = test_memory(context, length, sizeof *theirs);
    FOR_EACH_ISA(context) {
        EFV_OWNED(efv_mixture) mixture = random_mixture(context, GAUSSIAN, K, D, 0.1, 1);
        const efv_rows rows = draw_rows(context, mixture, ROWS, 2, NULL);
        for (int improved = 0; improved < 2; improved++) {
            vl_fisher_encode(theirs, VL_TYPE_DOUBLE, array_of(mixture, "mean"), D, K,
                             array_of(mixture, "var"), array_of(mixture, "weights"), rows.data,
                             ROWS, improved ? VL_FISHER_FLAG_IMPROVED : 0);
            const efv_encoding encoding = {
                .layout = EFV_LAYOUT_VLFEAT, .power = improved ? 0.5 : 1, .l2 = improved};
            assert_close(distance(encode(context, encoding, mixture, &rows),
                                  narrowed(context, theirs, length)),
                         0, improved ? 3e-3 : 1e-3);
        }
    }
}

static void vlad_agrees(void **state) {
    efv_context *context = *state;
    EFV_OWNED(efv_mixture) source = random_mixture(context, GAUSSIAN, K, D, 0.1, 1);
    const efv_rows rows = draw_rows(context, source, ROWS, 2, NULL);
    const double *means = array_of(source, "mean");
    double *assignments = test_memory(context, ROWS, sizeof(double[K]));
    for (size_t row = 0; row < ROWS; row++) {
        size_t best = 0;
        double squares[K] = {0};
        for (size_t k = 0; k < K; k++) {
            for (size_t d = 0; d < D; d++)
                squares[k] += pow(*cell(&rows, row, d) - means[k * D + d], 2);
            best = squares[k] < squares[best] ? k : best;
        }
        assignments[row * K + best] = 1;
    }

    efv_mixture_settings settings = default_settings(GAUSSIAN, 0);
    settings.hard = true;
    const efv_named_array arrays[] = {named("weights", array_of(source, "weights"), K, 0, 0),
                                      named("mean", means, K, D, 0)};
    double *theirs = test_memory(context, K, sizeof(double[D]));
    FOR_EACH_ISA(context) {
        EFV_OWNED(efv_mixture) mixture = NULL;
        assert_ok(context, efv_mixture_from_arrays(context, &settings, arrays, 2, &mixture));
        for (int normalised = 0; normalised < 2; normalised++) {
            vl_vlad_encode(theirs, VL_TYPE_DOUBLE, means, D, K, rows.data, ROWS, assignments,
                           normalised ? VL_VLAD_FLAG_SQUARE_ROOT | VL_VLAD_FLAG_NORMALIZE_COMPONENTS
                                      : VL_VLAD_FLAG_UNNORMALIZED);
            const efv_encoding encoding = {.encoder = EFV_ENCODER_VLAD,
                                           .power = normalised ? 0.5 : 1,
                                           .intra = normalised,
                                           .l2 = normalised};
            assert_close(distance(encode(context, encoding, mixture, &rows),
                                  narrowed(context, theirs, (size_t)K * D)),
                         0, 1e-5);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {CONTEXT_TEST(fisher_vectors_agree),
                                       CONTEXT_TEST(vlad_agrees)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
