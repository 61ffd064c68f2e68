/* The search climbs the grid C = 4^(step - UNIT_STEP) / variance of the vectors. */
#include "head/classifier/search.h"

#include <string.h>

#include "base/spill.h"
#include "base/team.h"
#include "head/folds.h"
#include "head/metrics.h"

/* Without evidence for another step, USUAL_STEP wins. */
enum { UNIT_STEP = 2, USUAL_STEP = 4, MAX_PASSES = 50 };

#define STAGE "choosing C"
#define TOLERANCE 0.03

/* The variance of the vectors, to a power of two. */
static efv_status measure_variance(efv_context *context, const efv_subset *subset,
                                   double *variance) {
    EFV_FREED double *mean = NULL;
    EFV_NEW_RAW(context, mean, subset->layout->padded);
    EFV_TRY(efv_refresh_norms(context, subset));
    EFV_TRY(efv_subset_moments(context, subset, mean, variance));
    *variance = exp2(round(log2(*variance)));
    return EFV_OK;
}

static double grid_c(size_t step, double variance) {
    return exp2(2 * ((double)step - UNIT_STEP)) / variance;
}

double efv_usual_c(double variance) { return grid_c(USUAL_STEP, fmax(variance, 1e-9)); }

/* Turns the problems into those of a cross-validation, which need less precision. */
static efv_status split(efv_context *context, efv_problems *problems) {
    problems->tolerance = TOLERANCE;
    problems->max_passes = MAX_PASSES;
    efv_labels labels = *problems->labels;
    uint32_t *fold_of_vector;
    size_t units;
    EFV_TRY(efv_settle_units(context, &labels, &units));
    const size_t folds = EFV_MIN(units, efv_most_folds(problems));
    EFV_SCRATCH(context, fold_of_vector, labels.count);
    problems->folds = fold_of_vector;
    problems->count = folds * problems->classes;
    return efv_make_folds(context, &labels, folds, problems->seed, fold_of_vector);
}

static efv_status score_folds(efv_context *context, const efv_solver *solver, void *state,
                              const efv_problems *trial) {
    const efv_labels *labels = trial->labels;
    const size_t size = labels->count * labels->class_count * sizeof *trial->scores;
    memset(trial->scores, 0, size);
    EFV_TRY(solver->solve(context, state, trial));
    EFV_TRY(efv_team_gather(context, trial->scores, size));
    for (size_t i = 0; trial->classes < labels->class_count && i < labels->count; i++)
        trial->scores[2 * i + 1] = -trial->scores[2 * i];
    return EFV_OK;
}

efv_status efv_hold_out(efv_context *context, const efv_solver *solver, void *state,
                        const efv_problems *problems) {
    EFV_SCOPE(context);
    efv_problems trial = *problems;
    EFV_TRY(split(context, &trial));
    return score_folds(context, solver, state, &trial);
}

/* Differences below this are chance: half a standard error, and more than one vector's worth. */
static double noise(double metric, double count) {
    return fmax(0.5 * sqrt(metric * (1 - metric) / count), 1.5 / count);
}

static size_t best_step(const double *metrics, size_t tried) {
    size_t best = 0;
    for (size_t step = 1; step < tried; step++)
        best = metrics[step] > metrics[best] ? step : best;
    return best;
}

/* Large values of C cost most, so the climb ends once it has clearly fallen or twice failed to
 * rise. */
static bool worth_climbing(const double *metrics, size_t tried, double count) {
    if (tried <= UNIT_STEP + 1)
        return true;
    const size_t best = best_step(metrics, tried);
    const bool fallen = metrics[tried - 1] < metrics[best] - 2 * noise(metrics[best], count);
    return tried <= USUAL_STEP ? !fallen || best + 2 >= tried : !fallen && best + 2 >= tried;
}

/* The nearest to the usual step of those that do as well as the best, but for noise. */
static size_t choose_step(const double *metrics, size_t tried, double count) {
    size_t chosen = best_step(metrics, tried);
    const double enough = metrics[chosen] - noise(metrics[chosen], count);
    for (size_t step = 0; step < tried; step++)
        if (metrics[step] >= enough && abs((int)step - USUAL_STEP) < abs((int)chosen - USUAL_STEP))
            chosen = step;
    return chosen;
}

efv_status efv_search_c(efv_context *context, const efv_solver *solver, void *state, size_t memory,
                        efv_problems *problems) {
    EFV_SCOPE(context);
    const efv_labels *labels = problems->labels;
    float *scores = problems->scores;
    const size_t count = labels->count, size = count * labels->class_count * sizeof *scores;
    efv_problems trial = *problems;
    const double evidence = efv_effective_count(labels);
    double variance, metrics[EFV_C_STEPS] = {0};
    EFV_CLEANUP(efv_spill_close) efv_spill history = {0};
    EFV_TRY(efv_spill_open(context, "the temporary file of scores", EFV_C_STEPS * size,
                           memory / size * size, &history));
    EFV_TRY(measure_variance(context, problems->subset, &variance));
    EFV_TRY(split(context, &trial));

    size_t step = 0;
    for (; step < EFV_C_STEPS && grid_c(step, variance) <= EFV_LARGEST_GRAM_C &&
           worth_climbing(metrics, step, evidence);
         step++) {
        efv_progress(context, STAGE, step, EFV_C_STEPS);
        trial.c = grid_c(step, variance);
        EFV_TRY(score_folds(context, solver, state, &trial));
        EFV_TRY(efv_spill_write(context, &history, step * size, size, scores));
        EFV_TRY(efv_validation_metric(context, labels, scores, &metrics[step]));
        metrics[step] = fmax(metrics[step], 0); /* it is NaN if no class has a positive */
    }
    efv_progress(context, STAGE, EFV_C_STEPS, EFV_C_STEPS);

    const void *chosen;
    step = choose_step(metrics, step, evidence);
    problems->c = grid_c(step, variance);
    EFV_TRY(efv_spill_read(context, &history, step * size, size, scores, &chosen));
    memmove(scores, chosen, size);
    return EFV_OK;
}
