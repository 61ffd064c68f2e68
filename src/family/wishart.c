/* Positive definite D x D matrices (Table 1), with scale V = C C^T and known degrees of freedom n:
 *     T = the upper triangle of X,   <eta, T> = -trace(V^-1 X) / 2,   H: V = t / n,
 *     psi = log Gamma_D(n / 2) + n/2 log |2 V|,   L R = C^-1 R C^-T / sqrt n (2 n on the diagonal).
 * The matrices are small, so the factorisations are written out. */
#include "family/draw.h"
#include "family/family.h"

/* A matrix counts as semi-definite if it is definite once its diagonal has grown by this share,
 * which covers rounding to float16, and by NOISE times its largest entry. */
static double rounding(size_t side) { return 1e-3 * sqrt((double)side); }
#define NOISE 0x1p-40

static void unpack(size_t side, const double *triangle, double *matrix) {
    for (size_t i = 0; i < side; i++)
        for (size_t j = i; j < side; j++)
            matrix[i * side + j] = matrix[j * side + i] = *triangle++;
}

/* Replaces a matrix by its lower Cholesky factor, and returns the logarithm of its determinant.
 * That is NaN unless every pivot keeps more than `margin` of its diagonal entry. */
static double factorise(size_t side, double *matrix, double margin) {
    double log_determinant = 0;
    for (size_t i = 0; i < side; i++) {
        double *row = matrix + i * side;
        for (size_t j = 0; j <= i; j++) {
            const double *above = matrix + j * side;
            double rest = row[j];
            for (size_t k = 0; k < j; k++)
                rest -= row[k] * above[k];
            if (j == i && !(rest > margin * fabs(row[i])))
                return NAN;
            row[j] = j < i ? rest / above[j] : sqrt(rest);
        }
        log_determinant += 2 * log(row[i]);
        memset(row + i + 1, 0, (side - i - 1) * sizeof *row);
    }
    return log_determinant;
}

/* Adds the least ridge, from `ridge` up in steps of ten, that makes a matrix safely definite.
 * Returns the logarithm of its determinant. */
static double make_definite(const efv_hyper *hyper, double ridge, double *matrix, double *work) {
    const size_t side = hyper->side;
    for (int attempt = 0; attempt < 64; attempt++) {
        memcpy(work, matrix, side * side * sizeof *work);
        const double log_determinant = factorise(side, work, 1e-9);
        if (!isnan(log_determinant))
            return log_determinant;
        for (size_t i = 0; i < side; i++)
            matrix[i * side + i] += ridge * hyper->spread[i];
        ridge *= 10;
    }
    return NAN;
}

static double last_resort_ridge(const efv_hyper *hyper) { return fmax(hyper->smoothing, 1e-6); }

/* Writes the inverse of the Cholesky factor of V in the lift's units, and returns log |V| there. */
static double whitener(const efv_hyper *hyper, const double *v, double *inverse, double *work) {
    const size_t side = hyper->side;
    for (size_t i = 0, d = 0; i < side; i++)
        for (size_t j = i; j < side; j++, d++)
            work[j * side + i] = v[j * side + i] * hyper->scale[d];
    const double log_determinant = factorise(side, work, 0);
    memset(inverse, 0, side * side * sizeof *inverse);
    for (size_t i = 0; i < side && !isnan(log_determinant); i++)
        for (size_t j = 0; j <= i; j++) {
            double rest = i == j;
            for (size_t k = j; k < i; k++)
                rest -= work[i * side + k] * inverse[k * side + j];
            inverse[i * side + j] = rest / work[i * side + i];
        }
    return log_determinant;
}

static size_t screen(const efv_screens *screens, const efv_rows *rows, double *work) {
    return screens->indefinite(rows, (float)rounding(rows->side) / 2, NOISE / 2, (float *)work);
}

