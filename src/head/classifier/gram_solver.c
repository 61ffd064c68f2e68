/* Dual coordinate descent over the Gram matrix G. With a_i = y_i alpha_i, the dual problem is to
 *
 *     minimise a'Qa / 2 - y'a,  where Q = G + 11' + diag(1 / 2C_i),
 *
 * while each a_i keeps the sign of y_i, or for least squares is free. Then w = sum_i a_i x_i and
 * b = sum_i a_i.
 *
 * A step moves two coordinates to their joint optimum: the worst one and its best partner. What all
 * vectors have in common, such as the bias feature, cancels within a pair, whereas it would keep
 * the steps of a single coordinate short. */
#include <string.h>

#include "base/parallel.h"
#include "base/team.h"
#include "head/classifier/kernels.h"
#include "head/classifier/solver.h"
#include "vectors/gram_file.h"

/* Small problems are cheap, so each is allowed the steps of one with this many more vectors. */
enum { EXTRA_VECTORS = 500 };

typedef struct solver {
    const efv_problems *problems;
    efv_gram gram;
    float *diagonal;
    float *coefficients,
        *scores; /* problems x vectors: a and (G + 11')a, as the last C left them */
    size_t spare_memory;
} solver;

typedef struct descent {
    efv_coordinates c;
    float *coefficients;
    int8_t *targets;
    float *buffers; /* for two rows of the matrix */
    bool least_squares;
} descent;

static void set_freedom(const descent *d, size_t i) {
    const bool inside = d->coefficients[i] != 0 || (d->least_squares && d->targets[i]);
    d->c.up[i] = inside || d->targets[i] > 0 ? INFINITY : 0;
    d->c.down[i] = inside || d->targets[i] < 0 ? -INFINITY : 0;
}

static double curvature(const descent *d, size_t i) {
    return (double)d->c.squares[i] + 1 + d->c.ridges[i];
}

static double feasible_step(const descent *d, size_t i, double step) {
    const bool allowed = d->least_squares || (d->coefficients[i] + step) * d->targets[i] > 0;
    return allowed ? step : -d->coefficients[i];
}

/* The optimum is the free one or else has a coordinate at zero. */
static void solve_pair(const descent *d, const size_t pair[2], double product, double steps[2]) {
    const double r[2] = {d->c.residuals[pair[0]], d->c.residuals[pair[1]]};
    const double q[2] = {curvature(d, pair[0]), curvature(d, pair[1])};
    /* The floor is the rounding error of the Gram matrix. */
    const double determinant = fmax(q[0] * q[1] - product * product, 1e-6 * q[0] * q[1]);
    const double second = (q[0] * r[1] - product * r[0]) / determinant;
    steps[0] = (r[0] - product * second) / q[0];
    steps[1] = second;
    if (feasible_step(d, pair[0], steps[0]) == steps[0] &&
        feasible_step(d, pair[1], steps[1]) == steps[1])
        return;
    double best = -INFINITY;
    for (size_t zeroed = 0; zeroed < 2; zeroed++) {
        const size_t other = 1 - zeroed;
        const double s = -d->coefficients[pair[zeroed]], left = r[other] - product * s;
        const double t = feasible_step(d, pair[other], left / q[other]);
        const double gain = s * (r[zeroed] - q[zeroed] * s / 2) + t * (left - q[other] * t / 2);
        if (gain > best) {
            best = gain;
            steps[zeroed] = s;
            steps[other] = t;
        }
    }
}

/* Returns the step as rounding left it, so that the residuals stay true to the coefficients. */
static float move(const descent *d, size_t i, double step) {
    const float before = d->coefficients[i];
    d->coefficients[i] = (float)(before + step);
    const float taken = d->coefficients[i] - before;
    d->c.residuals[i] -= d->c.ridges[i] * taken;
    set_freedom(d, i);
    return taken;
}

