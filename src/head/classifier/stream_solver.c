/* Dual coordinate descent on explicit weights, as in LIBLINEAR. With w = sum_i a_i x_i, a step is
 *
 *     a_i += (y_i - w . x_i - a_i / 2C_i) / (|x_i|^2 + 1 / 2C_i),
 *
 * clipped so that a_i keeps the sign of y_i. Vectors are read in chunks, for a batch of problems at
 * once, and those far outside the margin are shrunk (passed over for a while). Beyond LIBLINEAR:
 *
 * - All vectors share a large part along their mean, which would keep every step short. So in a
 * pass the weights take only a fraction of each step in that direction, and `shift` holds back the
 * rest. It decays between passes. This is a proximal-point iteration, with the same optimum.
 * - Each pass starts a little beyond where the last ended, by Nesterov's momentum. A coefficient
 *   that this gives the wrong sign is put right when its turn comes.
 * - In a team, the vectors stay and the models move round a ring, so the descent stays sequential.
 * A pass takes many laps, because momentum is unstable if the same vectors always come last.
 *
 * The Newton solver takes a few such passes, and hands what has not converged to newton.c. */
#include <string.h>

#include "base/parallel.h"
#include "base/random.h"
#include "base/team.h"
#include "head/classifier/newton.h"
#include "vectors/kernels.h"

enum {
    CHUNK_BYTES = 8 << 20, /* stays in the last cache while each problem reads it */
    LOADED_BYTES = 256 << 10,
    ENTRIES_PER_NEWTON_PASS = 16, /* Newton's method costs about a pass for every so many entries */
    SHRUNK = 2,                   /* multiplies the target of a vector while it is shrunk */
    HALF_MOMENTUM_STREAK = 8,
    LONGEST_STREAK = 72,
    LAPS = 16,
    PROGRESS_STEPS = 100
};

/* How far a problem has come. It travels between ranks with the weights. */
typedef struct progress {
    double shift;              /* along the common direction, on top of the weights */
    double worst, last_worst;  /* violations, in this pass and the last */
    double checked_worst;      /* and in the last pass without shrinking */
    double gain, last_gain;    /* of the dual objective, in this pass and the last */
    double streak, last_shift; /* for momentum */
    bool shrinking, unconverged;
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
    const efv_record **records; /* of the chunk in hand */
    char *buffer;
    size_t newton_memory; /* zero if Newton's method is not to be used */
} solver;

/* The vectors order[start] up to order[end], for `count` problems of the batch from `first`. */
typedef struct chunk {
    solver *solver;
    size_t first, count, start, end;
} chunk;

static float *model_of(const solver *s, size_t p) { return s->models + p * s->stride; }

static size_t model_stride(const efv_subset *subset) {
    return subset->layout->padded + EFV_BLOCK_STEP;
}

static size_t problem_bytes(const efv_subset *subset) {
    const size_t count = subset->max_local_count;
    return 2 * (model_stride(subset) + count) * sizeof(float) + count + sizeof(progress);
}

static size_t slot_bytes(const efv_subset *subset) { return subset->layout->size + sizeof(void *); }

/* One problem, a chunk of one vector, the common direction, and each vector's projection and turn.
 */
static size_t stream_memory(const efv_problems *problems) {
    const efv_subset *subset = problems->subset;
    return problem_bytes(subset) + slot_bytes(subset) +
           model_stride(subset) * (sizeof(float) + sizeof(double)) +
           subset->max_local_count * (sizeof(float) + 2 * sizeof(size_t));
}

static size_t newton_memory(const efv_problems *problems) {
    const size_t own = efv_newton_memory(problems->subset);
    return own == SIZE_MAX ? own : own + stream_memory(problems);
}

/* Reading ---------------------------------------------------------------------------------- */

static size_t rows_per_load(const efv_record_layout *layout) {
    return efv_divide_up(LOADED_BYTES, layout->size);
}

static bool wanted(const chunk *c, size_t vector) {
    const solver *s = c->solver;
    for (size_t p = c->first; p < c->first + c->count; p++) {
        const int target = abs(s->targets[p * s->subset->local_count + vector]);
        if (s->states[p].unconverged && (target == 1 || (target && !s->states[p].shrinking)))
            return true;
    }
    return false;
}

