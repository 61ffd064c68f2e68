#include <math.h>
#include <string.h>

#include "extractor/eigen.h"
#include "support.h"

/* Falling spectra: spread out, in exact ties, of low rank, over 60 orders of magnitude, and zero.
 */
static double eigenvalue(size_t kind, size_t i, size_t size) {
    const double rest = (double)(size - i);
    const double values[] = {rest, ceil(rest / 7), i < 3 ? 1e200 * rest : 0,
                             pow(1e-60, (double)i / (double)size), 0};
    return values[kind];
}

/* Turns a diagonal matrix by random plane rotations, which keep its eigenvalues. */
static double *make_matrix(efv_context *context, size_t kind, size_t size, size_t rotations) {
    double *a = test_memory(context, size * size, sizeof *a);
    for (size_t i = 0; i < size; i++)
        a[i * size + i] = eigenvalue(kind, size - 1 - i, size);
    efv_random random = {.key = size};
    for (size_t turn = 0; size > 1 && turn < rotations; turn++) {
        const size_t p = turn % size, q = (p + 1 + efv_random_below(&random, size - 1)) % size;
        const double angle = 7 * efv_random_uniform(&random), c = cos(angle), s = sin(angle);
        for (size_t side = 0; side < 2; side++)
            for (size_t i = 0; i < size; i++) {
                double *x = &a[side ? i * size + p : p * size + i],
                       *y = &a[side ? i * size + q : q * size + i];
                const double turned = c * *x - s * *y;
                *y = s * *x + c * *y;
                *x = turned;
            }
    }
    return a;
}

static efv_status solve(efv_context *context, const double *a, size_t size, size_t wanted,
                        double **vectors) {
    double *copy = memcpy(test_memory(context, size * size, sizeof *a), a, size * size * sizeof *a);
    /* The values follow the vectors. */
    *vectors = test_memory(context, wanted * (size + 1), sizeof *a);
    return EFV_ISA_SELECT(context->isa, efv_eigen_solvers)
        ->solve(context, size, copy, wanted, *vectors, *vectors + wanted * size);
}

static void check_spectrum(efv_context *context, size_t kind, size_t size, size_t rotations) {
    EFV_SCOPE(context);
    const double *a = make_matrix(context, kind, size, rotations),
                 norm = fmax(eigenvalue(kind, 0, size), 1);
    const size_t wanted = size - size / 4;
    double *vectors;
    assert_ok(context, solve(context, a, size, wanted, &vectors));
    for (size_t k = 0; k < wanted; k++)
        assert_close((vectors[wanted * size + k] - eigenvalue(kind, k, size)) / norm, 0, 1e-13);
    for (size_t k = 0; k < wanted; k++)
        for (size_t i = 0; i < size; i++) {
            double image = 0, overlap = 0;
            for (size_t j = 0; j < size; j++) {
                image += a[i * size + j] * vectors[k * size + j];
                overlap += vectors[i % wanted * size + j] * vectors[k * size + j];
            }
            assert_close((image - eigenvalue(kind, k, size) * vectors[k * size + i]) / norm, 0,
                         1e-13);
            assert_close(overlap, i % wanted == k, 1e-13);
        }
}

static void finds_the_vectors_of_known_spectra(void **state) {
    efv_context *context = *state;
    const size_t sizes[] = {1, 2, 3, 9, 34, 101};
    for (context->isa = 0; context->isa <= efv_best_isa(); context->isa++)
        for (size_t i = 0; i < 5 * EFV_COUNT(sizes); i++) {
            check_spectrum(context, i % 5, sizes[i / 5], 10 * sizes[i / 5]);
            check_spectrum(context, i % 5, sizes[i / 5], sizes[i / 5] / 2);
        }
}

static void threads_change_no_bit_and_cancelling_is_heard(void **state) {
    efv_context *context = *state;
    enum { SIZE = 150, WANTED = 100 };
    const double *a = make_matrix(context, 0, SIZE, 1000);
    double *alone, *together;
    context->threads = 1;
    assert_ok(context, solve(context, a, SIZE, WANTED, &alone));
    context->threads = 3;
    assert_ok(context, solve(context, a, SIZE, WANTED, &together));
    assert_memory_equal(alone, together, sizeof *a * WANTED * SIZE);
    efv_context_cancel(context, true);
    assert_fails(context, solve(context, a, SIZE, WANTED, &alone), EFV_ERROR_CANCELLED,
                 "cancelled");
}

int main(void) {
    const struct CMUnitTest tests[] = {CONTEXT_TEST(finds_the_vectors_of_known_spectra),
                                       CONTEXT_TEST(threads_change_no_bit_and_cancelling_is_heard)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
