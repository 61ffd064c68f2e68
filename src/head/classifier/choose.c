/* The Gram matrix of weighted parts is the weighted sum of the parts' own, so a trial costs no pass
 * over the vectors. One thing is changed at a time, and a change is kept if the held-out answers
 * gain more than a standard error by it. */
#include "head/classifier/choose.h"

#include <string.h>

#include "base/random.h"
#include "head/classifier/search.h"
#include "head/folds.h"

enum {
    MOST_VECTORS = 1200,
    MOST_CLASSES = 32, /* for that many vectors; more classes get fewer, for the same work */
    FEWEST_VECTORS = 40,
    FEWEST_PER_CLASS = 3
};

#define STAGE "choosing the weights"
#define STEEPNESS 8.0   /* of an answer's merit, per standard deviation of the margins */
#define FAINTEST 0.03   /* of a channel's weight */
#define LEAST_GAIN 1e-3 /* in the mean merit */

typedef struct choice {
    double channels[EFV_MAX_CHANNELS]; /* factors on their weights */
    double oriented;                   /* a further one, on the parts that `turns` can replace */
    bool least_squares;
} choice;

typedef struct chooser {
    const efv_parts *parts;
    efv_problems sample;
    size_t memory;
    efv_gram grams[EFV_MAX_PARTS], sum;
    double squares[EFV_MAX_PARTS]; /* each part's mean squared length */
    choice best;
    double *best_merits, *merits;
} chooser;

static double factor_of(const choice *c, const efv_part *part) {
    return c->channels[part->channel] * (part->replaceable ? c->oriented : 1);
}

/* Keeps the vectors' mean squared length, and so the meaning of C. */
static efv_gains gains_of(const chooser *s, const choice *c) {
    efv_gains gains = {.count = s->parts->count};
    double before = 0, after = 0;
    for (size_t i = 0; i < gains.count; i++) {
        before += s->squares[i];
        after += s->squares[i] * factor_of(c, &s->parts->items[i]);
    }
    for (size_t i = 0; i < gains.count; i++) {
        gains.starts[i + 1] = s->parts->items[i].end;
        gains.factors[i] =
            (float)sqrt(factor_of(c, &s->parts->items[i]) * (after > 0 ? before / after : 1));
    }
    return gains;
}

static efv_status compare_parts(efv_context *context, chooser *s) {
    const size_t count = s->sample.subset->count;
    efv_subset part = *s->sample.subset;
    part.gains = gains_of(s, &s->best);
    for (size_t i = 0; i < s->parts->count; i++) {
        memset(part.gains.factors, 0, sizeof part.gains.factors);
        part.gains.factors[i] = 1;
        EFV_TRY(efv_gram_compute_part(context, &part, (efv_gram_part){0, i, s->parts->count},
                                      efv_gram_part_memory(count, 0, EFV_SLICE_BLOCKS),
                                      &s->grams[i]));
        for (size_t j = 0; j < count; j++)
            s->squares[i] += s->grams[i].values[j * (s->grams[i].stride + 1)] / (double)count;
    }
    s->sum = s->grams[0];
    EFV_SCRATCH(context, s->sum.values, count * s->sum.stride);
    s->sample.gram = &s->sum;
    return EFV_OK;
}

/* Returns the variance of the vectors. */
static double add_parts(const chooser *s, const efv_gains *gains) {
    const size_t count = s->sample.subset->count, stride = s->sum.stride;
    double variance = 0;
    for (size_t row = 0; row < count; row++) {
        float *sum = memset(s->sum.values + row * stride, 0, stride * sizeof *sum);
        for (size_t part = 0; part < gains->count; part++) {
            const float weight = gains->factors[part] * gains->factors[part];
            for (size_t i = 0; i < stride; i++)
                sum[i] += weight * s->grams[part].values[row * stride + i];
        }
        for (size_t i = 0; i < count; i++)
            variance += sum[row] - sum[i];
    }
    return variance / (double)count / (double)count;
}

/* By how much an input's worst right class beats its best wrong one, or zero if it has none. */
static double margin(const efv_labels *labels, const float *scores, size_t input) {
    double right = NAN, wrong = NAN;
    for (size_t k = 0; k < labels->class_count; k++) {
        const int target = efv_target(labels, input, k);
        const double score = scores[input * labels->class_count + k];
        right = target > 0 ? fmin(right, score) : right;
        wrong = target < 0 ? fmax(wrong, score) : wrong;
    }
    return (isnan(right) ? 0 : right) - (isnan(wrong) ? 0 : wrong);
}

