/* Dual coordinate descent on explicit weights, as in LIBLINEAR, with three changes.
 *
 * All vectors share a large part along their mean, which would keep every step short. So within a
 * pass the weights follow the coefficients only by a fraction in that direction, and `shift` holds
 * the difference. It decays between passes: a proximal-point iteration, with the same optimum.
 *
 * Each pass starts a little beyond where the last ended, by Nesterov's momentum. A coefficient that
 * this gives the wrong sign is put right when its turn comes.
 *
 * In a team, the vectors stay and the models move. The problems form as many groups as there are
 * ranks, and each group visits every rank in turn, so the descent is still sequential. A pass makes
 * the tour in many legs, because momentum is unstable if the same vectors always come last. */
#include "head/classifier/stream_solver.h"

#include <math.h>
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
    SKIPPED = 2,                  /* a role is the target, times this while the vector is skipped */
    HALF_MOMENTUM_STREAK = 8,
    LONGEST_STREAK = 72,
    LEGS = 16,
    PROGRESS_STEPS = 100
};

/* The vectors order[start] up to order[end], for the problems from `first`. */
typedef struct chunk {
    efv_streamer *stream;
    size_t first, count, start, end;
} chunk;

static size_t model_stride(const efv_record_layout *layout) {
    return layout->padded + EFV_BLOCK_STEP;
}

static size_t problem_bytes(const efv_record_layout *layout, size_t own_count) {
    return 2 * (model_stride(layout) + own_count) * sizeof(float) + own_count +
           sizeof(efv_streamer_state);
}

/* The common direction as floats and doubles, and each vector's projection and turn. */
static size_t fixed_bytes(const efv_record_layout *layout, size_t own_count) {
    return model_stride(layout) * (sizeof(float) + sizeof(double)) +
           own_count * (sizeof(float) + 2 * sizeof(size_t));
}

static size_t slot_bytes(const efv_record_layout *layout) { return layout->size + sizeof(void *); }

size_t efv_streamer_memory(const efv_record_layout *layout, size_t own_count) {
    return fixed_bytes(layout, own_count) + problem_bytes(layout, own_count) + slot_bytes(layout);
}

/* Reading ---------------------------------------------------------------------------------- */

static size_t rows_per_load(const efv_record_layout *layout) {
    return efv_divide_up(LOADED_BYTES, layout->size);
}

static bool wanted(const chunk *c, size_t vector) {
    const efv_streamer *s = c->stream;
    for (size_t p = c->first; p < c->first + c->count; p++) {
        const int role = abs(s->roles[p * s->problems->subset->own_count + vector]);
        if (s->states[p].unfinished && (role == 1 || (role && !s->states[p].skipping)))
            return true;
    }
    return false;
}

static efv_status load_rows(efv_context *context, size_t index, void *argument) {
    const chunk *c = argument;
    const efv_streamer *s = c->stream;
    const efv_subset *subset = s->problems->subset;
    const size_t rows = rows_per_load(subset->layout);
    for (size_t i = index * rows; i < EFV_MIN((index + 1) * rows, c->end - c->start); i++)
        EFV_TRY(efv_subset_record(context, subset, s->order[c->start + i],
                                  s->buffer + i * subset->layout->size, &s->records[i]));
    return EFV_OK;
}

/* Runs `task` for each problem on each chunk of the first `count` vectors in `order`. */
static efv_status sweep(efv_context *context, chunk *c, size_t count, efv_task *task) {
    const size_t rows = rows_per_load(c->stream->problems->subset->layout);
    for (c->start = 0; c->start < count; c->start = c->end) {
        c->end = EFV_MIN(c->start + c->stream->chunk_capacity, count);
        EFV_TRY(efv_parallel_for(context, efv_divide_up(c->end - c->start, rows), load_rows, c));
        EFV_TRY(efv_parallel_for(context, c->count, task, c));
    }
    return EFV_OK;
}

static float score(const efv_svm_kernels *kernels, const efv_subset *subset,
                   const efv_record_head *record, const float *model) {
    return kernels->dot_record(subset->layout, record, 1 / subset->unit, model) +
           model[subset->layout->padded];
}