/* Takes one step from the worst coordinate, and finds the one that is then worst. */
static efv_status improve(efv_context *context, const efv_svm_kernels *kernels,
                          const efv_gram *gram, const descent *d, efv_choice *choice) {
    const size_t worst = choice->index;
    const float *row, *partner_row;
    EFV_TRY(efv_gram_row(context, gram, worst, d->buffers, &row));
    d->c.up[worst] = d->c.down[worst] = 0;
    const efv_choice partner = kernels->best_partner(&d->c, worst, row);
    if (partner.merit == 0) {
        const double step = feasible_step(d, worst, d->c.residuals[worst] / curvature(d, worst));
        *choice = kernels->step_pair(&d->c, row, move(d, worst, step), row, 0);
        return EFV_OK;
    }
    EFV_TRY(efv_gram_row(context, gram, partner.index, d->buffers + gram->stride, &partner_row));
    double steps[2];
    solve_pair(d, (size_t[]){worst, partner.index}, (double)row[partner.index] + 1, steps);
    *choice = kernels->step_pair(&d->c, row, move(d, worst, steps[0]), partner_row,
                                 move(d, partner.index, steps[1]));
    return EFV_OK;
}

/* Starts from the best multiple of the coefficients that another C left. */
static void start(const descent *d, const float *scores, size_t count) {
    double linear = 0, quadratic = 0;
    for (size_t i = 0; i < count; i++) {
        const double a = d->coefficients[i];
        linear += a * d->targets[i];
        quadratic += a * (scores[i] + d->c.ridges[i] * a);
    }
    const float multiple = quadratic > 0 ? (float)(linear / quadratic) : 1;
    for (size_t i = 0; i < count; i++) {
        d->coefficients[i] *= multiple;
        d->c.residuals[i] =
            (float)d->targets[i] - multiple * scores[i] - d->c.ridges[i] * d->coefficients[i];
        set_freedom(d, i);
    }
}

static efv_status solve_problem(efv_context *context, size_t place, void *argument) {
    const solver *s = argument;
    const efv_problems *problems = s->problems;
    const efv_svm_kernels *kernels = EFV_ISA_SELECT(context->isa, efv_svm_kernel_table);
    const size_t problem = efv_team_item(context, place), count = problems->subset->count;
    float *scores = s->scores + problem * count;
    descent d = {.c = {s->gram.stride, .squares = s->diagonal},
                 .coefficients = s->coefficients + problem * count,
                 .least_squares = problems->least_squares};
    EFV_SCRATCH_ZEROED(context, d.c.residuals, d.c.count);
    EFV_SCRATCH_ZEROED(context, d.c.down, d.c.count);
    EFV_SCRATCH_ZEROED(context, d.c.up, d.c.count);
    EFV_SCRATCH(context, d.targets, count);
    EFV_SCRATCH(context, d.buffers, 2 * d.c.count);
    EFV_SCRATCH(context, d.c.ridges, d.c.count);
    for (size_t i = 0; i < count; i++) {
        d.targets[i] = efv_problem_target(problems, problem, i);
        d.c.ridges[i] = (float)efv_problem_ridge(problems, problem, i, d.targets[i]);
    }
    for (size_t i = count; i < d.c.count; i++)
        d.c.ridges[i] = 1;
    start(&d, scores, count);

    /* A step of zero only finds the worst coordinate. */
    efv_choice worst = kernels->step_pair(&d.c, s->diagonal, 0, s->diagonal, 0);
    for (size_t steps = problems->max_passes * (count + EXTRA_VECTORS);
         steps > 0 && worst.merit > problems->tolerance; steps--) {
        EFV_TRY(efv_check_cancelled(context));
        EFV_TRY(improve(context, kernels, &s->gram, &d, &worst));
    }
    if (!problems->folds)
        problems->unconverged[problem] = worst.merit > problems->tolerance;
    for (size_t i = 0; i < count; i++) {
        scores[i] = (float)d.targets[i] - d.c.residuals[i] - d.c.ridges[i] * d.coefficients[i];
        float *held_out = efv_held_out_score(problems, problem, i);
        if (held_out)
            *held_out = scores[i];
    }
    return EFV_OK;
}

