/* Dual coordinate descent on explicit weights, as in LIBLINEAR. With w = sum_i a_i x_i, a step is
 *
 *     a_i += (y_i - w . x_i - a_i / 2C_i) / (|x_i|^2 + 1 / 2C_i),
 *
 * clipped so that a_i keeps the sign of y_i. Vectors are read in chunks, for a batch of problems at
 * once, and those far outside the margin are shrunk (passed over for a while). Beyond LIBLINEAR:
 *
 * - All vectors share a large part along their mean, which would keep every step short. So in
 *   a pass the weights take only a fraction of each step in that direction, and `shift` holds back
 *   the rest. It decays between passes. This is a proximal-point iteration, with the same optimum.
 * - Each pass starts a little beyond where the last ended, by Nesterov's momentum. A coefficient
 *   that this gives the wrong sign is put right when its turn comes.
 * - Copies of a vector undo each other's steps, and would alone need many passes. A vector whose
 *   violation stands out is therefore called stubborn, and is revisited many times in each pass.
 * - Vectors that come from disk are revisited while they stay in a window of memory, so that fewer
 *   passes read them. The window rounds them to 8 bits where that does no harm.
 * - In a team, the vectors stay and the models move round a ring, so the descent stays sequential.
 *   A pass takes many laps, because momentum is unstable if the same vectors always come last.
 *
 * The Newton solver takes a few such passes, and hands what has not converged to newton.c. */
#include <string.h>

#include "base/parallel.h"
#include "base/random.h"
#include "base/team.h"
#include "head/classifier/convergence.h"
#include "head/classifier/newton.h"
#include "vectors/kernels.h"
#include "vectors/window.h"

enum {
    CHUNK_BYTES = 8 << 20, /* stays in the last cache while each problem reads it */
    MEAN_VECTORS = 1024,
    MOST_WINDOWS = 32, /* a smaller part of the vectors than this is not worth revisiting */
    ENTRIES_PER_NEWTON_PASS = 16, /* Newton's method costs about a pass for every so many entries */
    LAPS = 16,
    STUBBORN_ROUNDS = 2,
    PROGRESS_STEPS = 100
};

/* Rounding errors act like a further ridge. They may add this share to the problem's own, 1 / 2C.
 */
#define ROUNDING_SHARE 0.01

/* These multiply the target of a vector. */
enum { SHRUNK = 2, STUBBORN = 3 };

/* What travels between ranks with a problem's weights. */
typedef struct progress {
    efv_convergence convergence;
    double shift, last_shift; /* along the common direction, on top of the weights */
} progress;

typedef struct solver {
    const efv_problems *problems;
    const efv_subset *subset;
    size_t first, count, capacity; /* of the batch of problems */
    double solved;                 /* problems, with fractions, as last reported */
    size_t stride;
    float *models, *last_models; /* for each problem, `padded` weights and then the bias */
    float *coefficients, *last_coefficients; /* problems x local vectors, as are the targets */
    int8_t *targets;
    progress *states;

    float *common, *projections; /* the direction of the mean vector, as a model, and its scores */
    double variance, common_square;

    size_t *shuffled, *order, chunk_capacity;
    efv_window window;
    size_t revisit_interval;         /* in turns of a pass */
    bool revisits_window, from_disk; /* the second if any rank reads vectors in every pass */
    size_t newton_memory;            /* zero if Newton's method is not to be used */
} solver;

/* The vectors order[start] up to order[end], for `count` problems of the batch from `first`. */
typedef struct chunk {
    solver *solver;
    size_t first, count, start, end;
    enum { IN_TURN, INSIDE_ONLY, STUBBORN_ONLY } visit; /* revisits pass over the others */
} chunk;

static float *model_of(const solver *s, size_t p) { return s->models + p * s->stride; }

static size_t model_stride(const efv_subset *subset) {
    return subset->layout->padded + EFV_BLOCK_STEP;
}

static size_t problem_bytes(const efv_subset *subset) {
    const size_t count = subset->max_local_count;
    return 2 * (model_stride(subset) + count) * sizeof(float) + count + sizeof(progress);
}