static efv_status score_chunk(efv_context *context, size_t index, void *argument) {
    const chunk *c = argument;
    const efv_streamer *s = c->stream;
    const efv_subset *subset = s->problems->subset;
    for (size_t i = c->start; i < c->end; i++)
        s->values[index * subset->own_count + i] =
            score(efv_svm_kernels_for(context->isa), subset, s->records[i - c->start],
                  efv_streamer_model(s, index));
    return EFV_OK;
}

efv_status efv_streamer_score(efv_context *context, efv_streamer *stream) {
    const size_t count = stream->problems->subset->own_count;
    for (size_t i = 0; i < count; i++)
        stream->order[i] = i;
    return sweep(context, &(chunk){.stream = stream, .count = stream->count}, count, score_chunk);
}

static efv_status find_common_direction(efv_context *context, efv_streamer *s) {
    const efv_subset *subset = s->problems->subset;
    const size_t padded = subset->layout->padded;
    EFV_FREED double *mean = NULL;
    EFV_NEW(context, mean, s->stride);
    EFV_TRY(efv_subset_moments(context, subset, mean, &s->variance));
    mean[padded] = 1;
    for (size_t j = 0; j <= padded; j++)
        s->common_square += mean[j] * mean[j];
    for (size_t j = 0; j < s->stride; j++)
        s->models[j] = s->common[j] = (float)(mean[j] / sqrt(s->common_square));
    s->count = 1;
    EFV_TRY(efv_streamer_score(context, s));
    memcpy(s->projections, s->values, subset->own_count * sizeof *s->values);
    return EFV_OK;
}

efv_status efv_streamer_open(efv_context *context, const efv_problems *problems, size_t memory,
                             efv_streamer *stream) {
    const efv_subset *subset = problems->subset;
    const efv_record_layout *layout = subset->layout;
    efv_streamer s = {.problems = problems, .stride = model_stride(layout)};
    size_t spare = memory - EFV_MIN(memory, efv_streamer_memory(layout, subset->most_owned));
    const size_t newton = efv_newton_memory(layout, subset->most_owned);
    s.newton_memory = newton <= spare ? EFV_MAX(newton, spare / 2) : 0;
    spare -= s.newton_memory;
    const size_t slots = EFV_MIN(spare / 4, (size_t)CHUNK_BYTES) / slot_bytes(layout);
    spare -= slots * slot_bytes(layout);
    s.chunk_capacity = EFV_MIN(1 + slots, subset->own_count);
    s.capacity = EFV_MIN(1 + spare / problem_bytes(layout, subset->most_owned), problems->count);

    EFV_SCRATCH(context, s.models, s.capacity * s.stride);
    EFV_SCRATCH(context, s.states, s.capacity);
    EFV_SCRATCH(context, s.values, s.capacity * subset->own_count);
    EFV_SCRATCH(context, s.last_models, s.capacity * s.stride);
    EFV_SCRATCH(context, s.last_values, s.capacity * subset->own_count);
    EFV_SCRATCH(context, s.roles, s.capacity * subset->own_count);
    EFV_SCRATCH(context, s.common, s.stride);
    EFV_SCRATCH(context, s.projections, subset->own_count);
    EFV_SCRATCH(context, s.shuffled, subset->own_count);
    EFV_SCRATCH(context, s.order, subset->own_count);
    EFV_SCRATCH(context, s.records, s.chunk_capacity);
    EFV_SCRATCH(context, s.buffer, s.chunk_capacity * layout->size);
    *stream = s;
    return find_common_direction(context, stream);
}

/* Descent ---------------------------------------------------------------------------------- */

/* The fraction that leaves the common direction a small part of each coordinate's curvature. */
static double common_fraction(const efv_streamer *s) {
    return fmin(1, (s->variance / 4 + 0.5 / s->problems->c) / s->common_square);
}

