/* The block Lanczos method. Orthonormal blocks Q_j of 16 vectors follow from
 *
 *     A Q_j = Q_(j-1) B_(j-1)' + Q_j D_j + Q_(j+1) B_j,
 *
 * so T = Q'A Q is block tridiagonal. An eigenpair (t, s) of T gives A the approximate pair (t, Q
 * s), whose residual has the length of B_j times the last block of s.
 *
 * One run cannot find more than 16 vectors of one eigenvalue, and in float32 it cannot resolve
 * values far below the largest. Where either may happen, the vectors down to there are kept, and
 * another run searches the space orthogonal to them. */
#include "extractor/lanczos.h"

#include <math.h>
#include <string.h>

#include "base/random.h"
#include "extractor/eigen.h"
#include "kernel/lift.h"
#include "kernel/product.h"

enum { BLOCK = EFV_DIRECTIONS };

/* Shares of the largest eigenvalue: what one run resolves, and what is only rounding. */
static const double RESOLVED = 1e-3, ROUNDING = 1e-17;

typedef struct search {
    efv_context *context;
    const efv_implicit_matrix *matrix;
    size_t wanted, found;
    size_t capacity; /* the most vectors in a run */
    size_t stride;   /* of the rows below, which are padded with zeros */
    float *basis;    /* the vectors that are found, and then the run's Q */
    float *columns;  /* a block, transposed */
    float *change, *overlaps;
    double *products;
    double (*bands)[2 * BLOCK]; /* for each vector of a run, its column of D_j and then of B_j */
    double largest;             /* eigenvalue */
    efv_random random;
} search;

/* Enough vectors for all but the flattest spectra. */
static size_t usual_length(size_t wanted) { return 3 * wanted + 192; }

/* Past the rank, a few more blocks exhaust the matrix. */
static size_t longest_run(const efv_implicit_matrix *matrix, size_t wanted) {
    const size_t exhausted = EFV_MAX(matrix->rank, wanted) + 2 * (size_t)BLOCK;
    return efv_round_up(EFV_MIN(usual_length(wanted) * 3 / 2, exhausted), BLOCK);
}

/* The residual allowed, over the eigenvalue. It passes 1e-2 at the usual length: a run is long only
 * where eigenvalues lie close, and there a mixture of neighbouring vectors does nearly as well. */
static double tolerance(const search *s, size_t length) {
    if (length == s->capacity)
        return INFINITY;
    return 1e-6 * pow(1e4, (double)length / (double)usual_length(s->wanted));
}

double efv_lanczos_cost(const efv_implicit_matrix *matrix, size_t wanted) {
    const size_t longest = longest_run(matrix, wanted);
    const size_t length = EFV_MIN(usual_length(wanted), longest);
    if (wanted + longest + BLOCK > matrix->size)
        return INFINITY;
    return matrix->cost * (double)length / BLOCK + (double)(matrix->size * length * length) +
           2 * efv_eigen_cost(length, wanted);
}

size_t efv_lanczos_memory(const efv_implicit_matrix *matrix, size_t wanted) {
    const size_t longest = longest_run(matrix, wanted);
    return (2 * wanted + longest + 8 * (size_t)BLOCK) * matrix->size * sizeof(float) +
           longest * (3 * longest + 2 * wanted) * sizeof(double);
}

/* Vectors ---------------------------------------------------------------------------------- */

static float *vector_at(const search *s, size_t index) { return s->basis + index * s->stride; }

static float dot(const float *a, const float *b, size_t padded) {
    float sums[EFV_WIDEST] = {0}, sum = 0;
    for (size_t i = 0; i < padded; i += EFV_WIDEST)
#pragma GCC unroll 16
        for (size_t lane = 0; lane < EFV_WIDEST; lane++)
            sums[lane] += a[i + lane] * b[i + lane];
    for (size_t lane = 0; lane < EFV_WIDEST; lane++)
        sum += sums[lane];
    return sum;
}

static void subtract(float *restrict from, float factor, const float *restrict x, size_t padded) {
    for (size_t i = 0; i < padded; i += EFV_WIDEST)
#pragma GCC unroll 16
        for (size_t lane = 0; lane < EFV_WIDEST; lane++)
            from[i + lane] -= factor * x[i + lane];
}

static void randomise(search *s, float *vector) {
    for (size_t d = 0; d < s->matrix->size; d++)
        vector[d] = (float)(efv_random_uniform(&s->random) - 0.5);
}

static void transpose_block(const search *s, size_t first, float *columns) {
    for (size_t d = 0; d < s->matrix->size; d++)
        for (size_t j = 0; j < BLOCK; j++)
            columns[d * BLOCK + j] = vector_at(s, first + j)[d];
}