/* One problem, a chunk of one vector, the common direction, and each vector's projection and turn.
 */
static size_t stream_memory(const efv_problems *problems) {
    const efv_subset *subset = problems->subset;
    return problem_bytes(subset) + efv_window_memory(subset, 1) +
           model_stride(subset) * (sizeof(float) + sizeof(double)) +
           subset->max_local_count * (sizeof(float) + 2 * sizeof(size_t));
}

static size_t newton_memory(const efv_problems *problems) {
    const size_t own = efv_newton_memory(problems->subset);
    return own == SIZE_MAX ? own : own + stream_memory(problems);
}

/* Reading ---------------------------------------------------------------------------------- */

static bool visits(const chunk *c, size_t p, size_t vector) {
    const solver *s = c->solver;
    const efv_convergence *state = &s->states[p].convergence;
    const size_t place = p * s->subset->local_count + vector;
    const int kind = abs(s->targets[place]);
    if (!state->unconverged || !kind)
        return false;
    if (c->visit == IN_TURN)
        return kind != SHRUNK || !state->shrinking;
    return c->visit == STUBBORN_ONLY ? kind == STUBBORN : s->coefficients[place] != 0;
}

static bool wanted(const chunk *c, size_t vector) {
    for (size_t p = c->first; p < c->first + c->count; p++)
        if (visits(c, p, vector))
            return true;
    return false;
}

static float score(const efv_context *context, const solver *s, size_t vector, const float *model) {
    const efv_subset *subset = s->subset;
    return efv_vector_kernels_for(context->isa)
               ->dot_record(subset->layout, s->window.records[vector], 1 / subset->unit, model) +
           model[subset->layout->padded];
}

/* Runs `task` for each problem on each chunk of the first `count` vectors in `order`. */
static efv_status sweep(efv_context *context, chunk *c, size_t count, efv_task *task) {
    solver *s = c->solver;
    for (c->start = 0; c->start < count; c->start = c->end) {
        c->end = EFV_MIN(c->start + s->chunk_capacity, count);
        EFV_TRY(efv_window_load(context, &s->window, s->order + c->start, c->end - c->start));
        for (const size_t *i = s->order + c->start; i < s->order + c->end; i++)
            if (isnan(s->projections[*i]))
                s->projections[*i] = score(context, s, *i, s->common);
        EFV_TRY(efv_parallel_for(context, c->count, task, c));
    }
    return EFV_OK;
}

/* Runs `task` on all local vectors in order, for the first `count` problems of the batch. */
static efv_status sweep_all(efv_context *context, solver *s, size_t count, efv_task *task) {
    for (size_t i = 0; i < s->subset->local_count; i++)
        s->order[i] = i;
    return sweep(context, &(chunk){.solver = s, .count = count}, s->subset->local_count, task);
}

static efv_status score_held_out(efv_context *context, size_t p, void *argument) {
    const chunk *c = argument;
    const solver *s = c->solver;
    for (size_t i = c->start; i < c->end; i++) {
        float *held_out = efv_held_out_score(s->problems, s->first + p, s->subset->local[i]);
        if (held_out)
            *held_out = score(context, s, i, model_of(s, p));
    }
    return EFV_OK;
}

/* A sample gives the direction well enough. Vectors are projected on it when first read. */
static efv_status find_common_direction(efv_context *context, solver *s) {
    EFV_SCOPE(context);
    const size_t count = EFV_MIN(s->subset->count, (size_t)MEAN_VECTORS);
    size_t *drawn;
    efv_subset sample;
    EFV_SCRATCH(context, drawn, count);
    for (size_t i = 0; i < count; i++)
        drawn[i] = efv_stratified(0, i, count, s->subset->count);
    EFV_TRY(efv_subset_select(context, s->subset, drawn, count, &sample));
    EFV_TRY(efv_refresh_norms(context, &sample));
    EFV_FREED double *mean = NULL;
    EFV_NEW(context, mean, s->stride);
    EFV_TRY(efv_subset_moments(context, &sample, mean, &s->variance));
    mean[s->subset->layout->padded] = 1;
    for (size_t j = 0; j < s->stride; j++)
        s->common_square += mean[j] * mean[j];
    for (size_t j = 0; j < s->stride; j++)
        s->common[j] = (float)(mean[j] / sqrt(s->common_square));
    for (size_t i = 0; i < s->subset->local_count; i++)
        s->projections[i] = NAN;
    return EFV_OK;
}