/* An answer's merit is 1 if it is clearly right and 0 if clearly wrong. A close call counts in
 * part, which makes a mean of merits far less noisy than the accuracy. */
static efv_status find_merits(efv_context *context, const chooser *s, const choice *c,
                              double *merits) {
    EFV_SCOPE(context);
    const efv_gains gains = gains_of(s, c);
    efv_problems trial = s->sample;
    const double variance = add_parts(s, &gains), count = (double)trial.labels->count;
    trial.c = fmin(isnan(trial.c) ? efv_usual_c(variance) : trial.c, EFV_LARGEST_GRAM_C);
    trial.least_squares = c->least_squares;
    void *state;
    EFV_TRY(efv_gram_solver.open(context, &trial, s->memory, &state));
    EFV_TRY(efv_hold_out(context, &efv_gram_solver, state, &trial));
    double mean = 0, square = 0;
    for (size_t i = 0; i < trial.labels->count; i++) {
        merits[i] = margin(trial.labels, trial.scores, i);
        mean += merits[i] / count;
        square += merits[i] * merits[i] / count;
    }
    const double deviation = sqrt(fmax(square - mean * mean, 1e-12));
    for (size_t i = 0; i < trial.labels->count; i++)
        merits[i] = 1 / (1 + exp(-STEEPNESS * merits[i] / deviation));
    return EFV_OK;
}

/* Inputs of one class and group rise and fall together, so they count as one witness. */
static size_t witness_of(const efv_labels *labels, size_t input, size_t slots) {
    if (!labels->groups)
        return input;
    const size_t first = labels->starts[input];
    const size_t class_index =
        first < labels->starts[input + 1] ? labels->items[first].class_index : SIZE_MAX;
    return efv_hash(labels->groups[input], class_index) % slots;
}

/* Takes `tried` for the best choice if it is clearly better. */
static efv_status consider(efv_context *context, chooser *s, choice tried) {
    EFV_SCOPE(context);
    const efv_labels *labels = s->sample.labels;
    const size_t slots = 16 * labels->count;
    double *witnesses, gain = 0, total = 0, variance = 0;
    EFV_SCRATCH_ZEROED(context, witnesses, slots);
    EFV_TRY(find_merits(context, s, &tried, s->merits));
    for (size_t i = 0; i < labels->count; i++) {
        gain += efv_input_weight(labels, i) * (s->merits[i] - s->best_merits[i]);
        total += efv_input_weight(labels, i);
    }
    for (size_t i = 0; i < labels->count; i++)
        witnesses[witness_of(labels, i, slots)] +=
            efv_input_weight(labels, i) * (s->merits[i] - s->best_merits[i] - gain / total);
    for (size_t i = 0; i < slots; i++)
        variance += witnesses[i] * witnesses[i];
    if (gain > fmax(sqrt(variance), LEAST_GAIN * total)) {
        s->best = tried;
        memcpy(s->best_merits, s->merits, labels->count * sizeof *s->merits);
    }
    return EFV_OK;
}

/* Lowers one factor of the best choice, in two steps down to `least`, for as long as that is
 * better. If it is not, raises it likewise. */
static efv_status vary(efv_context *context, chooser *s, double *factor, double least) {
    const double steps[2][2] = {{0.25, least}, {3, 9}};
    for (size_t way = 0; way < 2 && *factor == 1; way++)
        for (size_t i = 0; i < 2 && (!i || *factor == steps[way][0]); i++) {
            const double kept = *factor;
            *factor = steps[way][i];
            const choice tried = s->best;
            *factor = kept;
            EFV_TRY(consider(context, s, tried));
        }
    return EFV_OK;
}

static size_t channel_count(const efv_parts *parts) {
    return parts->items[parts->count - 1].channel + 1;
}

static bool can_turn(const efv_parts *parts) { return parts->count > channel_count(parts); }

