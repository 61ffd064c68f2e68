/* Rounding a mixture of Gaussians to integers. With scales c, a logit less the common part is
 *     <(eta - common) / c, c T> + b.
 * Rounding both sides to steps s and t adds an error of variance (s^2 |dT|^2 + t^2 |eta|^2) / 12,
 * where dT is T less its mean under the component, since the bias is corrected at that mean. */
#include "kernel/fast.h"

#include <math.h>
#include <string.h>

#include "base/sum.h"

/* The deviation of a logit's error, for the component's own rows, up to which bytes are used, and
 * up to which wide entries are. A component that tight leads on its rows by hundreds. */
static const double NARROW_ERROR = 0.6, WIDE_ERROR = 16;
/* A shorter T gains less from bytes, and its errors are more alike from row to row. */
static const double LONG_ROW = 128;
/* Two products of a byte of T and one of eta must fit int16, and a wide sum must fit int32. */
static const double LARGEST_BYTE = 64, WIDE_LENGTH = 29000;
static const double SCALE_RANGE = 1e3, SMALLEST_STEP = 1e-20;
enum { LARGEST_DIMENSION = 4096 };

/* A component, in the order of the quads. */
typedef struct gaussian {
    double *eta, *mean, *variance; /* the last two are those of T */
    double error;                  /* with bytes */
    size_t index;
} gaussian;

static bool read_gaussian(const efv_plan *plan, gaussian *g) {
    const size_t dimension = plan->lifter.dimension;
    const double *eta = plan->logits->eta + g->index * 2 * dimension;
    for (size_t d = 0; d < dimension; d++) {
        const double variance = -0.5 / eta[dimension + d], mean = eta[d] * variance;
        if (!(variance > 0 && variance + mean * mean < 1e12))
            return false;
        g->eta[2 * d] = eta[d] - plan->common[d];
        g->eta[2 * d + 1] = eta[dimension + d] - plan->common[dimension + d];
        g->mean[2 * d] = mean;
        g->mean[2 * d + 1] = mean * mean + variance;
        g->variance[2 * d] = variance;
        g->variance[2 * d + 1] = (4 * mean * mean + 2 * variance) * variance;
    }
    return true;
}

static double squared_length(const double *values, size_t count) {
    double sum = SMALLEST_STEP;
    for (size_t j = 0; j < count; j++)
        sum += values[j] * values[j];
    return sum;
}

static double expected_square(const gaussian *g, size_t j) {
    return g->mean[j] * g->mean[j] + g->variance[j];
}

/* The product of the lengths of eta and T, and so the error, is least when each entry has the same
 * share of both. */
static void balance(efv_fast_plan *fast, gaussian *all, double *work) {
    const size_t q = fast->plan->q, count = fast->plan->components;
    double *of_eta = memset(work, 0, 2 * q * sizeof *work), *of_t = work + q;
    for (const gaussian *g = all; g < all + count; g++) {
        double t_squared = 0;
        for (size_t j = 0; j < q; j++)
            t_squared += expected_square(g, j);
        const double eta_weight = 1 / squared_length(g->eta, q), t_weight = 1 / t_squared;
        for (size_t j = 0; j < q; j++) {
            of_eta[j] += g->eta[j] * g->eta[j] * eta_weight;
            of_t[j] += expected_square(g, j) * t_weight;
        }
    }
    for (size_t j = 0; j < q; j++)
        fast->scales[j] =
            (float)fmin(fmax(sqrt(sqrt(of_eta[j] / of_t[j])), 1 / SCALE_RANGE), SCALE_RANGE);
    for (gaussian *g = all; g < all + count; g++)
        for (size_t j = 0; j < q; j++) {
            const double scale = fast->scales[j];
            g->eta[j] /= scale;
            g->mean[j] *= scale;
            g->variance[j] *= scale * scale;
        }
}