/* Revisits come whenever half of the window has been replaced, or a quarter for least squares,
 * which gains more by them. Without a window they come once in a lap. */
static efv_status open_window(efv_context *context, solver *s, const efv_problems *problems,
                              size_t capacity) {
    const efv_window *window = &s->window;
    const size_t count = s->subset->local_count, revisits = problems->least_squares ? 4 : 2;
    bool narrow;
    EFV_TRY(efv_window_should_narrow(context, s->subset, capacity, s->chunk_capacity,
                                     isnan(problems->c) ? 0 : ROUNDING_SHARE / (2 * problems->c),
                                     &narrow));
    if (!narrow)
        EFV_TRY(efv_refresh_norms(context, s->subset));
    EFV_TRY(efv_window_open(context, s->subset, capacity, s->chunk_capacity, narrow, &s->window));
    size_t in_memory = window->capacity == window->to_read;
    s->revisits_window = !in_memory && window->capacity * MOST_WINDOWS >= count;
    s->revisit_interval = s->revisits_window
                              ? efv_divide_up(count * window->capacity, revisits * window->to_read)
                              : efv_divide_up(count, LAPS);
    EFV_TRY(efv_team_least(context, &in_memory));
    s->from_disk = !in_memory;
    return EFV_OK;
}

static efv_status open_stream(efv_context *context, const efv_problems *problems, size_t memory,
                              void **state) {
    const efv_subset *subset = problems->subset;
    const size_t count = subset->local_count, spare = efv_spare(memory, stream_memory(problems));
    const size_t slot_bytes = efv_window_slot_bytes(subset);
    const size_t slots = EFV_MIN(spare / 16, (size_t)CHUNK_BYTES) / slot_bytes;
    const size_t fitting = 1 + (spare - slots * slot_bytes) / problem_bytes(subset);
    solver *s;
    EFV_SCRATCH(context, s, 1);
    *state = s;
    *s = (solver){.subset = subset,
                  .stride = model_stride(subset),
                  .capacity = EFV_MIN(fitting, efv_most_problems(problems)),
                  .chunk_capacity = EFV_MIN(1 + slots, count)};
    EFV_SCRATCH(context, s->models, s->capacity * s->stride);
    EFV_SCRATCH(context, s->last_models, s->capacity * s->stride);
    EFV_SCRATCH(context, s->coefficients, s->capacity * count);
    EFV_SCRATCH(context, s->last_coefficients, s->capacity * count);
    EFV_SCRATCH(context, s->targets, s->capacity * count);
    EFV_SCRATCH(context, s->states, s->capacity);
    EFV_SCRATCH(context, s->common, s->stride);
    EFV_SCRATCH(context, s->projections, count);
    EFV_SCRATCH(context, s->shuffled, count);
    EFV_SCRATCH(context, s->order, count);
    EFV_TRY(open_window(context, s, problems,
                        1 + (spare - (s->capacity - 1) * problem_bytes(subset)) / slot_bytes));
    return find_common_direction(context, s);
}

static void close_stream(void *state) { efv_window_close(&((solver *)state)->window); }

static efv_status open_newton(efv_context *context, const efv_problems *problems, size_t memory,
                              void **state) {
    const size_t share =
        EFV_MAX(efv_newton_memory(problems->subset), (memory - stream_memory(problems)) / 2);
    EFV_TRY(open_stream(context, problems, memory - share, state));
    ((solver *)*state)->newton_memory = share;
    return EFV_OK;
}

/* Descent ---------------------------------------------------------------------------------- */

/* The fraction that leaves the common direction a small part of each coordinate's curvature. */
static double common_fraction(const solver *s) {
    return fmin(1, (s->variance / 16 + 0.5 / s->problems->c) / s->common_square);
}