static efv_status search(efv_context *context, const efv_head_settings *settings, chooser *s) {
    const size_t count = s->sample.subset->count, channels = channel_count(s->parts);
    EFV_SCRATCH(context, s->sample.scores, count * s->sample.labels->class_count);
    EFV_SCRATCH(context, s->merits, count);
    EFV_SCRATCH(context, s->best_merits, count);
    EFV_TRY(compare_parts(context, s));
    efv_progress(context, STAGE, 0, channels + 1);
    EFV_TRY(find_merits(context, s, &s->best, s->best_merits));
    if (can_turn(s->parts))
        EFV_TRY(vary(context, s, &s->best.oriented, 0));
    /* Recipes put their main channel first, and the others are best judged against it. */
    for (size_t i = channels; settings->reweigh && channels > 1 && i-- > (channels == 2);) {
        efv_progress(context, STAGE, channels - i, channels + 1);
        EFV_TRY(vary(context, s, &s->best.channels[i], FAINTEST));
    }
    choice other_loss = s->best;
    other_loss.least_squares = !s->best.least_squares;
    if (settings->loss == EFV_LOSS_AUTO)
        EFV_TRY(consider(context, s, other_loss));
    efv_progress(context, STAGE, channels + 1, channels + 1);
    return EFV_OK;
}

/* As many vectors as the work and the memory allow, or 0 if those are too few to tell. */
static size_t sample_size(const efv_problems *all, size_t parts, size_t memory) {
    efv_subset subset = *all->subset;
    efv_problems trial = *all;
    trial.subset = &subset;
    const size_t classes = all->labels->class_count;
    const double share = sqrt(MOST_CLASSES / fmax((double)classes, MOST_CLASSES));
    for (subset.count = EFV_MIN(subset.count, (size_t)(MOST_VECTORS * share));
         subset.count >= EFV_MAX(FEWEST_PER_CLASS * classes, (size_t)FEWEST_VECTORS);
         subset.count /= 2)
        if (efv_gram_solver_fits(
                &trial,
                efv_spare(memory, parts * efv_gram_memory(subset.count) +
                                      efv_gram_part_memory(subset.count, 0, EFV_SLICE_BLOCKS))))
            return subset.count;
    return 0;
}

static efv_status describe(efv_context *context, const chooser *s, json_t **chosen) {
    EFV_JSON factors = json_array();
    bool turns = true;
    for (size_t i = 0; i < channel_count(s->parts); i++)
        if (json_array_append_new(factors, json_real(s->best.channels[i])) != 0)
            return EFV_OUT_OF_MEMORY(context);
    for (const efv_part *part = s->parts->items; part < s->parts->items + s->parts->count; part++)
        turns &= part->turned || factor_of(&s->best, part) == 0;
    *chosen = json_pack("{sssOsbsf}", "loss", s->best.least_squares ? "squared" : "hinge",
                        "channels", factors, "turns", turns, "oriented", s->best.oriented);
    return *chosen ? EFV_OK : EFV_OUT_OF_MEMORY(context);
}

static efv_status search_sample(efv_context *context, const efv_head_settings *settings,
                                size_t count, chooser *s) {
    EFV_SCOPE(context);
    size_t *listed;
    efv_subset subset;
    efv_labels labels;
    EFV_SCRATCH(context, listed, count);
    EFV_TRY(efv_draw_inputs(context, s->sample.labels, count, s->sample.seed, listed));
    EFV_TRY(efv_subset_select(context, s->sample.subset, listed, count, &subset));
    EFV_TRY(efv_labels_select(context, s->sample.labels, listed, count, &labels));
    s->sample.subset = &subset;
    s->sample.labels = &labels;
    const efv_status status = search(context, settings, s);
    s->sample = (efv_problems){0};
    return status;
}

efv_status efv_choose(efv_context *context, const efv_head_settings *settings,
                      const efv_parts *parts, size_t memory, efv_problems *problems,
                      efv_subset *subset, json_t **chosen) {
    /* Streaming, which alone serves the largest sets, takes twice the passes for least squares. */
    problems->least_squares = settings->loss == EFV_LOSS_AUTO
                                  ? subset->count <= EFV_MOST_GRAM_VECTORS
                                  : settings->loss == EFV_LOSS_SQUARED;
    if (!parts || (settings->loss != EFV_LOSS_AUTO && !can_turn(parts) &&
                   !(settings->reweigh && parts->count > 1)))
        return EFV_OK;
    chooser s = {parts, *problems, memory, .best = {.oriented = 1, problems->least_squares}};
    for (size_t i = 0; i < EFV_MAX_CHANNELS; i++)
        s.best.channels[i] = 1;
    const size_t count = sample_size(problems, parts->count, memory);
    if (!count)
        return EFV_OK;
    EFV_TRY(search_sample(context, settings, count, &s));
    problems->least_squares = s.best.least_squares;
    bool changed = false;
    for (size_t i = 0; i < parts->count; i++)
        changed |= factor_of(&s.best, &parts->items[i]) != 1;
    if (changed)
        subset->gains = gains_of(&s, &s.best);
    return describe(context, &s, chosen);
}
