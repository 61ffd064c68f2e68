/* The symmetric QR algorithm. Householder reflections H make A tridiagonal, and the plane rotations
 * R of implicit QR sweeps, with Wilkinson's shift, make that diagonal:
 *
 *     A = Q L Q',   Q = H_1 ... H_n R_1' ... R_m'.
 *
 * Q is never formed. Its factors are recorded, and applied in reverse to the unit vectors of the
 * wanted eigenvalues. So k vectors cost O(k n^2), and stay orthogonal however close their values.
 */
#include "extractor/eigen.h"

#include <float.h>
#include <math.h>

#include "base/parallel.h"
#include "base/random.h"
#include "base/simd.h"

enum { BLOCK = 4 * DOUBLES, MOST_SWEEPS_PER_VALUE = 30 };

/* Entries below this count as zero, in a matrix whose largest is about 1. */
#define NEGLIGIBLE (DBL_EPSILON * DBL_EPSILON)

/* Rotates rows (i, i + 1) for each i from `first` up to `last`. */
typedef struct sweep {
    size_t first, last;
} sweep;

typedef struct eigenvalue {
    double value;
    size_t index;
} eigenvalue;

typedef struct decomposition {
    size_t size, wanted;
    double *matrix; /* right of its diagonal, row i comes to hold the v of H_i = I - v v' */
    double *diagonal, *beside; /* of the tridiagonal matrix; beside[i] joins i and i + 1 */
    sweep *sweeps;
    double *angles; /* the tangent of half the angle of each rotation */
    size_t sweep_count, angle_count, angle_capacity;
    eigenvalue *values;
    double *vectors;
} decomposition;

/* Returns the factor. */
static double scale_to_one(const decomposition *d) {
    double largest = DBL_MIN;
    for (size_t i = 0; i < d->size; i++)
        for (size_t j = i * d->size + i; j < (i + 1) * d->size; j++)
            largest = EFV_MAX(largest, fabs(d->matrix[j]));
    const double factor = ldexp(1, -ilogb(largest));
    for (size_t i = 0; i < d->size; i++)
        for (size_t j = i * d->size + i; j < (i + 1) * d->size; j++)
            d->matrix[j] *= factor;
    return factor;
}

/* Replaces x by the v that reflects it onto its first axis, and returns where on that it lands. */
static double make_reflection(double *x, size_t count) {
    double tail = 0;
    for (size_t i = 1; i < count; i++)
        tail += x[i] * x[i];
    const double first = x[0], landing = -copysign(sqrt(first * first + tail), first);
    const bool needed = tail > NEGLIGIBLE * NEGLIGIBLE;
    const double factor = needed ? 1 / sqrt(landing * (landing - first)) : 0;
    x[0] -= landing;
    for (size_t i = 0; i < count; i++)
        x[i] *= factor;
    return needed ? landing : first;
}

/* Takes v w' + w v' from a row of the triangle, and adds that row's part of A u to `product`. All
 * the arrays start at the row's diagonal entry. */
static void update_and_multiply(double *row, size_t count, const double *v, const double *w,
                                const double *u, double *product) {
    const double v0 = v[0], w0 = w[0], u0 = u[0];
    row[0] -= 2 * v0 * w0;
    double sum = row[0] * u0;
    vdouble_loose sums = {0};
    size_t j = 1;
    for (; j + DOUBLES <= count; j += DOUBLES) {
        const vdouble_loose a = *(vdouble_loose *)(row + j) - v0 * *(const vdouble_loose *)(w + j) -
                                w0 * *(const vdouble_loose *)(v + j);
        *(vdouble_loose *)(row + j) = a;
        *(vdouble_loose *)(product + j) += u0 * a;
        sums += a * *(const vdouble_loose *)(u + j);
    }
    for (; j < count; j++) {
        row[j] -= v0 * w[j] + w0 * v[j];
        product[j] += u0 * row[j];
        sum += row[j] * u[j];
    }
    for (int lane = 0; lane < DOUBLES; lane++)
        sum += sums[lane];
    product[0] += sum;
}

/* H A H = A - v w' - w v', with w = A v - (v'A v / 2) v. Each update waits for the next step's
 * product, so that a step reads the matrix once. */