static efv_status descend(efv_context *context, size_t index, void *argument) {
    const chunk *c = argument;
    const solver *s = c->solver;
    const efv_subset *subset = s->subset;
    const size_t p = c->first + index;
    const double held_back = 1 - common_fraction(s);
    float *model = model_of(s, p), *coefficients = s->coefficients + p * subset->local_count;
    int8_t *targets = s->targets + p * subset->local_count;
    progress state = s->states[p];
    efv_convergence *convergence = &state.convergence;
    for (size_t turn = c->start; turn < c->end; turn++) {
        const size_t i = s->order[turn];
        if (!visits(c, p, i))
            continue;
        const int target = targets[i] > 0 ? 1 : -1;
        const double ridge = efv_problem_ridge(s->problems, s->first + p, subset->local[i], target);
        const double before = coefficients[i], projection = s->projections[i];
        const double residual =
            target - score(context, s, i, model) - state.shift * projection - ridge * before;
        const bool bounded = !s->problems->least_squares;
        const bool at_bound = bounded && before == 0 && residual * target <= 0;
        const bool stubborn = abs(targets[i]) == STUBBORN;
        const bool far_outside = at_bound && fabs(residual) > convergence->shrinking_slack;
        targets[i] = (int8_t)(target * (far_outside ? SHRUNK : stubborn ? STUBBORN : 1));
        if (at_bound)
            continue;
        /* The factor covers the rounding of the stored entries, which can lengthen a vector. */
        const double curvature = 1.0002 * (subset->squared_norms[subset->local[i]] + 1) -
                                 held_back * projection * projection + ridge;
        const double unclipped = before + residual / curvature;
        const float after = !bounded || unclipped * target > 0 ? (float)unclipped : 0;
        const double step = after - before, violation = fabs(step) * curvature;
        if (c->visit == IN_TURN &&
            efv_convergence_count(convergence, violation, 0.5 / ridge, after * target, stubborn))
            targets[i] = (int8_t)(target * STUBBORN);
        if (after != 0 && violation < s->problems->tolerance / 4)
            continue;
        coefficients[i] = after;
        convergence->pass.gain += fabs(step) * violation / 2;
        efv_vector_kernels_for(context->isa)
            ->add_record(subset->layout, s->window.records[i], step / subset->unit, model);
        model[subset->layout->padded] += (float)step;
        state.shift -= held_back * projection * step;
    }
    s->states[p] = state;
    return EFV_OK;
}

/* Adds an item to a shuffled list of `count` items, which stays shuffled. */
static void add_at_random(size_t *list, size_t count, size_t item, efv_random *random) {
    const size_t place = efv_random_below(random, count + 1);
    list[count] = place < count ? list[place] : item;
    list[place] = item;
}

/* Every rank ends with the items that each has just worked on. */
static efv_status exchange(efv_context *context, const chunk *c, void *items, size_t size) {
    const size_t end = c->first + c->count;
    memset(items, 0, c->first * size);
    memset((char *)items + end * size, 0, (c->solver->count - end) * size);
    return efv_team_gather(context, items, c->solver->count * size);
}

/* Descends again on the vectors in the window, and on some of those that are always in memory. */
static efv_status revisit_window(efv_context *context, chunk c, efv_random *random) {
    const solver *s = c.solver;
    const efv_window *window = &s->window;
    const size_t count = s->subset->local_count;
    size_t listed = 0;
    for (size_t i = 0; i < count; i++)
        if (window->held[i] &&
            (efv_subset_must_read(s->subset, i) ||
             efv_random_below(random, count - window->to_read) < window->capacity / 2))
            add_at_random(s->order, listed++, i, random);
    c.visit = INSIDE_ONLY;
    return sweep(context, &c, listed, descend);
}

/* Descends again on the stubborn vectors that are in memory, and has the window keep them. */
static efv_status revisit_stubborn(efv_context *context, chunk c) {
    solver *s = c.solver;
    size_t listed = 0;
    c.visit = STUBBORN_ONLY;
    for (size_t i = 0; i < s->subset->local_count; i++)
        if (s->window.held[i] && wanted(&c, i)) {
            efv_window_keep(&s->window, i);
            s->order[listed++] = i;
        }
    for (size_t round = 0; round < STUBBORN_ROUNDS; round++)
        EFV_TRY(sweep(context, &c, listed, descend));
    return EFV_OK;
}

