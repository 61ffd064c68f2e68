/* Dual coordinate descent. With a_i = y_i alpha_i and Q = Gram + 1 + I / 2C, the dual problem is to
 * minimise a'Qa / 2 - y'a while each a_i keeps the sign of y_i, or for least squares is free.
 *
 * A step moves two coordinates to their joint optimum: the worst one and its best partner. What all
 * vectors have in common, such as the bias feature, cancels within a pair, whereas it would keep
 * the steps of a single coordinate short. */
#include "head/classifier/gram_solver.h"

#include <math.h>

#include "base/parallel.h"
#include "base/team.h"
#include "vectors/kernels.h"

/* Small problems are cheap, and are given the max_passes of one with this many more vectors. */
enum { EXTRA_VECTORS = 500 };

typedef struct solve_job {
    const efv_problems *problems;
    const efv_gram *gram;
    const efv_duals *duals;
    const float *squares;
    size_t rank, ranks;
} solve_job;

typedef struct descent {
    efv_coordinates c;
    float *coefficients;
    int8_t *targets;
    bool least_squares;
} descent;

static void set_freedom(const descent *d, size_t i) {
    const bool inside = d->coefficients[i] != 0 || (d->least_squares && d->targets[i]);
    d->c.up[i] = inside || d->targets[i] > 0 ? INFINITY : 0;
    d->c.down[i] = inside || d->targets[i] < 0 ? -INFINITY : 0;
}

static double curvature(const descent *d, size_t i) {
    return (double)d->c.squares[i] + 1 + d->c.ridge;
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
    d->c.residuals[i] -= d->c.ridge * taken;
    set_freedom(d, i);
    return taken;
}

static efv_choice improve(const efv_svm_kernels *kernels, const efv_gram *gram, const descent *d,
                          size_t worst) {
    const float *row = gram->values + worst * gram->stride;
    d->c.up[worst] = d->c.down[worst] = 0;
    const efv_choice partner = kernels->best_partner(&d->c, worst, row);
    if (partner.merit == 0) {
        const double step = feasible_step(d, worst, d->c.residuals[worst] / curvature(d, worst));
        return kernels->step_pair(&d->c, row, move(d, worst, step), row, 0);
    }
    double steps[2];
    solve_pair(d, (size_t[]){worst, partner.index}, (double)row[partner.index] + 1, steps);
    return kernels->step_pair(&d->c, row, move(d, worst, steps[0]),
                              gram->values + partner.index * gram->stride,
                              move(d, partner.index, steps[1]));
}

/* Starts from the best multiple of the coefficients that another C left. */
static void start(const descent *d, const float *scores, size_t count) {
    double linear = 0, quadratic = 0;
    for (size_t i = 0; i < count; i++) {
        const double a = d->coefficients[i];
        linear += a * d->targets[i];
        quadratic += a * (scores[i] + d->c.ridge * a);
    }
    const float multiple = quadratic > 0 ? (float)(linear / quadratic) : 1;
    for (size_t i = 0; i < count; i++) {
        d->coefficients[i] *= multiple;
        d->c.residuals[i] =
            (float)d->targets[i] - multiple * scores[i] - d->c.ridge * d->coefficients[i];
        set_freedom(d, i);
    }
}

static efv_status solve_problem(efv_context *context, size_t index, void *argument) {
    const solve_job *job = argument;
    const efv_problems *problems = job->problems;
    const efv_svm_kernels *kernels = efv_svm_kernels_for(context->isa);
    const size_t problem = index * job->ranks + job->rank, count = problems->subset->count;
    float *scores = job->duals->scores + problem * count;
    descent d = {.c = {.count = job->gram->stride,
                       .squares = job->squares,
                       .ridge = (float)(0.5 / problems->c)},
                 .coefficients = job->duals->coefficients + problem * count,
                 .least_squares = problems->least_squares};
    EFV_SCRATCH_ZEROED(context, d.c.residuals, d.c.count);
    EFV_SCRATCH_ZEROED(context, d.c.down, d.c.count);
    EFV_SCRATCH_ZEROED(context, d.c.up, d.c.count);
    EFV_SCRATCH(context, d.targets, count);
    for (size_t i = 0; i < count; i++)
        d.targets[i] = (int8_t)efv_problem_target(problems, problem, i);
    start(&d, scores, count);

    efv_choice worst = kernels->step_pair(&d.c, job->squares, 0, job->squares, 0);
    for (size_t steps = problems->max_passes * (count + EXTRA_VECTORS);
         steps > 0 && worst.merit > problems->tolerance; steps--) {
        EFV_TRY(efv_check_cancelled(context));
        worst = improve(kernels, job->gram, &d, worst.index);
    }
    job->duals->unfinished[problem] = worst.merit > problems->tolerance;
    for (size_t i = 0; i < count; i++)
        scores[i] = (float)d.targets[i] - d.c.residuals[i] - d.c.ridge * d.coefficients[i];
    return EFV_OK;
}

efv_status efv_duals_new(efv_context *context, const efv_problems *problems, efv_duals *duals) {
    EFV_SCRATCH_ZEROED(context, duals->coefficients, problems->count * problems->subset->count);
    EFV_SCRATCH_ZEROED(context, duals->scores, problems->count * problems->subset->count);
    EFV_SCRATCH_ZEROED(context, duals->unfinished, problems->count);
    return EFV_OK;
}

efv_status efv_gram_solve(efv_context *context, const efv_problems *problems, const efv_gram *gram,
                          const efv_duals *duals) {
    EFV_SCOPE(context);
    float *squares;
    EFV_SCRATCH_ZEROED(context, squares, gram->stride);
    for (size_t i = 0; i < problems->subset->count; i++)
        squares[i] = gram->values[i * gram->stride + i];
    solve_job job = {problems, gram, duals, squares, context->team.rank, context->team.size};
    return efv_parallel_for(context, efv_team_share(context, problems->count), solve_problem, &job);
}