/* Rounding lengthens a half of D entries by at most half the root of D. */
static double narrow_step(const double *eta, size_t q) {
    const double slack = sqrt((double)q / 2) / 2;
    double halves[2] = {0}, largest = 0;
    for (size_t j = 0; j < q; j++) {
        halves[j / 2 % 2] += eta[j] * eta[j];
        largest = EFV_MAX(largest, fabs(eta[j]));
    }
    const double longest = INT16_MAX / (EFV_HALF_LENGTH + 1 + slack) - slack;
    return fmax(fmax(sqrt(fmax(halves[0], halves[1])) / longest, largest / LARGEST_BYTE),
                SMALLEST_STEP);
}

static double narrow_error(const gaussian *g, size_t q) {
    double t_squared = 0, largest = 0, spread = 0;
    for (size_t j = 0; j < q; j++) {
        t_squared += expected_square(g, j);
        largest = EFV_MAX(largest, expected_square(g, j));
        spread += g->variance[j];
    }
    const double row_step = fmax(sqrt(t_squared / 2) / EFV_HALF_LENGTH, sqrt(largest) / INT8_MAX);
    const double step = narrow_step(g->eta, q);
    return sqrt((step * step * spread + row_step * row_step * squared_length(g->eta, q)) / 12);
}

static int by_error(const void *left, const void *right) {
    const gaussian *a = left, *b = right;
    return a->error != b->error ? (a->error > b->error) - (a->error < b->error)
                                : (a->index > b->index) - (a->index < b->index);
}

/* Where entry j goes among the words of a slot. Pairs are (u, v) and (u^2, v^2). */
static void place_entry(uint32_t *words, bool narrow, size_t j, int32_t value) {
    const size_t quad = j / EFV_QUAD, at = j % EFV_QUAD;
    if (narrow)
        words[quad * EFV_FAST_TILE] |= (uint32_t)(uint8_t)value << 8 * at;
    else if (EFV_WIDE_WORDS == 2)
        words[(2 * quad + at % 2) * EFV_FAST_TILE] |= (uint32_t)(uint16_t)value << 16 * (at / 2);
    else
        memcpy(words + j * EFV_FAST_TILE, &(float){(float)value}, sizeof *words);
}

static void fill_slot(efv_fast_plan *fast, size_t slot, const gaussian *g) {
    const efv_plan *plan = fast->plan;
    const bool narrow = slot < fast->narrow;
    const size_t tile = slot - slot % EFV_FAST_TILE, before = EFV_MIN(tile, fast->narrow);
    uint32_t *words = fast->words + (before + (tile - before) * EFV_WIDE_WORDS) * fast->quads +
                      slot % EFV_FAST_TILE;
    const double step =
        narrow ? narrow_step(g->eta, plan->q) : sqrt(squared_length(g->eta, plan->q)) / WIDE_LENGTH;
    double bias = plan->logits->bias[g->index] - plan->offset;
    uint32_t halves[2] = {0};
    for (size_t j = 0; j < plan->q; j++) {
        const int32_t rounded = efv_nearest(g->eta[j] * (1 / step));
        place_entry(words, narrow, j, rounded);
        bias += (g->eta[j] - rounded * step) * g->mean[j];
        halves[j / 2 % 2] -= (uint32_t)(EFV_ENTRY_OFFSET * rounded);
    }
    /* AVX2 keeps the two halves of a sum of bytes apart, and lets each wrap around. */
    const uint32_t start = narrow && plan->isa == EFV_ISA_AVX2
                               ? (halves[0] & UINT16_MAX) | halves[1] << 16
                               : halves[0] + halves[1];
    fast->slots[slot] = (efv_slot){(int32_t)start, (float)(narrow ? step : step / EFV_WIDENING),
                                   (float)bias, (uint32_t)g->index};
}