static efv_status tridiagonalise(efv_context *context, const decomposition *d) {
    const size_t n = d->size;
    double *w, *product;
    EFV_SCRATCH_ZEROED(context, w, n);
    EFV_SCRATCH(context, product, n);
    const double *v = w;
    for (size_t k = 0; k < n; k++) {
        EFV_TRY(efv_check_cancelled(context));
        double *row = d->matrix + k * n, square = 0;
        for (size_t j = k; j < n; j++) {
            row[j] -= v[k] * w[j] + w[k] * v[j];
            product[j] = 0;
        }
        d->diagonal[k] = row[k];
        d->beside[k] = k + 1 < n ? make_reflection(row + k + 1, n - k - 1) : 0;
        for (size_t i = k + 1; i < n; i++)
            update_and_multiply(d->matrix + i * n + i, n - i, v + i, w + i, row + i, product + i);
        v = row;
        for (size_t j = k + 1; j < n; j++)
            square += v[j] * product[j];
        for (size_t j = k + 1; j < n; j++)
            w[j] = product[j] - square / 2 * v[j];
    }
    return EFV_OK;
}

/* The first rotation brings in the shift, and the others chase the bulge that it makes. */
static void run_sweep(decomposition *d, sweep s) {
    double *a = d->diagonal, *b = d->beside;
    const double half_gap = (a[s.last - 1] - a[s.last]) / 2, corner = b[s.last - 1];
    const double shift =
        a[s.last] - corner * corner / (half_gap + copysign(hypot(half_gap, corner), half_gap));
    double x = a[s.first] - shift, bulge = b[s.first];
    for (size_t i = s.first; i < s.last; i++) {
        const double length = copysign(sqrt(x * x + bulge * bulge), x);
        const double cosine = length != 0 ? x / length : 1, sine = length != 0 ? bulge / length : 0;
        const double mixed = sine * (a[i + 1] - a[i]) + 2 * cosine * b[i];
        d->angles[d->angle_count++] = sine / (1 + cosine);
        if (i > s.first)
            b[i - 1] = length;
        a[i] += sine * mixed;
        a[i + 1] -= sine * mixed;
        x = b[i] = cosine * mixed - b[i];
        bulge = sine * b[i + 1];
        b[i + 1] *= cosine;
    }
    d->sweeps[d->sweep_count++] = s;
}

static bool splits_after(const decomposition *d, size_t i) {
    return fabs(d->beside[i]) <=
           DBL_EPSILON * (fabs(d->diagonal[i]) + fabs(d->diagonal[i + 1])) + NEGLIGIBLE;
}

static efv_status diagonalise(efv_context *context, decomposition *d) {
    EFV_SCRATCH(context, d->sweeps, MOST_SWEEPS_PER_VALUE * d->size);
    for (size_t last = d->size - 1; last > 0;) {
        size_t first = last;
        while (first > 0 && !splits_after(d, first - 1))
            first--;
        if (first == last) {
            last--;
            continue;
        }
        if (d->sweep_count == MOST_SWEEPS_PER_VALUE * d->size)
            return EFV_FAIL(context, EFV_ERROR_INPUT,
                            "PCA found no axes; rescale the descriptors or set pca to 0");
        EFV_TRY(efv_check_cancelled(context));
        EFV_RESERVE(context, d->angles, d->angle_capacity, d->angle_count + last - first);
        run_sweep(d, (sweep){first, last});
    }
    return EFV_OK;
}

/* One entry of each of BLOCK eigenvectors. */
typedef vdouble_loose entries[BLOCK / DOUBLES];

static void undo_sweep(sweep s, const double *angles, entries *x) {
    for (size_t i = s.last; i-- > s.first;) {
        const double t = angles[i - s.first], sine = 2 * t / (1 + t * t), cosine = 1 - t * sine;
        for (size_t part = 0; part < EFV_COUNT(*x); part++) {
            const vdouble_loose upper = x[i][part], lower = x[i + 1][part];
            x[i][part] = cosine * upper - sine * lower;
            x[i + 1][part] = sine * upper + cosine * lower;
        }
    }
}

static void reflect(const double *v, size_t count, entries *x) {
    entries along = {0};
    for (size_t i = 0; i < count; i++)
        for (size_t part = 0; part < EFV_COUNT(along); part++)
            along[part] += v[i] * x[i][part];
    for (size_t i = 0; i < count; i++)
        for (size_t part = 0; part < EFV_COUNT(along); part++)
            x[i][part] -= v[i] * along[part];
}

