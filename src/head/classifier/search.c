#include "head/classifier/search.h"

#include <math.h>
#include <string.h>

#include "base/team.h"
#include "head/classifier/gram_solver.h"
#include "head/classifier/stream_solver.h"
#include "head/folds.h"
#include "head/metrics.h"

/* The grid is C = 4^(step - UNIT_STEP) / spread. Without evidence for another, USUAL_STEP wins. */
enum { STEPS = 9, UNIT_STEP = 2, USUAL_STEP = 4 };
enum { FEW_VECTORS = 600, FOLDS_OF_FEW = 5, FOLDS_OF_MANY = 3, MAX_PASSES = 50 };

#define STAGE "choosing C"
#define TOLERANCE 0.03

typedef struct search {
    const efv_problems *problems;
    efv_duals duals;     /* with a Gram matrix */
    efv_streamer stream; /* without */
    float *scores;       /* vectors x classes, each from the SVMs that did not see that vector */
} search;

static size_t most_folds(size_t count) {
    return count < FEW_VECTORS ? FOLDS_OF_FEW : FOLDS_OF_MANY;
}

size_t efv_search_memory(size_t count, size_t classes, bool with_gram) {
    return (with_gram ? 1 + 2 * most_folds(count) : 1) * count * classes * sizeof(float);
}

/* The variance of the vectors, to a power of two. */
static efv_status measure_spread(efv_context *context, const efv_subset *subset, double *spread) {
    EFV_FREED double *mean = NULL;
    EFV_NEW_RAW(context, mean, subset->layout->padded);
    EFV_TRY(efv_subset_moments(context, subset, mean, spread));
    *spread = exp2(round(log2(*spread)));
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
    *folds = EFV_MIN(units, most_folds(labels.count));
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

static void keep_if_held_out(const search *s, size_t problem, size_t vector, float score) {
    const efv_problems *problems = s->problems;
    if (efv_held_out(problems, problem, vector))
        s->scores[vector * problems->subset->labels.class_count + problem % problems->classes] =
            score;
}

static efv_status score_by_gram(efv_context *context, search *s, const efv_gram *gram) {
    const size_t count = s->problems->subset->count;
    EFV_TRY(efv_gram_solve(context, s->problems, gram, &s->duals));
    for (size_t p = context->team.rank; p < s->problems->count; p += context->team.size)
        for (size_t i = 0; i < count; i++)
            keep_if_held_out(s, p, i, s->duals.scores[p * count + i]);
    return EFV_OK;
}

static efv_status score_by_stream(efv_context *context, search *s) {
    const efv_subset *subset = s->problems->subset;
    efv_streamer *stream = &s->stream;
    for (size_t first = 0; first < s->problems->count; first += stream->count) {
        EFV_TRY(efv_streamer_solve(context, stream, first, NULL));
        EFV_TRY(efv_streamer_score(context, stream));
        for (size_t p = 0; p < stream->count; p++)
            for (size_t i = 0; i < subset->own_count; i++)
                keep_if_held_out(s, first + p, subset->own[i],
                                 stream->values[p * subset->own_count + i]);
    }
    return EFV_OK;
}

static efv_status validate(efv_context *context, search *s, const efv_gram *gram, double *metric) {
    const efv_labels *labels = &s->problems->subset->labels;
    const size_t size = labels->count * labels->class_count * sizeof *s->scores;
    memset(s->scores, 0, size);
    EFV_TRY(gram ? score_by_gram(context, s, gram) : score_by_stream(context, s));
    EFV_TRY(efv_team_gather(context, s->scores, size));
    for (size_t i = 0; s->problems->classes < labels->class_count && i < labels->count; i++)
        s->scores[2 * i + 1] = -s->scores[2 * i];
    EFV_TRY(efv_headline_metric(context, labels, s->scores, metric));
    *metric = fmax(*metric, 0); /* NaN if no class has a positive */
    return EFV_OK;
}

efv_status efv_search_c(efv_context *context, const efv_subset *subset, const efv_gram *gram,
                        size_t memory, efv_problems *final) {
    EFV_SCOPE(context);
    const size_t count = subset->count, classes = efv_classes_to_solve(&subset->labels);
    double spread;
    size_t folds;
    uint32_t *fold_of_vector;
    EFV_SCRATCH(context, fold_of_vector, count);
    EFV_TRY(measure_spread(context, subset, &spread));
    EFV_TRY(split(context, subset, final->seed, fold_of_vector, &folds));
    efv_problems problems = {.subset = subset,
                             .count = folds * classes,
                             .classes = classes,
                             .folds = fold_of_vector,
                             .tolerance = TOLERANCE,
                             .max_passes = MAX_PASSES,
                             .least_squares = final->least_squares,
                             .seed = final->seed};
    search s = {.problems = &problems};
    EFV_SCRATCH(context, s.scores, count * subset->labels.class_count);
    if (gram)
        EFV_TRY(efv_duals_new(context, &problems, &s.duals));
    else
        EFV_TRY(efv_streamer_open(context, &problems, memory, &s.stream));

    double metrics[STEPS] = {0};
    for (size_t tried = 0;; tried++) {
        problems.c = grid_c(tried, spread);
        if (tried == STEPS || problems.c > EFV_LARGEST_GRAM_C ||
            !worth_climbing(metrics, tried, count)) {
            efv_progress(context, STAGE, STEPS, STEPS);
            final->c = grid_c(choose_step(metrics, tried, count), spread);
            return EFV_OK;
        }
        efv_progress(context, STAGE, tried, STEPS);
        EFV_TRY(validate(context, &s, gram, &metrics[tried]));
    }
}
