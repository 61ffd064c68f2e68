/* One battery for every family in the list: its formulas must agree with each other, and with the
 * samples that it draws. */
#include "family/draw.h"
#include "family/family.h"
#include "support.h"

enum { SIDE = 3, MOST = 12, DRAWS = 40000 };

/* One component with a lift that centres and scales, with everything derived from it. */
typedef struct subject {
    const efv_family *family;
    efv_hyper hyper;
    size_t q;
    double shared[6][MOST], parameters[2][MOST], work[8 * MOST];
    efv_component component;
    double eta[MOST], mean[MOST], constant;
} subject;

static void lift(const subject *s, const double *x, double *t) {
    for (size_t d = 0; d < s->hyper.dimension; d++) {
        const double u = (x[d] - s->hyper.centre[d]) * s->hyper.scale[d];
        t[d] = s->family->lift == EFV_LIFT_LOG ? log(u) : u;
        if (s->family->lift == EFV_LIFT_QUADRATIC)
            t[s->hyper.dimension + d] = u * u;
    }
}

static void take_triangle(const subject *s, double *x) {
    for (size_t i = 0, d = 0; i < s->hyper.side; i++)
        for (size_t j = i; j < SIDE; j++)
            x[d++] = x[i * SIDE + j];
}

/* Any row of the support will do. */
static void invent_row(const subject *s, efv_random *random, double *x) {
    const efv_interval range = s->family->range;
    double sum = 0, v[SIDE];
    for (size_t i = 0; i < SIDE; i++) {
        const double value = efv_random_uniform(random) * fmin(range.highest + 1, 5 * (i + 1.0));
        sum += x[i] = v[i] = range.whole ? floor(value) : value;
    }
    for (size_t i = 0; i < SIDE && s->family->lift == EFV_LIFT_LOG; i++)
        x[i] /= sum;
    for (size_t i = 0, d = 0; i < s->hyper.side; i++)
        for (size_t j = i; j < SIDE; j++)
            x[d++] = v[i] * v[j];
}

static void fit(subject *s, const double *t) {
    s->family->refit(&s->hyper, t, s->component, s->work);
    s->constant = s->family->natural(&s->hyper, s->component, s->eta, s->mean, s->work);
    for (size_t j = 0; j < s->q; j++)
        s->eta[j] += s->hyper.reference[j];
}

/* False past the end of the list, which the centroid follows. */
static bool make_subject(size_t index, subject *s) {
    const efv_family *family = efv_family_at(index);
    if (!family && !efv_family_at(index - 1))
        return false;
    *s = (subject){.family = family ? family : &efv_centroid};
    const size_t dimension = s->family->matrix ? SIDE * (SIDE + 1) / 2 : SIDE;
    s->q = s->family->lift == EFV_LIFT_QUADRATIC ? 2 * dimension : dimension;
    s->component = (efv_component){s->parameters[0], s->parameters[1]};
    s->hyper = (efv_hyper){.dimension = dimension,
                           .side = s->family->matrix ? SIDE : 0,
                           .variables = SIDE,
                           .q = s->q,
                           .floor = 1e-9,
                           .concentration = 1e4,
                           .degrees = 7.5,
                           .selective = 1,
                           .origin = s->shared[0],
                           .spread = s->shared[1],
                           .centre = s->shared[2],
                           .scale = s->shared[3],
                           .reference = s->shared[4],
                           .search_floor = s->shared[5]};
    for (size_t d = 0; d < dimension; d++) {
        s->hyper.origin[d] = s->hyper.scale[d] = 1;
        s->hyper.spread[d] = 5 + 20 * (double)d;
    }
    if (s->family->set_lift)
        s->family->set_lift(&s->hyper);
    efv_random random = {index, 0};
    double x[MOST] = {0}, t[MOST] = {0}, average[MOST] = {0};
    for (int row = 0; row < 20; row++) {
        invent_row(s, &random, x);
        lift(s, x, t);
        for (size_t j = 0; j < s->q; j++)
            average[j] += t[j] / 20;
    }
    fit(s, average);
    for (size_t j = 0; j < s->q; j++)
        assert_close(s->mean[j], average[j], 1e-9); /* H inverts E[T] */
    return true;
}

static void normalise(subject *s, bool block, double *r) {
    double cross[MOST] = {0}, scale[MOST] = {0}, coupling[MOST] = {0};
    s->family->normalizer(&s->hyper, s->component, block, (efv_normalizer){cross, scale, coupling},
                          s->work);
    for (size_t j = s->hyper.dimension; j < s->q; j++)
        r[j] += cross[j - s->hyper.dimension] * r[j - s->hyper.dimension];
    for (size_t j = 0; j < s->q; j++)
        r[j] *= scale[j];
    if (block && s->family->couple)
        s->family->couple(&s->hyper, coupling, false, r, s->work);
}

static double dot(const double *a, const double *b, size_t count) {
    double sum = 0;
    for (size_t j = 0; j < count; j++)
        sum += a[j] * b[j];
    return sum;
}