static efv_status descend(efv_context *context, size_t index, void *argument) {
    const chunk *c = argument;
    const efv_streamer *s = c->stream;
    const efv_subset *subset = s->problems->subset;
    const efv_svm_kernels *kernels = efv_svm_kernels_for(context->isa);
    const size_t p = c->first + index;
    const double ridge = 0.5 / s->problems->c, held_back = 1 - common_fraction(s);
    float *model = efv_streamer_model(s, p), *coefficients = s->values + p * subset->own_count;
    int8_t *roles = s->roles + p * subset->own_count;
    efv_streamer_state state = s->states[p];
    for (size_t turn = c->start; state.unfinished && turn < c->end; turn++) {
        const size_t i = s->order[turn];
        if (!roles[i] || (state.skipping && abs(roles[i]) == SKIPPED))
            continue;
        const efv_record_head *record = s->records[turn - c->start];
        const int target = roles[i] > 0 ? 1 : -1;
        const double before = coefficients[i], projection = s->projections[i];
        const double residual = target - score(kernels, subset, record, model) -
                                state.shift * projection - ridge * before;
        const bool bounded = !s->problems->least_squares;
        const bool at_rest = bounded && before == 0 && residual * target <= 0;
        roles[i] =
            (int8_t)(at_rest && fabs(residual) > state.last_worst ? SKIPPED * target : target);
        if (at_rest)
            continue;
        /* The excess covers the difference between a vector's norm and its record's. */
        const double curvature = 1.0002 * (subset->squares[subset->own[i]] + 1) -
                                 held_back * projection * projection + ridge;
        const double wish = before + residual / curvature;
        const float after = !bounded || wish * target > 0 ? (float)wish : 0;
        const double step = after - before, violation = fabs(step) * curvature;
        state.worst = fmax(state.worst, violation);
        if (after != 0 && violation < s->problems->tolerance / 4)
            continue;
        coefficients[i] = after;
        state.gain += fabs(step) * violation / 2;
        kernels->add_record(subset->layout, record, step / subset->unit, model);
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

/* Lists in `order` the vectors of one leg of the pass that the chunk's problems need. */
static size_t list_wanted(const chunk *c, size_t leg, size_t legs) {
    const efv_streamer *s = c->stream;
    const size_t count = s->problems->subset->own_count;
    size_t listed = 0;
    for (size_t turn = leg * count / legs; turn < (leg + 1) * count / legs; turn++)
        if (wanted(c, s->shuffled[turn]))
            s->order[listed++] = s->shuffled[turn];
    return listed;
}

/* Every rank ends with the items that each has just worked on. */
static efv_status exchange(efv_context *context, const chunk *c, void *items, size_t size) {
    const size_t end = c->first + c->count;
    memset(items, 0, c->first * size);
    memset((char *)items + end * size, 0, (c->stream->count - end) * size);
    return efv_team_gather(context, items, c->stream->count * size);
}

static efv_status run_pass(efv_context *context, efv_streamer *s, size_t pass) {
    const size_t ranks = context->team.size;
    const size_t legs = ranks == 1 ? 1 : LEGS;
    shuffle(s->shuffled, s->problems->subset->own_count, efv_hash(s->problems->seed, pass));
    for (size_t round = 0; round < legs * ranks; round++) {
        const size_t group = (context->team.rank + round) % ranks;
        chunk c = {.stream = s, .first = group * s->count / ranks};
        c.count = (group + 1) * s->count / ranks - c.first;
        EFV_TRY(sweep(context, &c, list_wanted(&c, round / ranks, legs), descend));
        EFV_TRY(exchange(context, &c, s->models, s->stride * sizeof *s->models));
        EFV_TRY(exchange(context, &c, s->states, sizeof *s->states));
    }
    return EFV_OK;
}

/* Skipped vectors are looked at again whenever the others have made tenfold progress. Returns the
 * share of the way, in orders of magnitude, that the problem has come. */
static double review(const efv_streamer *s, efv_streamer_state *state) {
    if (!state->unfinished)
        return 1;
    const double tolerance = s->problems->tolerance, decay = common_fraction(s) * state->shift;
    const double worst = fmax(state->worst, 4 * fabs(decay));
    if (!state->skipping) {
        state->unfinished = worst > tolerance;
        state->checked_worst = worst;
    }
    state->shift -= decay;
    state->skipping = worst > fmax(tolerance, state->checked_worst / 10);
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
    const efv_streamer *s = argument;
    const size_t count = s->problems->subset->own_count;
    efv_streamer_state *state = &s->states[p];
    if (!state->unfinished)
        return EFV_OK;
    state->streak = state->gain > state->last_gain ? state->streak / 2
                                                   : fmin(state->streak + 1, LONGEST_STREAK);
    state->last_gain = state->gain;
    state->gain = 0;
    const float momentum = (float)(state->streak / (state->streak + HALF_MOMENTUM_STREAK));
    extrapolate(efv_streamer_model(s, p), s->last_models + p * s->stride, s->stride, momentum);
    extrapolate(s->values + p * count, s->last_values + p * count, count, momentum);
    const double shift = state->shift;
    state->shift += momentum * (shift - state->last_shift);
    state->last_shift = shift;
    return EFV_OK;
}

static efv_status start_problem(efv_context *context, size_t p, void *argument) {
    (void)context;
    const efv_streamer *s = argument;
    const efv_subset *subset = s->problems->subset;
    memset(efv_streamer_model(s, p), 0, s->stride * sizeof *s->models);
    memset(s->last_models + p * s->stride, 0, s->stride * sizeof *s->models);
    s->states[p] = (efv_streamer_state){.last_worst = INFINITY, .unfinished = true};
    for (size_t i = 0; i < subset->own_count; i++) {
        s->values[p * subset->own_count + i] = s->last_values[p * subset->own_count + i] = 0;
        s->roles[p * subset->own_count + i] =
            (int8_t)efv_problem_target(s->problems, s->first + p, subset->own[i]);
    }
    return EFV_OK;
}

typedef struct solving {
    efv_streamer *stream;
    const char *stage;
    double solved;        /* problems, in parts */
    size_t first, memory; /* for Newton's method */
} solving;

static void report(efv_context *context, solving *job, double solved) {
    const efv_streamer *s = job->stream;
    job->solved = fmax(job->solved, solved);
    if (job->stage)
        efv_progress(context, job->stage,
                     (size_t)(((double)s->first + job->solved) * PROGRESS_STEPS),
                     s->problems->count * PROGRESS_STEPS);
}

static efv_status finish_problem(efv_context *context, size_t index, void *argument) {
    const solving *job = argument;
    const efv_streamer *s = job->stream;
    const size_t p = job->first + index;
    if (!s->states[p].unfinished)
        return EFV_OK;
    return efv_newton_solve(context, s->problems, s->first + p, job->memory,
                            efv_streamer_model(s, p), &s->states[p].unfinished);
}

static efv_status report_finished(efv_context *context, size_t index, void *argument) {
    solving *job = argument;
    report(context, job, (double)(job->first + index));
    return EFV_OK;
}

/* Each thread takes a problem if there are enough of them, and of memory. Otherwise the threads
 * share one, as in a team they must: only the calling thread can reach the other ranks. */
static efv_status finish_by_newton(efv_context *context, solving *job) {
    const efv_streamer *s = job->stream;
    const efv_subset *subset = s->problems->subset;
    const size_t fitting = s->newton_memory / efv_newton_memory(subset->layout, subset->most_owned);
    const bool apart = context->team.size == 1 && context->threads > 1 &&
                       EFV_MIN(s->count, fitting) >= context->threads;
    const size_t step = apart ? s->count : 1;
    job->memory = s->newton_memory / (apart ? context->threads : 1);
    for (; job->first < s->count; job->first += step)
        EFV_TRY(efv_parallel_ordered(context, step, step, finish_problem, report_finished, job));
    return EFV_OK;
}

efv_status efv_streamer_solve(efv_context *context, efv_streamer *stream, size_t first,
                              const char *stage) {
    const size_t padded = stream->problems->subset->layout->padded;
    size_t passes = stream->problems->max_passes;
    if (stream->newton_memory)
        passes = EFV_MIN(passes, padded / ENTRIES_PER_NEWTON_PASS);
    stream->first = first;
    stream->count = EFV_MIN(stream->capacity, stream->problems->count - first);
    solving job = {.stream = stream, .stage = stage};
    report(context, &job, 0);
    for (size_t pass = 0, unfinished = stream->count; unfinished && pass < passes; pass++) {
        EFV_TRY(
            efv_parallel_for(context, stream->count, pass ? add_momentum : start_problem, stream));
        EFV_TRY(run_pass(context, stream, pass));
        double solved = 0;
        unfinished = 0;
        for (size_t p = 0; p < stream->count; p++) {
            solved += review(stream, &stream->states[p]);
            unfinished += stream->states[p].unfinished;
        }
        report(context, &job, solved);
    }
    for (size_t p = 0; p < stream->count; p++)
        for (size_t j = 0; j <= padded; j++)
            efv_streamer_model(stream, p)[j] +=
                (float)(stream->states[p].shift * stream->common[j]);
    if (stream->newton_memory)
        EFV_TRY(finish_by_newton(context, &job));
    report(context, &job, (double)stream->count);
    return EFV_OK;
}