/* Sets `overlaps`, count x BLOCK, to the products of vectors of the basis with `columns`. */
static void measure_overlaps(const search *s, size_t first, size_t count, const float *columns) {
    EFV_ISA_SELECT(s->context->isa, efv_products)
        ->floats(&(efv_operands){.rows = count,
                                 .depth = s->matrix->size,
                                 .columns = BLOCK,
                                 .a = vector_at(s, first),
                                 .a_stride = s->stride,
                                 .a_step = 1,
                                 .b = columns,
                                 .b_stride = BLOCK,
                                 .c = s->overlaps,
                                 .c_stride = BLOCK});
}

/* Row j of `to` is the sum of `count` vectors of the basis, weighted by column j of `weights`. */
static void combine(const search *s, size_t first, size_t count, const float *weights, size_t rows,
                    float *to) {
    EFV_ISA_SELECT(s->context->isa, efv_products)
        ->floats(&(efv_operands){.rows = rows,
                                 .depth = count,
                                 .columns = s->stride,
                                 .a = weights,
                                 .a_stride = 1,
                                 .a_step = rows,
                                 .b = vector_at(s, first),
                                 .b_stride = s->stride,
                                 .c = to,
                                 .c_stride = s->stride});
}

/* Takes from the block at `block` its parts along the vectors from `first` up to it, and makes it
 * orthonormal. Returns false if a vector lost so much that rounding may have tilted what is left.
 * With `renew`, such a vector is replaced by a random one. */
static bool orthonormalise(search *s, size_t first, size_t block, bool renew) {
    float before[BLOCK];
    for (size_t j = 0; j < BLOCK; j++)
        before[j] = dot(vector_at(s, block + j), vector_at(s, block + j), s->stride);
    if (first < block) {
        transpose_block(s, block, s->change);
        measure_overlaps(s, first, block - first, s->change);
        combine(s, first, block - first, s->overlaps, BLOCK, s->change);
        subtract(vector_at(s, block), 1, s->change, BLOCK * s->stride);
    }
    bool sound = true;
    for (size_t j = 0; j < BLOCK; j++) {
        float *vector = vector_at(s, block + j);
        for (const float *other = vector_at(s, block); other < vector; other += s->stride)
            subtract(vector, dot(vector, other, s->stride), other, s->stride);
        float square = dot(vector, vector, s->stride);
        const bool lost = !isnormal(square), shrunk = square < before[j] / 4;
        if (lost || (shrunk && renew)) {
            randomise(s, vector);
            square = dot(vector, vector, s->stride);
        }
        sound &= !lost && !shrunk;
        const float factor = 1 / sqrtf(square);
        for (size_t d = 0; d < s->stride; d++)
            vector[d] *= factor;
    }
    return sound;
}

/* Puts an orthonormal block at `to` that spans what A adds to the basis when it multiplies the
 * block at `from`. A times that block is left in `columns`, in units of `unit`. */
static efv_status extend(search *s, size_t from, size_t to, double *unit) {
    const size_t size = s->matrix->size;
    transpose_block(s, from, s->columns);
    EFV_TRY(s->matrix->multiply(s->context, s->columns, s->products, s->matrix->job));
    *unit = 1e-300;
    for (size_t i = 0; i < BLOCK * size; i++)
        *unit = EFV_MAX(*unit, fabs(s->products[i]));
    const double factor = 1 / *unit;
    memset(vector_at(s, to), 0, BLOCK * s->stride * sizeof *s->basis);
    for (size_t j = 0; j < BLOCK; j++)
        for (size_t d = 0; d < size; d++)
            vector_at(s, to + j)[d] = (float)(s->products[j * size + d] * factor);
    transpose_block(s, to, s->columns);
    /* Only rounding leaves parts along vectors before the last two blocks. */
    orthonormalise(s, efv_spare(to, 2 * (size_t)BLOCK), to, false);
    for (size_t round = 0; !orthonormalise(s, 0, to, round >= 2); round++)
        EFV_TRY(efv_check_cancelled(s->context));
    return efv_check_cancelled(s->context);
}

/* A run ------------------------------------------------------------------------------------ */

typedef struct estimate {
    double value, residual;
} estimate;

/* Fills the leading `count` eigenvectors of T, and says what each is worth to A. */
static efv_status solve_small(const search *s, size_t length, size_t count, double *vectors,
                              estimate *estimates) {
    EFV_SCOPE(s->context);
    double *t, *values;
    EFV_SCRATCH_ZEROED(s->context, t, length * length);
    EFV_SCRATCH(s->context, values, count);
    for (size_t i = 0; i < length; i++) {
        const size_t start = i / BLOCK * BLOCK;
        memcpy(t + i * length + start, s->bands[i],
               EFV_MIN(2 * (size_t)BLOCK, length - start) * sizeof *t);
    }
    EFV_TRY(EFV_ISA_SELECT(s->context->isa, efv_eigen_solvers)
                ->solve(s->context, length, t, count, vectors, values));
    for (size_t k = 0; k < count; k++) {
        double square = 0;
        for (size_t row = BLOCK; row < 2 * (size_t)BLOCK; row++) {
            double entry = 0;
            for (size_t i = length - BLOCK; i < length; i++)
                entry += s->bands[i][row] * vectors[k * length + i];
            square += entry * entry;
        }
        estimates[k] = (estimate){values[k], sqrt(square)};
    }
    return EFV_OK;
}