/* Descends on the vectors whose turn in the pass is from `start` up to `end`. */
static efv_status run_turns(efv_context *context, chunk *c, size_t start, size_t end,
                            efv_random *random) {
    const solver *s = c->solver;
    for (size_t turn = start; turn < end;) {
        const size_t due = efv_round_up(turn + 1, s->revisit_interval);
        size_t listed = 0;
        for (; turn < EFV_MIN(due, end); turn++)
            if (wanted(c, s->shuffled[turn]))
                s->order[listed++] = s->shuffled[turn];
        EFV_TRY(sweep(context, c, listed, descend));
        if (turn == due)
            EFV_TRY(revisit_stubborn(context, *c));
        if (turn == due && s->revisits_window)
            EFV_TRY(revisit_window(context, *c, random));
    }
    return EFV_OK;
}

static efv_status run_pass(efv_context *context, solver *s, size_t pass) {
    const size_t ranks = context->team.size, count = s->subset->local_count;
    efv_random random = {efv_hash(s->problems->seed, pass), 0};
    for (size_t i = 0; i < count; i++)
        add_at_random(s->shuffled, i, i, &random);
    for (size_t round = 0; round < LAPS * ranks; round++) {
        const size_t lap = round / ranks;
        chunk c = {.solver = s};
        c.count = efv_team_ring(context, s->count, round, &c.first);
        EFV_TRY(run_turns(context, &c, lap * count / LAPS, (lap + 1) * count / LAPS, &random));
        EFV_TRY(exchange(context, &c, s->models, s->stride * sizeof *s->models));
        EFV_TRY(exchange(context, &c, s->states, sizeof *s->states));
    }
    return EFV_OK;
}

/* Ends a pass. Returns the share of the way that the problem has come. */
static double review(const solver *s, progress *state) {
    if (!state->convergence.unconverged)
        return 1;
    const double decay = common_fraction(s) * state->shift;
    state->shift -= decay;
    /* Where passes are cheap, the common direction is held well within the tolerance. */
    return efv_convergence_review(&state->convergence, s->problems->tolerance,
                                  (s->from_disk ? 1 : 16) * fabs(decay), s->from_disk);
}

static void extrapolate(float *values, float *last, size_t count, float momentum) {
    for (size_t i = 0; i < count; i++) {
        const float value = values[i];
        values[i] += momentum * (value - last[i]);
        last[i] = value;
    }
}

static efv_status add_momentum(efv_context *context, size_t p, void *argument) {
    (void)context;
    const solver *s = argument;
    const size_t count = s->subset->local_count;
    progress *state = &s->states[p];
    if (!state->convergence.unconverged)
        return EFV_OK;
    const float momentum = efv_convergence_momentum(&state->convergence);
    extrapolate(model_of(s, p), s->last_models + p * s->stride, s->stride, momentum);
    extrapolate(s->coefficients + p * count, s->last_coefficients + p * count, count, momentum);
    const double shift = state->shift;
    state->shift += momentum * (shift - state->last_shift);
    state->last_shift = shift;
    return EFV_OK;
}

static efv_status start_problem(efv_context *context, size_t p, void *argument) {
    (void)context;
    const solver *s = argument;
    const efv_subset *subset = s->subset;
    memset(model_of(s, p), 0, s->stride * sizeof *s->models);
    memset(s->last_models + p * s->stride, 0, s->stride * sizeof *s->models);
    s->states[p] = (progress){.convergence = efv_convergence_start()};
    for (size_t i = 0; i < subset->local_count; i++) {
        s->coefficients[p * subset->local_count + i] =
            s->last_coefficients[p * subset->local_count + i] = 0;
        s->targets[p * subset->local_count + i] =
            efv_problem_target(s->problems, s->first + p, subset->local[i]);
    }
    return EFV_OK;
}

