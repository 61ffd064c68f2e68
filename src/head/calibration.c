/* With scores s, a slope a and an offset b, the probability of class k is
 *
 *     exp(a s_k) / sum_j exp(a s_j)     among exclusive classes (temperature scaling),
 *     1 / (1 + exp(-a s_k - b))         for a multi-label model (Platt scaling).
 *
 * The two minimise the cross-entropy of the held-out scores. As in Platt's method, n examples of
 * an outcome count as a certainty of only (n + 1) / (n + 2). So the slope is finite even if no
 * held-out input is wrong, and a small training set cannot promise much. */
#include "head/calibration.h"

#include "head/folds.h"
#include "head/metrics.h"
#include "head/weights.h"

enum { MAX_STEPS = 100 };

/* Scores that tell nothing would get a slope of zero or less, which would lose their order. */
#define LEAST_SLOPE 0.05
#define LEAST_GAIN 1e-9

typedef struct evidence {
    const efv_labels *labels;
    const float *scores;
    efv_side_weights *sides; /* for each class; zeros leave it out */
    efv_side_weights doubts; /* 1 / (n + 2) for each outcome */
} evidence;

/* The cross-entropy, with its derivatives by the slope (a) and the offset (b). */
typedef struct loss {
    double value, a, b, aa, ab, bb;
} loss;

static double sigmoid(double logit) { return 1 / (1 + exp(-logit)); }

/* Of an input as an example for or against a class, by the sign of its target. */
static double weight_of(const evidence *e, size_t input, size_t k, int sign) {
    const double side = sign > 0 ? e->sides[k].positive : e->sides[k].negative;
    return sign ? efv_input_weight(e->labels, input) * side : 0;
}

static void add_exclusive(const evidence *e, size_t input, efv_calibration at, loss *sum) {
    const size_t classes = e->labels->class_count;
    const size_t truth = e->labels->items[e->labels->starts[input]].class_index;
    const float *scores = e->scores + input * classes;
    const double best = scores[efv_best_class(scores, classes)], doubt = e->doubts.positive;
    const double weight = weight_of(e, input, truth, 1),
                 wrong_share = doubt / (double)(classes - 1);
    double total = 0, mean = 0, square = 0, target = 0;
    for (size_t k = 0; k < classes; k++) {
        const double score = scores[k] - best, odds = exp(at.slope * score);
        total += odds;
        mean += odds * score;
        square += odds * score * score;
        target += score * (k == truth ? 1 - doubt : wrong_share);
    }
    mean /= total;
    sum->value += weight * (log(total) - at.slope * target);
    sum->a += weight * (mean - target);
    sum->aa += weight * (square / total - mean * mean);
}

static void add_independent(const evidence *e, size_t input, efv_calibration at, loss *sum) {
    const size_t classes = e->labels->class_count;
    for (size_t k = 0; k < classes; k++) {
        const int sign = efv_target(e->labels, input, k);
        const double weight = weight_of(e, input, k, sign);
        const double target = sign > 0 ? 1 - e->doubts.positive : e->doubts.negative;
        const double score = e->scores[input * classes + k], logit = at.slope * score + at.offset;
        const double p = sigmoid(logit), error = weight * (p - target);
        const double curvature = weight * p * (1 - p);
        sum->value += weight * (fmax(logit, 0) - log(fmax(p, 1 - p)) - target * logit);
        sum->a += error * score;
        sum->b += error;
        sum->aa += curvature * score * score;
        sum->ab += curvature * score;
        sum->bb += curvature;
    }
}

static efv_status measure(efv_context *context, const evidence *e, efv_calibration at, loss *sum) {
    *sum = (loss){0};
    for (size_t input = 0; input < e->labels->count; input++) {
        EFV_TRY(efv_check_cancelled(context));
        (e->labels->multilabel ? add_independent : add_exclusive)(e, input, at, sum);
    }
    /* A little curvature keeps a step finite where a parameter has no effect. */
    sum->aa += 1e-9 * sum->value;
    sum->bb += 1e-9 * sum->value;
    return EFV_OK;
}

/* To the minimum of the loss's quadratic model, among the slopes allowed. */
static efv_calibration newton_step(efv_calibration at, const loss *l) {
    const double unbounded = (l->ab * l->b - l->bb * l->a) / (l->aa * l->bb - l->ab * l->ab);
    const double slope = fmax(unbounded, LEAST_SLOPE - at.slope);
    return (efv_calibration){slope, -(l->b + l->ab * slope) / l->bb};
}

