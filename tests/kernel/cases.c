#include "cases.h"

#include <math.h>

void set_value(problem *p, size_t row, size_t column, double value) {
    void *data = (void *)efv_row(&p->rows, row);
    if (p->rows.type == EFV_ROWS_BITS)
        ((uint8_t *)data)[column / 8] |= (uint8_t)((value > 0.5) << (7 - column % 8));
    else if (p->rows.type == EFV_ROWS_FLOAT)
        ((float *)data)[column] = (float)value;
    else
        ((double *)data)[column] = value;
}

/* Gaussians in u, or in log u, whose variances differ only if the lift has squares. */
problem make_problem(efv_context *context, recipe r) {
    efv_random random = {r.seed, 0};
    const bool bits = r.type == EFV_ROWS_BITS, squares = r.kind == EFV_LIFT_QUADRATIC;
    const size_t dimension = r.dimension, q = squares ? 2 * dimension : dimension;
    problem p = {.eta = test_memory(context, r.components * q, sizeof(double)),
                 .bias = test_memory(context, r.components, sizeof(double)),
                 .centre = test_memory(context, dimension, sizeof(double)),
                 .scale = test_memory(context, dimension, sizeof(double))};
    p.logits = (efv_logits){{r.kind, dimension, p.centre, p.scale, bits},
                            r.components,
                            p.eta,
                            p.bias,
                            EFV_FIDELITY_EXACT};
    for (size_t d = 0; d < dimension; d++) {
        p.centre[d] = r.offset - 0.1 - 0.5 * efv_random_uniform(&random);
        p.scale[d] = 0.5 + efv_random_uniform(&random);
    }

    double *means = test_memory(context, r.components * dimension, sizeof(double));
    for (size_t k = 0; k < r.components; k++) {
        p.bias[k] = random_normal(&random);
        for (size_t d = 0; d < dimension; d++) {
            const double mean = r.spread * random_normal(&random) / sqrt((double)dimension);
            const double precision =
                squares ? exp(random_normal(&random) / sqrt((double)dimension)) : 1;
            means[k * dimension + d] = mean;
            p.eta[k * q + d] = mean * precision;
            if (squares)
                p.eta[k * q + dimension + d] = -precision / 2;
            p.bias[k] += (log(precision) - mean * mean * precision) / 2;
        }
    }

    /* Rows have gaps between them, but none after the last, where a sanitizer watches. */
    p.rows = efv_rows_packed(NULL, r.type, r.rows, dimension);
    const size_t gap = r.seed % 2 * 8;
    p.rows.stride += gap;
    p.rows.data = test_memory(context, r.rows * p.rows.stride - gap, 1);
    for (size_t row = 0; row < r.rows; row++) {
        const double *mean = means + efv_random_below(&random, r.components) * dimension;
        for (size_t d = 0; d < dimension; d++) {
            const double t = mean[d] + random_normal(&random);
            const double u = r.kind == EFV_LIFT_LOG ? exp(t) + 1e-3 : t;
            set_value(&p, row, d, u / p.scale[d] + p.centre[d]);
        }
    }
    return p;
}

static double *new_statistics(efv_context *context, const problem *p) {
    const size_t q = efv_lift_length(&p->logits.lift);
    return test_memory(context, efv_statistics_length(p->logits.components, q), sizeof(double));
}

double *pass_statistics(efv_context *context, const problem *p, efv_assignment assignment) {
    double *statistics = new_statistics(context, p);
    EFV_OWNED(efv_pass) pass = NULL;
    assert_ok(context, efv_pass_new(context, &p->logits, &pass));
    assert_ok(context, efv_pass_accumulate(context, pass, assignment, &p->rows, statistics));
    return statistics;
}

double *reference_statistics(efv_context *context, const problem *p, efv_assignment assignment) {
    const efv_pass_job job = {.assignment = assignment,
                              .rows = p->rows,
                              .results.statistics = new_statistics(context, p)};
    assert_ok(context, efv_reference_pass(context, &p->logits, &job));
    return job.results.statistics;
}

static efv_pass_results new_results(efv_context *context, const problem *p) {
    const size_t rows = p->rows.count;
    return (efv_pass_results){new_statistics(context, p),
                              test_memory(context, rows * p->logits.components, sizeof(double)),
                              test_memory(context, rows, sizeof(int32_t)),
                              test_memory(context, rows, sizeof(double))};
}

/* Each component's S1 is judged against its own length, so that none hides behind another. */
static void check_statistics(const problem *p, const double *found, const double *expected,
                             double tolerance) {
    const size_t components = p->logits.components, q = efv_lift_length(&p->logits.lift);
    const double rows = (double)p->rows.count;
    assert_true(found[EFV_STATISTIC_COUNT] == rows);
    assert_close(found[EFV_STATISTIC_EVIDENCE] / rows, expected[EFV_STATISTIC_EVIDENCE] / rows,
                 tolerance);
    double total = 0;
    for (size_t k = 0; k < components; k++) {
        const size_t s0 = EFV_STATISTIC_S0 + k, s1 = EFV_STATISTIC_S0 + components + k * q;
        assert_close(found[s0], expected[s0], tolerance);
        total += found[s0];
        double error = 0, size = 1 + expected[s0];
        for (size_t i = s1; i < s1 + q; i++) {
            error += fabs(found[i] - expected[i]) / (double)q;
            size += fabs(expected[i]) / (double)q;
        }
        assert_close(error / size, 0, tolerance);
    }
    assert_close(total, rows, fmax(tolerance / 10, 1e-5)); /* dithering keeps only its mean */
}

static void check_rows(efv_context *context, const problem *p, const efv_pass_job *reference,
                       double tolerance) {
    const size_t components = p->logits.components;
    const efv_pass_results found = new_results(context, p), *expected = &reference->results;
    EFV_OWNED(efv_pass) pass = NULL;
    assert_ok(context, efv_pass_new(context, &p->logits, &pass));
    assert_ok(context, efv_pass_assign(context, pass, reference->assignment, &p->rows,
                                       found.posteriors, found.best, found.evidence));
    for (size_t row = 0; row < p->rows.count; row++) {
        const double *posteriors = expected->posteriors + row * components;
        assert_close(found.evidence[row], expected->evidence[row], tolerance);
        assert_close(posteriors[found.best[row]], posteriors[expected->best[row]], tolerance);
        for (size_t k = 0; k < components; k++)
            assert_close(found.posteriors[row * components + k], posteriors[k], tolerance);
    }
}

void check_problem(efv_context *context, const problem *p, double tolerance) {
    for (int hard = 0; hard < 2; hard++) {
        EFV_SCOPE(context);
        const efv_pass_job job = {hard ? EFV_ASSIGN_HARD : EFV_ASSIGN_ENCODE, p->rows, NULL,
                                  new_results(context, p)};
        const double *expected = job.results.statistics;
        assert_ok(context, efv_reference_pass(context, &p->logits, &job));
        FOR_EACH_ISA(context) {
            EFV_SCOPE(context);
            const bool exact = hard || p->logits.components <= 8 || p->rows.count <= 32;
            check_rows(context, p, &job, tolerance);
            check_statistics(p, pass_statistics(context, p, job.assignment), expected,
                             tolerance + (exact ? 0 : 1e-3));
            if (!hard)
                check_statistics(p, pass_statistics(context, p, EFV_ASSIGN_FIT), expected,
                                 tolerance + (exact ? 0 : 5e-3));
        }
    }
}