/* The components are in order of error. Wide tiles are filled up, since they cost the same. */
static efv_status fill_slots(efv_context *context, efv_fast_plan *fast, const gaussian *all) {
    const size_t count = fast->plan->components;
    const double tolerated = NARROW_ERROR * fmin((double)fast->plan->q / LONG_ROW, 1);
    size_t narrow = 0;
    while (fast->plan->isa != EFV_ISA_BASELINE && narrow < count && all[narrow].error < tolerated)
        narrow++;
    const size_t wide = efv_round_up(count - narrow, EFV_FAST_TILE);
    narrow = count - EFV_MIN(wide, count);
    fast->narrow = efv_round_up(narrow, EFV_FAST_TILE);
    fast->slot_count = fast->narrow + wide;
    EFV_NEW(context, fast->slots, fast->slot_count);
    EFV_NEW(context, fast->words, efv_product(fast->narrow + wide * EFV_WIDE_WORDS, fast->quads));
    for (size_t slot = 0; slot < fast->slot_count; slot++)
        fast->slots[slot].bias = -INFINITY;
    for (size_t k = 0; k < count; k++)
        fill_slot(fast, k < narrow ? k : fast->narrow + k - narrow, &all[k]);
    return EFV_OK;
}

efv_status efv_fast_plan_new(efv_context *context, const efv_plan *plan, efv_fast_plan **fast) {
    const size_t q = plan->q, count = plan->components;
    *fast = NULL;
    if (!plan->fits_float || plan->lifter.kind != EFV_LIFT_QUADRATIC ||
        plan->lifter.dimension > LARGEST_DIMENSION)
        return EFV_OK;
    EFV_SCOPE(context);
    gaussian *all;
    double *values, *work;
    EFV_SCRATCH(context, all, count);
    EFV_SCRATCH(context, values, efv_product(3 * count, q));
    EFV_SCRATCH(context, work, 2 * q);
    for (size_t k = 0; k < count; k++, values += 3 * q) {
        all[k] = (gaussian){values, values + q, values + 2 * q, .index = k};
        if (!read_gaussian(plan, &all[k]))
            return EFV_OK;
    }

    EFV_OWNED(efv_fast_plan) made = NULL;
    EFV_NEW(context, made, 1);
    *made = (efv_fast_plan){plan, .quads = efv_divide_up(q, EFV_QUAD)};
    EFV_NEW(context, made->scales, 2 * efv_round_up(q / 2, EFV_WIDEST));
    balance(made, all, work);
    for (size_t k = 0; k < count; k++)
        all[k].error = narrow_error(&all[k], q);
    qsort(all, count, sizeof *all, by_error);
    if (all[count - 1].error > WIDE_ERROR * EFV_WIDENING)
        return EFV_OK;
    EFV_TRY(fill_slots(context, made, all));
    *fast = EFV_TAKE(made);
    return EFV_OK;
}

void efv_fast_plan_free(efv_fast_plan *fast) {
    if (!fast)
        return;
    free(fast->scales);
    free(fast->slots);
    free(fast->words);
    free(fast);
}

typedef struct running {
    const efv_fast_plan *fast;
    const efv_pass_job *job;
} running;

static efv_status run_chunk(efv_context *worker, size_t first, size_t count, double *statistics,
                            const void *argument) {
    const running *run = argument;
    const efv_plan *plan = run->fast->plan;
    efv_pass_job chunk = efv_pass_job_slice(run->job, plan->components, first, count);
    chunk.results.statistics = statistics;
    return EFV_ISA_SELECT(plan->isa, efv_fast_passes)->run_chunk(worker, run->fast, &chunk);
}

efv_status efv_fast_pass(efv_context *context, const efv_fast_plan *fast, const efv_pass_job *job) {
    const size_t components = fast->plan->components, q = fast->plan->q;
    double *statistics = job->results.statistics;
    return efv_sum_chunks(context, job->rows.count, components * fast->quads, run_chunk,
                          &(running){fast, job}, statistics,
                          statistics ? efv_statistics_length(components, q) : 0);
}
