/* Proportions that sum to 1 (Table 1). With a the sum of alpha, and F the digamma function:
 *     T = log x,   eta = alpha - 1,   psi = sum log Gamma(alpha) - log Gamma(a),
 *     H solves F(alpha) - F(a) = t by Newton's method,   I = diag F'(alpha) - F'(a) 1 1^T. */
#include "family/draw.h"
#include "family/family.h"

#define DEFAULT_SMOOTHING 1e-3
/* A sum this close to 1 is left as it is. */
#define EXACT_SUM 4e-6

typedef struct polygamma {
    double digamma, trigamma;
} polygamma;

/* By the recurrences up to 10, then the asymptotic series. */
static polygamma polygammas(double x) {
    polygamma f = {0, 0};
    for (int step = 0; step < 10 && x < 10; step++) {
        const double inverse = 1 / x++;
        f.digamma -= inverse;
        f.trigamma += inverse * inverse;
    }
    static const double bernoulli_numbers[] = {1.0 / 6,   -1.0 / 30, 1.0 / 42,
                                               -1.0 / 30, 5.0 / 66,  -691.0 / 2730};
    const double inverse = 1 / x, square = inverse * inverse;
    double first = 0, second = 0;
#pragma GCC unroll 6
    for (size_t n = EFV_COUNT(bernoulli_numbers); n > 0; n--) {
        first = (first + bernoulli_numbers[n - 1] / (2.0 * (double)n)) * square;
        second = (second + bernoulli_numbers[n - 1]) * square;
    }
    f.digamma += log(x) - inverse / 2 - first;
    f.trigamma += inverse * (1 + inverse / 2 + second);
    return f;
}

static double sum_of(const double *values, size_t count) {
    double sum = 0;
    for (size_t d = 0; d < count; d++)
        sum += values[d];
    return sum;
}

static size_t screen(const efv_screens *screens, const efv_rows *rows, double *work) {
    return rows->dimension < 2 ? 0 : screens->off_simplex(rows, EXACT_SUM / 2);
}

/* Rounding to float16 or three decimals moves a sum. That would shift a narrow component's logit.
 */
static efv_verdict inspect(efv_context *context, const efv_rows *rows, double *x, double *work) {
    if (rows->dimension < 2)
        return EFV_FAIL(context, EFV_ROW_OUTSIDE,
                        "has one column, but the dirichlet family needs at least two");
    const double sum = sum_of(x, rows->dimension);
    if (fabs(sum - 1) <= EXACT_SUM)
        return EFV_ROW_FINE;
    if (fabs(sum - 1) > fmin(1e-3 + 5e-4 * (double)rows->dimension, 0.1))
        return EFV_FAIL(context, EFV_ROW_OUTSIDE,
                        "sums to %.6g, but the dirichlet family needs rows that sum to 1%s", sum,
                        sum > 0 ? " (divide each row by its sum)" : " (drop empty rows)");
    for (size_t d = 0; d < rows->dimension; d++)
        x[d] /= sum;
    return EFV_ROW_CORRECTED;
}

/* The logarithm of zero is not finite, so without smoothing the rows with zeros still get some. */
static void calibrate(efv_hyper *hyper, const efv_moments *moments) {
    if (hyper->smoothing < 1e-30) {
        hyper->smoothing = DEFAULT_SMOOTHING;
        hyper->selective = 1;
    }
}

/* The lift makes (1 - smoothing) x + smoothing / D. */
static void set_lift(efv_hyper *hyper) {
    for (size_t d = 0; d < hyper->dimension && hyper->selective == 0; d++) {
        hyper->scale[d] = 1 - hyper->smoothing;
        hyper->centre[d] = -hyper->smoothing / (double)hyper->dimension / hyper->scale[d];
    }
}

static void smooth(const efv_hyper *hyper, double *x) {
    const double kept = 1 - hyper->smoothing, added = hyper->smoothing / (double)hyper->dimension;
    for (size_t d = 0; d < hyper->dimension; d++)
        x[d] = kept * x[d] + added;
}

static double natural(const efv_hyper *hyper, efv_component component, double *eta, double *mean,
                      double *work) {
    const double *alpha = component.first, total = sum_of(alpha, hyper->dimension);
    const double of_total = polygammas(total).digamma;
    double psi = -efv_log_gamma(total);
    for (size_t d = 0; d < hyper->dimension; d++) {
        if (!(alpha[d] > 0) || hyper->dimension < 2)
            return NAN;
        eta[d] = alpha[d] - 1;
        mean[d] = polygammas(alpha[d]).digamma - of_total;
        psi += efv_log_gamma(alpha[d]);
    }
    return -psi;
}

