/* Symmetric positive definite matrices: T is the upper triangle, with parameter scale V and known
 * degrees of freedom n. The matrices are small, so the factorisations are written out. */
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
static double make_definite(const efv_frame *frame, double ridge, double *matrix, double *work) {
    const size_t side = frame->side;
    for (int attempt = 0; attempt < 64; attempt++) {
        memcpy(work, matrix, side * side * sizeof *work);
        const double log_determinant = factorise(side, work, 1e-9);
        if (!isnan(log_determinant))
            return log_determinant;
        for (size_t i = 0; i < side; i++)
            matrix[i * side + i] += ridge * frame->spread[i];
        ridge *= 10;
    }
    return NAN;
}

static double last_resort_ridge(const efv_frame *frame) { return fmax(frame->smoothing, 1e-6); }

/* Writes the inverse of the Cholesky factor of V in the lift's units, and returns log |V| there. */
static double whitener(const efv_frame *frame, const double *v, double *inverse, double *work) {
    const size_t side = frame->side;
    for (size_t i = 0, d = 0; i < side; i++)
        for (size_t j = i; j < side; j++, d++)
            work[j * side + i] = v[j * side + i] * frame->scale[d];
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

static void calibrate(efv_frame *frame, const efv_moments *moments) {
    memcpy(frame->spread, moments->mean, frame->side * sizeof *frame->spread);
}

/* The lift adds the ridge. It does not centre, which would erase the entries of flat patches. */
static void place(efv_frame *frame) {
    for (size_t i = 0, d = 0; i < frame->side; i++) {
        if (frame->selective == 0)
            frame->centre[d] = -frame->smoothing * frame->spread[i];
        for (size_t j = i; j < frame->side; j++)
            frame->scale[d++] =
                efv_unit_scale(sqrt(frame->spread[i])) * efv_unit_scale(sqrt(frame->spread[j]));
    }
}

static double natural(const efv_frame *frame, efv_component component, double *eta, double *mean,
                      double *work) {
    const size_t side = frame->side;
    const double *v = component.first, n = frame->degrees;
    double *inverse = work + side * side;
    double log_determinant = whitener(frame, v, inverse, work);
    double psi = (double)side * ((double)side - 1) / 4 * log(M_PI);
    for (size_t i = 0, d = 0; i < side; i++) {
        log_determinant += log(2 / frame->scale[d]);
        psi += efv_log_gamma((n - (double)i) / 2);
        for (size_t j = i; j < side; j++, d++) {
            const double size = sqrt(v[i * side + i]) * sqrt(v[j * side + j]);
            if (!(fabs(v[i * side + j] - v[j * side + i]) <= 1e-5 * size))
                return NAN;
            double precision = 0;
            for (size_t k = j; k < side; k++)
                precision += inverse[k * side + i] * inverse[k * side + j];
            eta[d] = i == j ? -precision / 2 : -precision;
            mean[d] = n * v[j * side + i] * frame->scale[d];
        }
    }
    return -psi - n / 2 * log_determinant;
}

static void refit(const efv_frame *frame, const double *t, efv_component component, double *work) {
    for (size_t d = 0; d < frame->dimension; d++)
        work[d] = t[d] / frame->scale[d] / frame->degrees;
    unpack(frame->side, work, component.first);
    make_definite(frame, last_resort_ridge(frame) / frame->degrees, component.first, work);
}

/* T is linear, so this alone needs a singular row to be smoothed. */
static double log_h(const efv_frame *frame, const double *x, double *work) {
    const size_t side = frame->side;
    unpack(side, x, work);
    for (size_t i = 0; i < side; i++)
        work[i * side + i] -= frame->centre[efv_variable_column(frame, i)];
    return (frame->degrees - (double)side - 1) / 2 *
           make_definite(frame, last_resort_ridge(frame), work, work + side * side);
}

static void moments(const efv_frame *frame, efv_component component, double *mean,
                    double *variance) {
    (void)variance;
    for (size_t i = 0; i < frame->side; i++)
        mean[i] = frame->degrees * component.first[i * frame->side + i];
}

/* Bartlett's decomposition: X = (C A)(C A)^T, where V = C C^T and A is random and triangular. */
static void sample(const efv_frame *frame, efv_component component, efv_random *random, double *x,
                   double *work) {
    const size_t side = frame->side, size = side * side;
    double *factor = memcpy(work, component.first, size * sizeof *work);
    double *product = memset(work + size, 0, size * sizeof *work);
    factorise(side, factor, 0);
    for (size_t k = 0; k < side; k++)
        for (size_t j = 0; j <= k; j++) {
            const double shape = (frame->degrees - (double)k) / 2;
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

static void normalizer(const efv_frame *frame, efv_component component, bool block,
                       efv_normalizer out, double *work) {
    const size_t side = frame->side;
    const double *v = component.first;
    if (block)
        whitener(frame, v, out.coupling, work);
    for (size_t i = 0, d = 0; i < side; i++)
        for (size_t j = i; j < side; j++, d++) {
            const double size = sqrt(v[i * side + i]) * sqrt(v[j * side + j]);
            const double deviation = block ? 1 : hypot(size, v[j * side + i]) * frame->scale[d];
            out.scale[d] = 1 / (sqrt(frame->degrees) * deviation);
        }
}

/* Z = A R A^T with A the whitener, and then its diagonal over sqrt 2. An entry off the diagonal
 * stands for two, which gives the transpose its factors. */
static void couple(const efv_frame *frame, const double *coupling, bool transposed, double *r,
                   double *work) {
    const size_t side = frame->side;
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
static void embed(const efv_frame *frame, double *x) {
    const size_t side = frame->side;
    const double ridge = fmax(frame->smoothing, 1e-9), bound = 0.99;
    for (size_t i = 0; i < side; i++) {
        double *variance = &x[efv_variable_column(frame, i)];
        *variance = sqrt(fmax(*variance, 0) + ridge * frame->spread[i]);
    }
    for (size_t i = 0, d = 0; i < side; i++) {
        double *deviation = &x[d++];
        for (size_t j = i + 1; j < side; j++, d++) {
            const double correlation = x[d] / *deviation / x[efv_variable_column(frame, j)];
            x[d] = M_SQRT2 * atanh(bound * fmax(fmin(correlation, 1), -1));
        }
        *deviation = log(*deviation * *deviation / frame->spread[i]);
    }
}

/* A diagonal entry is a scaled chi-squared, whose logarithm has a variance near 2 / (n - 1). */
static double degrees(const efv_frame *frame, double variance) {
    return fmax(round(1 + 2 / fmax(variance, 2.0 / 999)), (double)frame->side + 1);
}

const efv_family efv_wishart = {
    .name = "wishart",
    .parameters = {"scale"},
    .requirement = "symmetric positive definite scale matrices",
    .lift = EFV_LIFT_LINEAR,
    .floor = 1e-3,
    .smoothing = 1e-3,
    .smoothed = true,
    .matrix = true,
    .range = {-DBL_MAX, DBL_MAX, false},
    .support = "finite numbers",
    .screen = screen,
    .inspect = inspect,
    .calibrate = calibrate,
    .place = place,
    .natural = natural,
    .refit = refit,
    .log_h = log_h,
    .moments = moments,
    .sample = sample,
    .normalizer = normalizer,
    .couple = couple,
    .embed = embed,
    .degrees = degrees,
};