static efv_verdict inspect(efv_context *context, const efv_rows *rows, double *x, double *work) {
    const size_t side = rows->side;
    unpack(side, x, work);
    double largest = 0;
    for (size_t i = 0; i < side; i++)
        largest = fmax(largest, work[i * side + i]);
    for (size_t i = 0; i < side; i++) {
        double *variance = &work[i * side + i];
        if (*variance < -NOISE * largest)
            return EFV_FAIL(context, EFV_ROW_OUTSIDE,
                            "has %g on its diagonal, but the wishart family needs positive "
                            "semi-definite matrices",
                            *variance);
        *variance += *variance * rounding(side) + NOISE * largest + DBL_MIN;
    }
    if (isnan(factorise(side, work, 0)))
        return EFV_FAIL(context, EFV_ROW_OUTSIDE,
                        "has a negative eigenvalue, but the wishart family needs positive "
                        "semi-definite matrices");
    return EFV_ROW_FINE;
}

static void calibrate(efv_hyper *hyper, const efv_moments *moments) {
    memcpy(hyper->spread, moments->mean, hyper->side * sizeof *hyper->spread);
}

/* The lift adds the ridge. It does not centre, which would erase the entries of flat patches. */
static void set_lift(efv_hyper *hyper) {
    for (size_t i = 0, d = 0; i < hyper->side; i++) {
        if (hyper->selective == 0)
            hyper->centre[d] = -hyper->smoothing * hyper->spread[i];
        for (size_t j = i; j < hyper->side; j++)
            hyper->scale[d++] =
                efv_unit_scale(sqrt(hyper->spread[i])) * efv_unit_scale(sqrt(hyper->spread[j]));
    }
}

static double natural(const efv_hyper *hyper, efv_component component, double *eta, double *mean,
                      double *work) {
    const size_t side = hyper->side;
    const double *v = component.first, n = hyper->degrees;
    double *inverse = work + side * side;
    double log_determinant = whitener(hyper, v, inverse, work);
    double psi = (double)side * ((double)side - 1) / 4 * log(M_PI);
    for (size_t i = 0, d = 0; i < side; i++) {
        log_determinant += log(2 / hyper->scale[d]);
        psi += efv_log_gamma((n - (double)i) / 2);
        for (size_t j = i; j < side; j++, d++) {
            const double size = sqrt(v[i * side + i]) * sqrt(v[j * side + j]);
            if (!(fabs(v[i * side + j] - v[j * side + i]) <= 1e-5 * size))
                return NAN;
            double precision = 0;
            for (size_t k = j; k < side; k++)
                precision += inverse[k * side + i] * inverse[k * side + j];
            eta[d] = i == j ? -precision / 2 : -precision;
            mean[d] = n * v[j * side + i] * hyper->scale[d];
        }
    }
    return -psi - n / 2 * log_determinant;
}

static void refit(const efv_hyper *hyper, const double *t, efv_component component, double *work) {
    for (size_t d = 0; d < hyper->dimension; d++)
        work[d] = t[d] / hyper->scale[d] / hyper->degrees;
    unpack(hyper->side, work, component.first);
    make_definite(hyper, last_resort_ridge(hyper) / hyper->degrees, component.first, work);
}

/* Only log h takes the determinant of a row, so only here must a singular one gain a ridge. */
static double log_h(const efv_hyper *hyper, const double *x, double *work) {
    const size_t side = hyper->side;
    unpack(side, x, work);
    for (size_t i = 0; i < side; i++)
        work[i * side + i] -= hyper->centre[efv_variable_column(hyper, i)];
    return (hyper->degrees - (double)side - 1) / 2 *
           make_definite(hyper, last_resort_ridge(hyper), work, work + side * side);
}

static double mean_of(const efv_hyper *hyper, efv_component component, size_t i) {
    return hyper->degrees * component.first[i * hyper->side + i];
}

/* Bartlett's decomposition: X = (C A)(C A)^T, where V = C C^T and A is random and triangular. */
static void sample(const efv_hyper *hyper, efv_component component, efv_random *random, double *x,
                   double *work) {
    const size_t side = hyper->side, size = side * side;
    double *factor = memcpy(work, component.first, size * sizeof *work);
    double *product = memset(work + size, 0, size * sizeof *work);
    factorise(side, factor, 0);
    for (size_t k = 0; k < side; k++)
        for (size_t j = 0; j <= k; j++) {
            const double shape = (hyper->degrees - (double)k) / 2;
            const double a =
                j < k ? efv_draw_normal(random) : sqrt(2 * exp(efv_draw_log_gamma(random, shape)));
            for (size_t i = k; i < side; i++)
                product[i * side + j] += factor[i * side + k] * a;
        }
    for (size_t i = 0; i < side; i++)
        for (size_t j = 0; j <= i; j++) {
            double sum = 0;
            for (size_t k = 0; k <= j; k++)
                sum += product[i * side + k] * product[j * side + k];
            x[i * side + j] = x[j * side + i] = sum;
        }
}