static efv_status make_vectors(efv_context *context, size_t block, void *argument) {
    const decomposition *d = argument;
    const size_t n = d->size, first = block * BLOCK,
                 count = EFV_MIN((size_t)BLOCK, d->wanted - first);
    entries *x;
    EFV_SCRATCH_ZEROED(context, x, n);
    for (size_t k = 0; k < count; k++)
        x[d->values[first + k].index][k / DOUBLES][k % DOUBLES] = 1;
    for (size_t i = d->sweep_count, angle = d->angle_count; i-- > 0;) {
        angle -= d->sweeps[i].last - d->sweeps[i].first;
        undo_sweep(d->sweeps[i], d->angles + angle, x);
    }
    for (size_t i = n - 1; i > 0; i--)
        reflect(d->matrix + (i - 1) * n + i, n - i, x + i);
    for (size_t k = 0; k < count; k++)
        for (size_t i = 0; i < n; i++)
            d->vectors[(first + k) * n + i] = x[i][k / DOUBLES][k % DOUBLES];
    return EFV_OK;
}

static int by_falling_value(const void *left, const void *right) {
    const eigenvalue *a = left, *b = right;
    if (a->value != b->value)
        return a->value > b->value ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

static void free_angles(decomposition *d) { free(d->angles); }

static efv_status solve(efv_context *context, size_t size, double *matrix, size_t wanted,
                        double *vectors, double *values) {
    EFV_SCOPE(context);
    EFV_CLEANUP(free_angles) decomposition d = {size, wanted, matrix, .vectors = vectors};
    EFV_SCRATCH(context, d.diagonal, size);
    EFV_SCRATCH(context, d.beside, size);
    EFV_SCRATCH(context, d.values, size);
    const double factor = scale_to_one(&d);
    EFV_TRY(tridiagonalise(context, &d));
    EFV_TRY(diagonalise(context, &d));
    for (size_t i = 0; i < size; i++)
        d.values[i] = (eigenvalue){d.diagonal[i], i};
    qsort(d.values, size, sizeof *d.values, by_falling_value);
    for (size_t k = 0; k < wanted; k++)
        values[k] = d.values[k].value / factor;
    return efv_parallel_for(context, efv_divide_up(wanted, BLOCK), make_vectors, &d);
}

static double dot(const double *a, const double *b, size_t count) {
    vdouble_loose sums = {0};
    double sum = 0;
    size_t i = 0;
    for (; i + DOUBLES <= count; i += DOUBLES)
        sums += *(const vdouble_loose *)(a + i) * *(const vdouble_loose *)(b + i);
    for (; i < count; i++)
        sum += a[i] * b[i];
    for (int lane = 0; lane < DOUBLES; lane++)
        sum += sums[lane];
    return sum;
}

/* Gram and Schmidt's step. Returns the share of the squared length that it leaves. */
static double orthonormalise_one(const double *others, double *vector, size_t size) {
    const double before = dot(vector, vector, size);
    for (; others < vector; others += size) {
        const double overlap = dot(vector, others, size);
        for (size_t i = 0; i < size; i++)
            vector[i] -= overlap * others[i];
    }
    const double after = dot(vector, vector, size);
    if (!isnormal(after))
        return 0;
    const double factor = 1 / sqrt(after);
    for (size_t i = 0; i < size; i++)
        vector[i] *= factor;
    return after / before;
}

/* Where a step removes most of a vector, rounding tilts the rest, and a second step rights it. */
static efv_status orthonormalise(efv_context *context, size_t count, size_t size, double *vectors) {
    efv_random random = {0};
    for (double *vector = vectors; vector < vectors + count * size; vector += size) {
        EFV_TRY(efv_check_cancelled(context));
        for (size_t step = 0; orthonormalise_one(vectors, vector, size) < 0.25; step++)
            for (size_t i = 0; step % 2 && i < size; i++)
                vector[i] = efv_random_uniform(&random) - 0.5;
    }
    return EFV_OK;
}

const efv_eigen_solver EFV_ISA_SYMBOL(efv_eigen_solvers) = {solve, orthonormalise};