/* As E[T] moves, d psi = <E[T], d eta>; and d eta / d E[T] is the inverse information, L^T L. */
static void gradients_and_information_match_differences(void **state) {
    (void)state;
    const double step = 1e-5;
    subject s, high, low;
    for (size_t index = 0; make_subject(index, &s); index++) {
        double columns[MOST][MOST] = {0};
        for (size_t j = 0; j < s.q; j++) {
            columns[j][j] = 1;
            normalise(&s, true, columns[j]);
        }
        make_subject(index, &high);
        make_subject(index, &low);
        for (size_t j = 0; j < s.q; j++) {
            double t[MOST], slope[MOST] = {0};
            memcpy(t, s.mean, sizeof t);
            t[j] += step;
            fit(&high, t);
            t[j] -= 2 * step;
            fit(&low, t);
            for (size_t i = 0; i < s.q; i++) {
                slope[i] = (high.eta[i] - low.eta[i]) / (2 * step);
                assert_close(slope[i], dot(columns[i], columns[j], s.q), 1e-5);
            }
            assert_close((low.constant - high.constant) / (2 * step), dot(s.mean, slope, s.q),
                         1e-5);
        }
    }
}

/* The paper estimates the information from samples; the closed forms must whiten them. */
static void normalisers_whiten_samples(void **state) {
    (void)state;
    subject s;
    for (size_t index = 0; make_subject(index, &s); index++) {
        efv_random random = {7, 0};
        double sums[MOST] = {0}, products[MOST][MOST] = {0}, squares[MOST] = {0};
        for (int draw = 0; draw < DRAWS; draw++) {
            double x[MOST], block[MOST] = {0}, diagonal[MOST] = {0};
            s.family->sample(&s.hyper, s.component, &random, x, s.work);
            take_triangle(&s, x);
            lift(&s, x, block);
            for (size_t j = 0; j < s.q; j++)
                diagonal[j] = block[j] -= s.mean[j];
            normalise(&s, true, block);
            normalise(&s, false, diagonal);
            for (size_t i = 0; i < s.q; i++) {
                sums[i] += block[i] / DRAWS;
                squares[i] += diagonal[i] * diagonal[i] / DRAWS;
                for (size_t j = 0; j <= i; j++)
                    products[i][j] += block[i] * block[j] / DRAWS;
            }
        }
        for (size_t i = 0; i < s.q; i++) {
            assert_close(sums[i], 0, 0.02);
            assert_close(squares[i], 1, 0.03);
            for (size_t j = 0; j <= i; j++)
                assert_close(products[i][j], i == j, 0.035);
        }
    }
}

static void coupling_has_the_transpose_it_claims(void **state) {
    (void)state;
    subject s;
    for (size_t index = 0; make_subject(index, &s); index++) {
        if (!s.family->couple)
            continue;
        double scale[MOST], coupling[MOST], forward[MOST][MOST] = {0}, backward[MOST][MOST] = {0};
        s.family->normalizer(&s.hyper, s.component, true, (efv_normalizer){NULL, scale, coupling},
                             s.work);
        for (size_t j = 0; j < s.q; j++) {
            forward[j][j] = backward[j][j] = 1;
            s.family->couple(&s.hyper, coupling, false, forward[j], s.work);
            s.family->couple(&s.hyper, coupling, true, backward[j], s.work);
        }
        for (size_t i = 0; i < s.q; i++)
            for (size_t j = 0; j < s.q; j++)
                assert_close(forward[i][j], backward[j][i], 1e-12);
    }
}

static void dirichlet_step_converges_from_sparse_to_concentrated(void **state) {
    (void)state;
    subject s = {0};
    for (size_t index = 0; s.family != &efv_dirichlet; index++)
        assert_true(make_subject(index, &s));
    s.hyper.concentration = 1e12;
    efv_random random = {3, 0};
    for (int trial = 0; trial < 500; trial++) {
        double alpha[SIDE], t[MOST];
        for (size_t d = 0; d < SIDE; d++)
            alpha[d] = pow(10, 8 * efv_random_uniform(&random) - 3);
        s.family->natural(&s.hyper, (efv_component){alpha, NULL}, s.eta, t, s.work);
        fit(&s, t);
        for (size_t d = 0; d < SIDE; d++)
            assert_close(s.component.first[d] / alpha[d], 1, 1e-5);
    }
    s.hyper.concentration = 1e4;
    fit(&s, (double[MOST]){log(0.2), log(0.3), log(0.5)}); /* identical rows */
    assert_close(s.component.first[2], 5e3, 1e-2);
}

static void large_counts_have_the_right_mean_and_variance(void **state) {
    (void)state;
    static const double rates[] = {0.01, 127, 129, 5e3, 1e9};
    efv_random random = {1, 0};
    for (size_t i = 0; i < EFV_COUNT(rates); i++) {
        double sum = 0, squares = 0;
        for (int draw = 0; draw < 10000; draw++) {
            const double z = (efv_draw_poisson(&random, rates[i]) - rates[i]) / sqrt(rates[i]);
            sum += z / 10000;
            squares += z * z / 10000;
        }
        assert_close(sum, 0, 0.04);
        assert_close(squares, 1, rates[i] < 1 ? 0.2 : 0.03);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gradients_and_information_match_differences),
        cmocka_unit_test(normalisers_whiten_samples),
        cmocka_unit_test(coupling_has_the_transpose_it_claims),
        cmocka_unit_test(dirichlet_step_converges_from_sparse_to_concentrated),
        cmocka_unit_test(large_counts_have_the_right_mean_and_variance)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
