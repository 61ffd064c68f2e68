#include "classify/search.h"

#include <math.h>
#include <string.h>

#include "base/team.h"
#include "classify/folds.h"
#include "classify/gram_solver.h"
#include "classify/metrics.h"

/* The grid is C = 4^(step - UNIT_STEP) / spread. Without evidence for another, USUAL_STEP wins. */
enum { STEPS = 9, UNIT_STEP = 2, USUAL_STEP = 4 };
enum { FEW_VECTORS = 600, FOLDS_OF_FEW = 5, FOLDS_OF_MANY = 3, PATIENCE = 30 };

#define TOLERANCE 0.03
#define LARGEST_C 0x1p16 /* past this, 1 / 2C is lost in the rounding of float products */
#define LEAST_SPREAD 0x1p-12
#define OUTLYING_NORM 4.0

/* The variance of the vectors, to a power of two. Outliers are first pulled in. */
static efv_status measure_spread(efv_context *context, const efv_subset *subset, double *spread) {
    EFV_SCOPE(context);
    float *shares;
    double *mean, variance = 0;
    EFV_SCRATCH(context, shares, subset->count);
    EFV_SCRATCH(context, mean, subset->layout->padded);
    for (size_t i = 0; i < subset->count; i++) {
        const double pull = OUTLYING_NORM / fmax(sqrtf(subset->squares[i]), OUTLYING_NORM);
        shares[i] = (float)(pull / (double)subset->count);
        variance += pull * shares[i] * subset->squares[i];
    }
    EFV_TRY(efv_subset_combine(context, subset, shares, 1, mean));
    for (size_t i = 0; i < subset->layout->padded; i++)
        variance -= mean[i] * mean[i];
    *spread = exp2(round(log2(fmax(variance, LEAST_SPREAD))));
    return EFV_OK;
}

static double grid_c(size_t step, double spread) {
    return exp2(2 * ((double)step - UNIT_STEP)) / spread;
}

/* A single group cannot be kept whole, so its vectors are split like any others. */
static efv_status split(efv_context *context, const efv_subset *subset, uint64_t seed,
                        uint32_t *fold_of_vector, size_t *folds) {
    efv_labels labels = subset->labels;
    size_t units;
    EFV_TRY(efv_count_groups(context, &labels, &units));
    if (units < 2) {
        labels.groups = NULL;
        units = labels.count;
    }
    *folds = EFV_MIN(units, (size_t)(labels.count < FEW_VECTORS ? FOLDS_OF_FEW : FOLDS_OF_MANY));
    return efv_make_folds(context, &labels, *folds, seed, fold_of_vector);
}

/* Differences below this are chance: half a standard error, and more than one vector's worth. */
static double noise(double metric, size_t count) {
    return fmax(0.5 * sqrt(metric * (1 - metric) / (double)count), 1.5 / (double)count);
}

static size_t best_step(const double *metrics, size_t tried) {
    size_t best = 0;
    for (size_t step = 1; step < tried; step++)
        best = metrics[step] > metrics[best] ? step : best;
    return best;
}

/* Large Cs cost most, so the climb ends once it has clearly fallen or twice failed to rise. */
static bool worth_climbing(const double *metrics, size_t tried, size_t count) {
    if (tried <= UNIT_STEP + 1)
        return true;
    const size_t best = best_step(metrics, tried);
    const bool fallen = metrics[tried - 1] < metrics[best] - 2 * noise(metrics[best], count);
    return tried <= USUAL_STEP ? !fallen || best + 2 >= tried : !fallen && best + 2 >= tried;
}

/* The nearest to the usual step of those that do as well as the best, but for noise. */
static size_t choose_step(const double *metrics, size_t tried, size_t count) {
    size_t chosen = best_step(metrics, tried);
    const double enough = metrics[chosen] - noise(metrics[chosen], count);
    for (size_t step = 0; step < tried; step++)
        if (metrics[step] >= enough && abs((int)step - USUAL_STEP) < abs((int)chosen - USUAL_STEP))
            chosen = step;
    return chosen;
}

/* Scores each vector by the SVMs that did not see it. */
static efv_status validate(efv_context *context, const efv_problems *problems, const efv_gram *gram,
                           const efv_duals *duals, double *metric) {
    EFV_SCOPE(context);
    const efv_subset *subset = problems->subset;
    const size_t count = subset->count, classes = subset->labels.class_count;
    bool *unfinished;
    float *scores;
    EFV_SCRATCH(context, unfinished, problems->count);
    EFV_SCRATCH_ZEROED(context, scores, count * classes);
    EFV_TRY(efv_gram_solve(context, problems, gram, duals, unfinished));
    for (size_t p = context->team.rank; p < problems->count; p += context->team.size)
        for (size_t i = 0; i < count; i++)
            if (efv_held_out(problems, p, i))
                scores[i * classes + p % problems->classes] = duals->scores[p * count + i];
    EFV_TRY(efv_team_gather(context, scores, count * classes * sizeof *scores));
    for (size_t i = 0; problems->classes < classes && i < count; i++)
        scores[2 * i + 1] = -scores[2 * i];
    return efv_headline_metric(context, &subset->labels, scores, metric);
}

efv_status efv_search_c(efv_context *context, const efv_subset *subset, const efv_gram *gram,
                        uint64_t seed, double *c) {
    EFV_SCOPE(context);
    const size_t count = subset->count, classes = efv_classes_to_solve(&subset->labels);
    double spread;
    size_t folds;
    uint32_t *fold_of_vector;
    EFV_SCRATCH(context, fold_of_vector, count);
    EFV_TRY(measure_spread(context, subset, &spread));
    EFV_TRY(split(context, subset, seed, fold_of_vector, &folds));
    efv_problems problems = {subset,         folds * classes,        classes,
                             fold_of_vector, .tolerance = TOLERANCE, .patience = PATIENCE};
    efv_duals duals;
    EFV_SCRATCH_ZEROED(context, duals.coefficients, problems.count * count);
    EFV_SCRATCH_ZEROED(context, duals.scores, problems.count * count);

    double metrics[STEPS] = {0};
    size_t tried = 0;
    while (tried < STEPS && grid_c(tried, spread) <= LARGEST_C &&
           worth_climbing(metrics, tried, count)) {
        efv_progress(context, "choosing C", tried, STEPS);
        problems.c = grid_c(tried, spread);
        EFV_TRY(validate(context, &problems, gram, &duals, &metrics[tried]));
        metrics[tried] = fmax(metrics[tried], 0); /* NaN if no class has a positive */
        tried++;
    }
    efv_progress(context, "choosing C", STEPS, STEPS);
    *c = grid_c(choose_step(metrics, tried, count), spread);
    return EFV_OK;
}