/* Turns the coefficients into weights, for as many classes at a time as memory allows. */
static efv_status expand(efv_context *context, const solver *s) {
    EFV_SCOPE(context);
    const efv_problems *problems = s->problems;
    const efv_subset *subset = problems->subset;
    const size_t padded = subset->layout->padded, dimension = subset->layout->dimension;
    const size_t batch = EFV_MIN(problems->count, 1 + s->spare_memory / (padded * sizeof(double)));
    double *sums;
    EFV_SCRATCH(context, sums, batch * padded);
    for (size_t p = 0; p < problems->count; p++) {
        const float *coefficients = s->coefficients + p * subset->count;
        if (p % batch == 0)
            EFV_TRY(efv_subset_combine(context, subset, coefficients,
                                       EFV_MIN(batch, problems->count - p), sums));
        double bias = 0;
        for (size_t i = 0; i < subset->count; i++)
            bias += coefficients[i];
        problems->biases[p] = (float)bias;
        for (size_t j = 0; j < dimension; j++)
            problems->weights[p * dimension + j] =
                (float)(sums[p % batch * padded + j] / subset->unit);
    }
    efv_progress(context, EFV_TRAINING_STAGE, 1, 1);
    return EFV_OK;
}

/* Each rank solves its share of the problems. With folds, they start from those of the last C. */
static efv_status solve(efv_context *context, void *state, const efv_problems *problems) {
    solver *s = state;
    s->problems = problems;
    const size_t share = efv_team_share(context, problems->count);
    if (problems->folds)
        return efv_parallel_for(context, share, solve_problem, s);
    const size_t size = problems->count * problems->subset->count * sizeof(float);
    memset(s->coefficients, 0, size);
    memset(s->scores, 0, size);
    efv_progress(context, EFV_TRAINING_STAGE, 0, 1);
    EFV_TRY(efv_parallel_for(context, share, solve_problem, s));
    EFV_TRY(efv_team_gather(context, problems->unconverged, problems->count * sizeof(bool)));
    EFV_TRY(efv_team_gather(context, s->coefficients, size));
    return expand(context, s);
}

/* One class's weights, and the coefficients and scores of every problem. */
static size_t memory_beside_matrix(const efv_problems *problems) {
    const efv_subset *subset = problems->subset;
    return subset->layout->padded * sizeof(double) +
           2 * efv_most_problems(problems) * subset->count * sizeof(float);
}

static size_t least_memory(const efv_problems *problems) {
    return efv_gram_least_memory(problems->subset->count) + memory_beside_matrix(problems);
}

bool efv_gram_solver_fits(const efv_problems *problems, size_t memory) {
    return efv_gram_memory(problems->subset->count) + memory_beside_matrix(problems) <= memory;
}

static efv_status open_solver(efv_context *context, const efv_problems *problems, size_t memory,
                              void **state) {
    const size_t count = problems->subset->count;
    solver *s;
    EFV_SCRATCH_ZEROED(context, s, 1);
    *state = s;
    memory -= memory_beside_matrix(problems);
    /* A matrix on disk leaves room to expand many classes in one read of the vectors. */
    const bool on_disk = memory < efv_gram_memory(count);
    const size_t set_aside = on_disk ? (memory - efv_gram_least_memory(count)) / 8 : 0;
    s->spare_memory = on_disk ? set_aside : memory - efv_gram_memory(count);
    if (problems->gram)
        s->gram = *problems->gram;
    else
        EFV_TRY(efv_gram_open(context, problems->subset, memory - set_aside, &s->gram));
    EFV_SCRATCH_ZEROED(context, s->coefficients, efv_most_problems(problems) * count);
    EFV_SCRATCH_ZEROED(context, s->scores, efv_most_problems(problems) * count);
    EFV_SCRATCH_ZEROED(context, s->diagonal, s->gram.stride);
    float *buffer;
    EFV_SCRATCH(context, buffer, s->gram.stride);
    for (size_t i = 0; i < count; i++) {
        const float *row;
        EFV_TRY(efv_gram_row(context, &s->gram, i, buffer, &row));
        s->diagonal[i] = row[i];
    }
    return EFV_OK;
}

static void close_solver(void *state) { efv_gram_close(&((solver *)state)->gram); }

const efv_solver efv_gram_solver = {least_memory, open_solver, solve, close_solver};