/* How many of the estimates to keep, or 0 if the run must go on. */
static size_t count_settled(const search *s, const estimate *e, size_t count, double allowed) {
    const double rounding = ROUNDING * EFV_MAX(s->largest, e[0].value);
    for (size_t k = 0; k < count; k++) {
        if (k && e[k - 1].value > rounding && e[k].value < RESOLVED * e[0].value)
            return k;
        if (k >= BLOCK && e[k - 1].value > rounding) {
            const double last = e[k - 1].value, spread = e[k - BLOCK].value - last;
            const bool tied = spread < 10 * allowed * last && spread < last - e[k].value;
            if (tied && e[count - 1].value < (1 - 1e-4) * last)
                return k;
        }
        if (e[k].residual > allowed * fabs(e[k].value) + rounding)
            return 0;
    }
    return s->found + count == s->wanted ? count : 0;
}

/* Adds to `found` if the run can end at this length. */
static efv_status try_to_end(search *s, size_t length) {
    EFV_SCOPE(s->context);
    const size_t count = EFV_MIN(length, s->wanted - s->found);
    double *vectors;
    estimate *estimates;
    EFV_SCRATCH(s->context, vectors, count * length);
    EFV_SCRATCH(s->context, estimates, count);
    EFV_TRY(solve_small(s, length, count, vectors, estimates));
    const size_t settled = count_settled(s, estimates, count, tolerance(s, length));
    if (!settled)
        return EFV_OK;
    float *weights, *made;
    EFV_SCRATCH(s->context, weights, length * settled);
    EFV_SCRATCH(s->context, made, settled * s->stride);
    for (size_t k = 0; k < settled; k++)
        for (size_t i = 0; i < length; i++)
            weights[i * settled + k] = (float)vectors[k * length + i];
    combine(s, s->found, length, weights, settled, made);
    memcpy(vector_at(s, s->found), made, settled * s->stride * sizeof *made);
    s->largest = EFV_MAX(s->largest, estimates[0].value);
    s->found += settled;
    return EFV_OK;
}

static efv_status run(search *s) {
    const size_t first = s->found;
    double unit, work = 0;
    memset(vector_at(s, first), 0, BLOCK * s->stride * sizeof *s->basis);
    while (!orthonormalise(s, 0, first, true)) /* which replaces the zeros by random vectors */
        EFV_TRY(efv_check_cancelled(s->context));
    /* After one product, a dominant direction lies in one vector, and its rounding spares the rest.
     */
    EFV_TRY(extend(s, first, first, &unit));
    for (size_t length = BLOCK; s->found == first; length += BLOCK) {
        const size_t last = first + length - BLOCK;
        EFV_TRY(extend(s, last, last + BLOCK, &unit));
        measure_overlaps(s, last, 2 * (size_t)BLOCK, s->columns);
        for (size_t j = 0; j < BLOCK; j++)
            for (size_t i = 0; i < 2 * (size_t)BLOCK; i++)
                s->bands[length - BLOCK + j][i] = unit * s->overlaps[i * BLOCK + j];
        /* Trying takes at most half of the time. */
        work += s->matrix->cost + (double)(2 * length * BLOCK * s->stride);
        if (work >= efv_eigen_cost(length, s->wanted - first) || length == s->capacity) {
            EFV_TRY(try_to_end(s, length));
            work = 0;
        }
    }
    return EFV_OK;
}

efv_status efv_lanczos(efv_context *context, const efv_implicit_matrix *matrix, size_t wanted,
                       double *vectors) {
    EFV_SCOPE(context);
    search s = {context, matrix, wanted, .capacity = longest_run(matrix, wanted),
                .stride = efv_padded_stride(matrix->size)};
    const size_t most = wanted + s.capacity + BLOCK;
    EFV_SCRATCH(context, s.basis, most * s.stride);
    EFV_SCRATCH(context, s.columns, BLOCK * s.stride);
    EFV_SCRATCH(context, s.change, BLOCK * s.stride);
    EFV_SCRATCH(context, s.overlaps, most * BLOCK);
    EFV_SCRATCH(context, s.products, BLOCK * matrix->size);
    EFV_SCRATCH(context, s.bands, s.capacity);
    while (s.found < wanted)
        EFV_TRY(run(&s));
    for (size_t k = 0; k < wanted; k++)
        for (size_t d = 0; d < matrix->size; d++)
            vectors[k * matrix->size + d] = vector_at(&s, k)[d];
    /* So far they are orthonormal only to the precision of float32. */
    return EFV_ISA_SELECT(context->isa, efv_eigen_solvers)
        ->orthonormalise(context, wanted, matrix->size, vectors);
}