/* Returns the largest relative change. The Hessian is diagonal plus rank one. */
static double newton_step(size_t dimension, const double *t, double *alpha, double *work) {
    double *step = work, *inverse = work + dimension;
    const polygamma total = polygammas(sum_of(alpha, dimension));
    for (size_t d = 0; d < dimension; d++) {
        const polygamma own = polygammas(alpha[d]);
        inverse[d] = 1 / own.trigamma;
        step[d] = (t[d] - own.digamma + total.digamma) * inverse[d];
    }
    const double shared =
        sum_of(step, dimension) / (1 / total.trigamma - sum_of(inverse, dimension));
    if (!isfinite(shared))
        return 0;
    double length = 1, largest = 0;
    for (size_t d = 0; d < dimension; d++) {
        step[d] += shared * inverse[d];
        while (alpha[d] + length * step[d] <= 0 && length > 0)
            length /= 2;
    }
    for (size_t d = 0; d < dimension; d++) {
        alpha[d] += length * step[d];
        largest = fmax(largest, fabs(length * step[d]) / alpha[d]);
    }
    return largest;
}

static void refit(const efv_hyper *hyper, const double *t, efv_component component, double *work) {
    const size_t dimension = hyper->dimension;
    const double half_free = ((double)dimension - 1) / 2;
    double *alpha = component.first, *capped = work, sum = 0;
    for (size_t d = 0; d < dimension; d++)
        sum += exp(t[d]);
    /* The sum of alpha is near half_free / gap, and identical rows leave no gap at all. */
    const double gap = fmax(1 - sum, fmin(half_free / hyper->concentration, 0.5));
    const double shift = gap > 1 - sum ? log((1 - gap) / sum) : 0, log_total = log(half_free / gap);
    for (size_t d = 0; d < dimension; d++) {
        capped[d] = t[d] + shift;
        const double y = capped[d] + log_total, euler = 0.5772156649;
        alpha[d] = y >= -2.22 ? exp(y) + 0.5 : -1 / (y + euler); /* near the inverse digamma */
    }
    /* Convergence is quadratic, so the error left is about the square of the last step. */
    for (int iteration = 0; iteration < 100; iteration++)
        if (newton_step(dimension, capped, alpha, work + dimension) < 1e-5)
            break;
}

static void sample(const efv_hyper *hyper, efv_component component, efv_random *random, double *x,
                   double *work) {
    double largest = -INFINITY;
    for (size_t d = 0; d < hyper->dimension; d++) {
        x[d] = efv_draw_log_gamma(random, component.first[d]);
        largest = fmax(largest, x[d]);
    }
    for (size_t d = 0; d < hyper->dimension; d++)
        x[d] = exp(x[d] - largest);
    const double sum = sum_of(x, hyper->dimension);
    for (size_t d = 0; d < hyper->dimension; d++)
        x[d] /= sum;
}

/* After scaling, the information is the identity less u u^T. The coupling holds u and the factor
 * that makes 1 + factor u u^T its inverse root. */
static void normalizer(const efv_hyper *hyper, efv_component component, bool block,
                       efv_normalizer out, double *work) {
    const double shared = polygammas(sum_of(component.first, hyper->dimension)).trigamma;
    double length = 0;
    for (size_t d = 0; d < hyper->dimension; d++) {
        const double own = polygammas(component.first[d]).trigamma;
        out.scale[d] = 1 / sqrt(block ? own : own - shared);
        if (block)
            out.coupling[d] = sqrt(shared / own);
        length += shared / own;
    }
    if (block)
        out.coupling[hyper->dimension] = 1 / (sqrt(1 - length) + 1 - length);
}

static void couple(const efv_hyper *hyper, const double *coupling, bool transposed, double *r,
                   double *work) {
    double along = 0;
    for (size_t d = 0; d < hyper->dimension; d++)
        along += coupling[d] * r[d];
    along *= coupling[hyper->dimension];
    for (size_t d = 0; d < hyper->dimension; d++)
        r[d] += along * coupling[d];
}

/* Euclidean distance between roots is Hellinger's distance. */
static void embed(const efv_hyper *hyper, double *x) {
    for (size_t d = 0; d < hyper->dimension; d++)
        x[d] = sqrt(x[d]);
}

const efv_family efv_dirichlet = {
    .name = "dirichlet",
    .parameters = {"alpha"},
    .requirement = "at least two finite alphas, all above zero",
    .lift = EFV_LIFT_LOG,
    .smoothing = DEFAULT_SMOOTHING,
    .smoothed = true,
    .concentrated = true,
    .range = {0, DBL_MAX, false},
    .support = "proportions that are not negative",
    .narrowness = 3,
    .screen = screen,
    .inspect = inspect,
    .calibrate = calibrate,
    .set_lift = set_lift,
    .smooth = smooth,
    .natural = natural,
    .refit = refit,
    .sample = sample,
    .normalizer = normalizer,
    .couple = couple,
    .embed = embed,
};