/* Newton's method, halving each step until the loss falls. */
static efv_status minimise(efv_context *context, const evidence *e, efv_calibration *at) {
    *at = (efv_calibration){1, 0};
    loss here, there;
    EFV_TRY(measure(context, e, *at, &here));
    double length = 1;
    for (size_t i = 0; i < MAX_STEPS; i++) {
        const efv_calibration step = newton_step(*at, &here);
        if (-length * (step.slope * here.a + step.offset * here.b) < LEAST_GAIN * here.value)
            break;
        const efv_calibration next = {at->slope + length * step.slope,
                                      at->offset + length * step.offset};
        EFV_TRY(measure(context, e, next, &there));
        if (there.value < here.value) {
            *at = next;
            here = there;
            length = 1;
        } else {
            length /= 2;
        }
    }
    return EFV_OK;
}

/* A class that lies in one group, or has one input, is never held out from a head that knows it.
 * Its misses would say nothing of the final head, which does. */
static efv_status find_usable_classes(efv_context *context, const efv_labels *labels,
                                      bool *usable) {
    EFV_SCOPE(context);
    efv_labels settled = *labels;
    size_t *last_seen; /* for each class, 1 + a group or input of it */
    EFV_TRY(efv_settle_units(context, &settled, &(size_t){0}));
    EFV_SCRATCH_ZEROED(context, last_seen, labels->class_count);
    for (size_t input = 0; input < labels->count; input++)
        for (size_t item = labels->starts[input]; item < labels->starts[input + 1]; item++) {
            const size_t k = labels->items[item].class_index;
            const size_t unit = 1 + efv_unit_of(&settled, input);
            if (labels->items[item].ignored)
                continue;
            usable[k] |= last_seen[k] && last_seen[k] != unit;
            last_seen[k] = unit;
        }
    return EFV_OK;
}

/* How many examples of equal weight those of one sign are worth: (sum w)^2 / sum w^2. */
static double count_examples(const evidence *e, int sign) {
    double sum = 0, squares = 0;
    for (size_t input = 0; input < e->labels->count; input++)
        for (size_t k = 0; k < e->labels->class_count; k++)
            if (efv_target(e->labels, input, k) == sign) {
                const double weight = weight_of(e, input, k, sign);
                sum += weight;
                squares += weight * weight;
            }
    return squares > 0 ? sum * sum / squares : 0;
}

efv_status efv_calibrate(efv_context *context, const efv_labels *labels, bool balance,
                         const float *scores, efv_calibration *calibration) {
    EFV_SCOPE(context);
    evidence e = {labels, .scores = scores};
    bool *usable;
    EFV_SCRATCH_ZEROED(context, usable, labels->class_count);
    EFV_SCRATCH_ZEROED(context, e.sides, labels->class_count);
    EFV_TRY(find_usable_classes(context, labels, usable));
    for (size_t k = 0; k < labels->class_count; k++)
        if (usable[k])
            e.sides[k] = efv_weigh_sides(labels, balance && labels->multilabel, k);
    const double positives = count_examples(&e, 1);
    e.doubts = (efv_side_weights){1 / (positives + 2), 1 / (count_examples(&e, -1) + 2)};
    *calibration = (efv_calibration){0};
    return positives > 0 ? minimise(context, &e, calibration) : EFV_OK;
}

void efv_calibration_apply(efv_calibration calibration, bool multilabel, size_t classes,
                           const float *scores, float *probabilities) {
    if (multilabel) {
        for (size_t k = 0; k < classes; k++)
            probabilities[k] = (float)sigmoid(calibration.slope * scores[k] + calibration.offset);
        return;
    }
    const double best = scores[efv_best_class(scores, classes)];
    double total = 0;
    for (size_t k = 0; k < classes; k++) {
        probabilities[k] = (float)exp(calibration.slope * (scores[k] - best));
        total += probabilities[k];
    }
    for (size_t k = 0; k < classes; k++)
        probabilities[k] = (float)(probabilities[k] / total);
}

bool efv_calibration_describe(efv_calibration calibration, json_t *header) {
    return calibration.slope == 0 ||
           json_object_set_new(
               header, "calibration",
               json_pack("{sf sf}", "slope", calibration.slope, "offset", calibration.offset)) == 0;
}

efv_status efv_calibration_restore(efv_context *context, const json_t *header,
                                   efv_calibration *calibration) {
    const json_t *json = json_object_get(header, "calibration");
    *calibration = (efv_calibration){json_number_value(json_object_get(json, "slope")),
                                     json_number_value(json_object_get(json, "offset"))};
    if (json && calibration->slope <= 0)
        return EFV_FAIL(context, EFV_ERROR_INPUT, "the model's calibration is impossible");
    return EFV_OK;
}