static efv_status load_rows(efv_context *context, size_t index, void *argument) {
    const chunk *c = argument;
    const solver *s = c->solver;
    const efv_subset *subset = s->subset;
    const size_t rows = rows_per_load(subset->layout);
    for (size_t i = index * rows; i < EFV_MIN((index + 1) * rows, c->end - c->start); i++)
        EFV_TRY(efv_subset_record(context, subset, s->order[c->start + i],
                                  s->buffer + i * subset->layout->size, &s->records[i]));
    return EFV_OK;
}

/* Runs `task` for each problem on each chunk of the first `count` vectors in `order`. */
static efv_status sweep(efv_context *context, chunk *c, size_t count, efv_task *task) {
    const size_t rows = rows_per_load(c->solver->subset->layout);
    for (c->start = 0; c->start < count; c->start = c->end) {
        c->end = EFV_MIN(c->start + c->solver->chunk_capacity, count);
        EFV_TRY(efv_parallel_for(context, efv_divide_up(c->end - c->start, rows), load_rows, c));
        EFV_TRY(efv_parallel_for(context, c->count, task, c));
    }
    return EFV_OK;
}

static float score(const efv_context *context, const efv_subset *subset, const efv_record *record,
                   const float *model) {
    return efv_vector_kernels_for(context->isa)
               ->dot_record(subset->layout, record, 1 / subset->unit, model) +
           model[subset->layout->padded];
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
            *held_out = score(context, s->subset, s->records[i - c->start], model_of(s, p));
    }
    return EFV_OK;
}

static efv_status project(efv_context *context, size_t unused, void *argument) {
    (void)unused;
    const chunk *c = argument;
    const solver *s = c->solver;
    for (size_t i = c->start; i < c->end; i++)
        s->projections[i] = score(context, s->subset, s->records[i - c->start], s->common);
    return EFV_OK;
}

static efv_status find_common_direction(efv_context *context, solver *s) {
    EFV_FREED double *mean = NULL;
    EFV_NEW(context, mean, s->stride);
    EFV_TRY(efv_subset_moments(context, s->subset, mean, &s->variance));
    mean[s->subset->layout->padded] = 1;
    for (size_t j = 0; j < s->stride; j++)
        s->common_square += mean[j] * mean[j];
    for (size_t j = 0; j < s->stride; j++)
        s->common[j] = (float)(mean[j] / sqrt(s->common_square));
    return sweep_all(context, s, 1, project);
}

static efv_status open_stream(efv_context *context, const efv_problems *problems, size_t memory,
                              void **state) {
    const efv_subset *subset = problems->subset;
    const size_t count = subset->local_count, spare = efv_spare(memory, stream_memory(problems));
    const size_t slots = EFV_MIN(spare / 4, (size_t)CHUNK_BYTES) / slot_bytes(subset);
    const size_t fitting = 1 + (spare - slots * slot_bytes(subset)) / problem_bytes(subset);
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
    EFV_SCRATCH(context, s->records, s->chunk_capacity);
    EFV_SCRATCH(context, s->buffer, s->chunk_capacity * subset->layout->size);
    return find_common_direction(context, s);
}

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
    return fmin(1, (s->variance / 4 + 0.5 / s->problems->c) / s->common_square);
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
    for (size_t turn = c->start; state.unconverged && turn < c->end; turn++) {
        const size_t i = s->order[turn];
        if (!targets[i] || (state.shrinking && abs(targets[i]) == SHRUNK))
            continue;
        const efv_record *record = s->records[turn - c->start];
        const int target = targets[i] > 0 ? 1 : -1;
        const double ridge = efv_problem_ridge(s->problems, s->first + p, subset->local[i], target);
        const double before = coefficients[i], projection = s->projections[i];
        const double residual = target - score(context, subset, record, model) -
                                state.shift * projection - ridge * before;
        const bool bounded = !s->problems->least_squares;
        const bool at_bound = bounded && before == 0 && residual * target <= 0;
        targets[i] =
            (int8_t)(at_bound && fabs(residual) > state.last_worst ? SHRUNK * target : target);
        if (at_bound)
            continue;
        /* The factor covers the rounding of the stored entries, which can lengthen a vector. */
        const double curvature = 1.0002 * (subset->squared_norms[subset->local[i]] + 1) -
                                 held_back * projection * projection + ridge;
        const double unclipped = before + residual / curvature;
        const float after = !bounded || unclipped * target > 0 ? (float)unclipped : 0;
        const double step = after - before, violation = fabs(step) * curvature;
        state.worst = fmax(state.worst, violation);
        if (after != 0 && violation < s->problems->tolerance / 4)
            continue;
        coefficients[i] = after;
        state.gain += fabs(step) * violation / 2;
        efv_vector_kernels_for(context->isa)
            ->add_record(subset->layout, record, step / subset->unit, model);
        model[subset->layout->padded] += (float)step;
        state.shift -= held_back * projection * step;
    }
    s->states[p] = state;
    return EFV_OK;
}