/* Reports that so many problems of the batch are solved. A search has its own reports. */
static void report(efv_context *context, solver *s, double solved) {
    s->solved = fmax(s->solved, (double)s->first + solved);
    if (!s->problems->folds)
        efv_progress(context, EFV_TRAINING_STAGE, (size_t)(s->solved * PROGRESS_STEPS),
                     s->problems->count * PROGRESS_STEPS);
}

/* A worker shares the memory with the other threads. */
static efv_status finish_problem(efv_context *context, size_t index, void *argument) {
    const chunk *c = argument;
    const solver *s = c->solver;
    const size_t p = c->first + index,
                 sharers = c->count > 1 && context->parent ? context->parent->threads : 1;
    if (!s->states[p].convergence.unconverged)
        return EFV_OK;
    return efv_newton_solve(context, s->problems, s->first + p, s->newton_memory / sharers,
                            model_of(s, p), &s->states[p].convergence.unconverged);
}

static efv_status report_finished(efv_context *context, size_t index, void *argument) {
    const chunk *c = argument;
    report(context, c->solver, (double)(c->first + index));
    return EFV_OK;
}

/* Each thread takes a problem if there are enough of them, and of memory. Otherwise the threads
 * share one, as in a team they must: only the calling thread can reach the other ranks. */
static efv_status finish_by_newton(efv_context *context, solver *s) {
    const size_t fitting = EFV_MIN(s->count, s->newton_memory / efv_newton_memory(s->subset));
    chunk c = {s, .count = context->team.size == 1 && fitting >= context->threads ? s->count : 1};
    for (; c.first < s->count; c.first += c.count)
        EFV_TRY(
            efv_parallel_ordered(context, c.count, c.count, finish_problem, report_finished, &c));
    return EFV_OK;
}

static efv_status solve_batch(efv_context *context, solver *s) {
    const size_t padded = s->subset->layout->padded;
    const size_t passes = EFV_MIN(s->problems->max_passes,
                                  s->newton_memory ? padded / ENTRIES_PER_NEWTON_PASS : SIZE_MAX);
    report(context, s, 0);
    for (size_t pass = 0, unconverged = s->count; unconverged && pass < passes; pass++) {
        EFV_TRY(efv_parallel_for(context, s->count, pass ? add_momentum : start_problem, s));
        EFV_TRY(run_pass(context, s, pass));
        double solved = 0;
        unconverged = 0;
        for (size_t p = 0; p < s->count; p++) {
            solved += review(s, &s->states[p]);
            unconverged += s->states[p].convergence.unconverged;
        }
        report(context, s, solved);
    }
    for (size_t p = 0; p < s->count; p++)
        for (size_t j = 0; j <= padded; j++)
            model_of(s, p)[j] += (float)(s->states[p].shift * s->common[j]);
    if (s->newton_memory)
        EFV_TRY(finish_by_newton(context, s));
    report(context, s, (double)s->count);
    return EFV_OK;
}

static efv_status solve(efv_context *context, void *state, const efv_problems *problems) {
    solver *s = state;
    const efv_record_layout *layout = s->subset->layout;
    s->problems = problems;
    s->solved = 0;
    for (s->first = 0; s->first < problems->count; s->first += s->count) {
        s->count = EFV_MIN(s->capacity, problems->count - s->first);
        EFV_TRY(solve_batch(context, s));
        if (problems->folds)
            EFV_TRY(sweep_all(context, s, s->count, score_held_out));
        for (size_t p = 0; !problems->folds && p < s->count; p++) {
            float *weights = problems->weights + (s->first + p) * layout->dimension;
            for (size_t j = 0; j < layout->dimension; j++)
                weights[j] = (float)(model_of(s, p)[j] / s->subset->unit);
            problems->biases[s->first + p] = model_of(s, p)[layout->padded];
            problems->unconverged[s->first + p] = s->states[p].convergence.unconverged;
        }
    }
    return EFV_OK;
}

const efv_solver efv_stream_solver = {stream_memory, open_stream, solve, close_stream};
const efv_solver efv_newton_solver = {newton_memory, open_newton, solve, close_stream};
