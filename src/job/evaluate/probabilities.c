/* The expected calibration error over bins b of n_b answers, with mean probability p_b and accuracy
 * a_b, is  sum_b n_b |p_b - a_b| / sum_b n_b. */
#include "job/evaluate/probabilities.h"

static const double thresholds[EFV_THRESHOLDS] = {0.01, 0.02, 0.05, 0.1, 0.15, 0.2,  0.25, 0.3,
                                                  0.35, 0.4,  0.45, 0.5, 0.55, 0.6,  0.65, 0.7,
                                                  0.75, 0.8,  0.85, 0.9, 0.95, 0.98, 0.99};

efv_status efv_probability_tally_begin(efv_context *context, const efv_labels *labels,
                                       efv_probability_tally *tally) {
    *tally = (efv_probability_tally){labels, .usual_class = SIZE_MAX};
    if (labels->multilabel)
        return EFV_OK;
    EFV_SCOPE(context);
    size_t *sizes, commonest = 0;
    EFV_SCRATCH_ZEROED(context, sizes, labels->class_count);
    for (size_t i = 0; i < labels->count; i++)
        sizes[labels->items[labels->starts[i]].class_index]++;
    for (size_t k = 0; k < labels->class_count; k++)
        commonest = sizes[k] > sizes[commonest] ? k : commonest;
    if (labels->class_count == 2 || 2 * sizes[commonest] > labels->count)
        tally->usual_class = commonest;
    return EFV_OK;
}

static void add_answer(efv_probability_tally *tally, double probability, bool came_true) {
    const double place = fmin(probability * EFV_RELIABILITY_BINS, EFV_RELIABILITY_BINS - 1);
    efv_reliability_bin *bin = &tally->sums[(size_t)place];
    bin->count++;
    bin->probability += probability;
    bin->accuracy += came_true;
}

static void add_case(efv_probability_tally *tally, double probability, bool positive) {
    size_t reached = 0;
    while (reached < EFV_THRESHOLDS && probability >= thresholds[reached])
        reached++;
    tally->cases[positive][reached]++;
}

void efv_probability_tally_add(efv_probability_tally *tally, const efv_response *response) {
    const efv_labels *labels = tally->labels;
    for (size_t k = 0; response->probabilities && !response->rejected && k < labels->class_count;
         k++) {
        const int target = efv_target(labels, response->input, k);
        const double probability = response->probabilities[k];
        if (target == 0)
            continue;
        if (labels->multilabel || k == response->best)
            add_answer(tally, probability, target > 0);
        if (tally->usual_class == SIZE_MAX)
            add_case(tally, probability, target > 0);
        else if (k == tally->usual_class)
            add_case(tally, 1 - probability, target < 0);
    }
}

static void count_errors(const efv_probability_tally *tally, efv_probability_figures *figures) {
    for (size_t reached = 0; reached <= EFV_THRESHOLDS; reached++) {
        figures->negatives += tally->cases[false][reached];
        figures->positives += tally->cases[true][reached];
    }
    efv_threshold_figures errors = {.false_alarms = figures->negatives};
    for (size_t i = 0; i < EFV_THRESHOLDS; i++) {
        errors.threshold = thresholds[i];
        errors.misses += tally->cases[true][i];
        errors.false_alarms -= tally->cases[false][i];
        figures->thresholds[i] = errors;
    }
}

efv_status efv_probability_tally_finish(efv_context *context, const efv_probability_tally *tally,
                                        efv_evaluation *evaluation) {
    efv_probability_figures figures = {0};
    size_t count = 0;
    double gaps = 0;
    for (size_t b = 0; b < EFV_RELIABILITY_BINS; b++) {
        const efv_reliability_bin *sum = &tally->sums[b];
        figures.reliability[b] =
            (efv_reliability_bin){sum->count, efv_ratio(sum->probability, sum->count),
                                  efv_ratio(sum->accuracy, sum->count)};
        gaps += fabs(sum->probability - sum->accuracy);
        count += sum->count;
    }
    if (count == 0)
        return EFV_OK;
    figures.calibration_error = gaps / (double)count;
    if (tally->usual_class != SIZE_MAX)
        figures.usual_class = evaluation->classes[tally->usual_class].name;
    count_errors(tally, &figures);
    EFV_KEEP(context, evaluation, evaluation->probabilities, &figures, 1);
    return EFV_OK;
}