static void shuffle(size_t *order, size_t count, uint64_t key) {
    efv_random random = {key, 0};
    for (size_t i = 0; i < count; i++) {
        const size_t other = efv_random_below(&random, i + 1);
        order[i] = other < i ? order[other] : i;
        order[other] = i;
    }
}

/* Lists in `order` the vectors of one lap of the pass that the chunk's problems need. */
static size_t list_wanted(const chunk *c, size_t lap, size_t laps) {
    const solver *s = c->solver;
    const size_t count = s->subset->local_count;
    size_t listed = 0;
    for (size_t turn = lap * count / laps; turn < (lap + 1) * count / laps; turn++)
        if (wanted(c, s->shuffled[turn]))
            s->order[listed++] = s->shuffled[turn];
    return listed;
}

/* Every rank ends with the items that each has just worked on. */
static efv_status exchange(efv_context *context, const chunk *c, void *items, size_t size) {
    const size_t end = c->first + c->count;
    memset(items, 0, c->first * size);
    memset((char *)items + end * size, 0, (c->solver->count - end) * size);
    return efv_team_gather(context, items, c->solver->count * size);
}

static efv_status run_pass(efv_context *context, solver *s, size_t pass) {
    const size_t ranks = context->team.size;
    const size_t laps = ranks == 1 ? 1 : LAPS;
    shuffle(s->shuffled, s->subset->local_count, efv_hash(s->problems->seed, pass));
    for (size_t round = 0; round < laps * ranks; round++) {
        chunk c = {.solver = s};
        c.count = efv_team_ring(context, s->count, round, &c.first);
        EFV_TRY(sweep(context, &c, list_wanted(&c, round / ranks, laps), descend));
        EFV_TRY(exchange(context, &c, s->models, s->stride * sizeof *s->models));
        EFV_TRY(exchange(context, &c, s->states, sizeof *s->states));
    }
    return EFV_OK;
}

/* Ends a pass. Shrunk vectors are looked at again whenever the others have made tenfold progress.
 * Returns the share of the way, in orders of magnitude, that the problem has come. */
static double review(const solver *s, progress *state) {
    if (!state->unconverged)
        return 1;
    const double tolerance = s->problems->tolerance, decay = common_fraction(s) * state->shift;
    const double worst = fmax(state->worst, 4 * fabs(decay));
    if (!state->shrinking) {
        state->unconverged = worst > tolerance;
        state->checked_worst = worst;
    }
    state->shift -= decay;
    state->shrinking = worst > fmax(tolerance, state->checked_worst / 10);
    state->last_worst = worst;
    state->worst = 0;
    return fmax(0, log(fmax(state->checked_worst, tolerance)) / log(tolerance));
}

static void extrapolate(float *values, float *last, size_t count, float momentum) {
    for (size_t i = 0; i < count; i++) {
        const float value = values[i];
        values[i] += momentum * (value - last[i]);
        last[i] = value;
    }
}

/* Momentum builds while the passes find less and less to gain, and falls when they find more. */
static efv_status add_momentum(efv_context *context, size_t p, void *argument) {
    (void)context;
    const solver *s = argument;
    const size_t count = s->subset->local_count;
    progress *state = &s->states[p];
    if (!state->unconverged)
        return EFV_OK;
    state->streak = state->gain > state->last_gain ? state->streak / 2
                                                   : fmin(state->streak + 1, LONGEST_STREAK);
    state->last_gain = state->gain;
    state->gain = 0;
    const float momentum = (float)(state->streak / (state->streak + HALF_MOMENTUM_STREAK));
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
    s->states[p] = (progress){.last_worst = INFINITY, .unconverged = true};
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
    if (!s->states[p].unconverged)
        return EFV_OK;
    return efv_newton_solve(context, s->problems, s->first + p, s->newton_memory / sharers,
                            model_of(s, p), &s->states[p].unconverged);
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
            unconverged += s->states[p].unconverged;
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
            problems->unconverged[s->first + p] = s->states[p].unconverged;
        }
    }
    return EFV_OK;
}

const efv_solver efv_stream_solver = {stream_memory, open_stream, solve, NULL};
const efv_solver efv_newton_solver = {newton_memory, open_newton, solve, NULL};