static void normalizer(const efv_hyper *hyper, efv_component component, bool block,
                       efv_normalizer out, double *work) {
    const size_t side = hyper->side;
    const double *v = component.first;
    if (block)
        whitener(hyper, v, out.coupling, work);
    for (size_t i = 0, d = 0; i < side; i++)
        for (size_t j = i; j < side; j++, d++) {
            const double size = sqrt(v[i * side + i]) * sqrt(v[j * side + j]);
            const double deviation = block ? 1 : hypot(size, v[j * side + i]) * hyper->scale[d];
            out.scale[d] = 1 / (sqrt(hyper->degrees) * deviation);
        }
}

/* Z = A R A^T with A the whitener, and then its diagonal over sqrt 2. An entry off the diagonal
 * stands for two, which gives the transpose its factors. */
static void couple(const efv_hyper *hyper, const double *coupling, bool transposed, double *r,
                   double *work) {
    const size_t side = hyper->side;
    const size_t down = transposed ? 1 : side, across = transposed ? side : 1;
    double *restrict matrix = work, *restrict row = work + side * side;
    unpack(side, r, matrix);
    for (size_t i = 0; i < side && transposed; i++)
        matrix[i * side + i] *= M_SQRT2;
    for (size_t i = 0; i < side; i++) {
        memset(row, 0, side * sizeof *row);
        for (size_t k = transposed ? i : 0; k < (transposed ? side : i + 1); k++)
            for (size_t j = 0; j < side; j++)
                row[j] += coupling[i * down + k * across] * matrix[k * side + j];
        for (size_t j = i; j < side; j++) {
            double sum = 0;
            for (size_t k = transposed ? j : 0; k < (transposed ? side : j + 1); k++)
                sum += row[k] * coupling[j * down + k * across];
            *r++ = i < j ? sum : sum * (transposed ? 0.5 : M_SQRT1_2);
        }
    }
}

/* The logarithms of the diagonal, and Fisher's z of the correlations, scaled to the same variance.
 * Without the second, matrices that differ only in shape would look alike. */
static void embed(const efv_hyper *hyper, double *x) {
    const size_t side = hyper->side;
    const double ridge = fmax(hyper->smoothing, 1e-9), bound = 0.99;
    for (size_t i = 0; i < side; i++) {
        double *variance = &x[efv_variable_column(hyper, i)];
        *variance = sqrt(fmax(*variance, 0) + ridge * hyper->spread[i]);
    }
    for (size_t i = 0, d = 0; i < side; i++) {
        double *deviation = &x[d++];
        for (size_t j = i + 1; j < side; j++, d++) {
            const double correlation = x[d] / *deviation / x[efv_variable_column(hyper, j)];
            x[d] = M_SQRT2 * atanh(bound * fmax(fmin(correlation, 1), -1));
        }
        *deviation = log(*deviation * *deviation / hyper->spread[i]);
    }
}

/* A diagonal entry is a scaled chi-squared, whose logarithm has a variance near 2 / (n - 1). */
static double degrees(const efv_hyper *hyper, double variance) {
    return fmax(round(1 + 2 / fmax(variance, 2.0 / 999)), (double)hyper->side + 1);
}

const efv_family efv_wishart = {
    .name = "wishart",
    .parameters = {"scale"},
    .requirement = "symmetric positive definite scale matrices",
    .lift = EFV_LIFT_LINEAR,
    .smoothing = 1e-3,
    .smoothed = true,
    .matrix = true,
    .range = {-DBL_MAX, DBL_MAX, false},
    .screen = screen,
    .inspect = inspect,
    .calibrate = calibrate,
    .set_lift = set_lift,
    .natural = natural,
    .refit = refit,
    .log_h = log_h,
    .mean = mean_of,
    .sample = sample,
    .normalizer = normalizer,
    .couple = couple,
    .embed = embed,
    .degrees = degrees,
};
