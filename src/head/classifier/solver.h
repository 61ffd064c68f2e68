/* What a solver is asked, and the interface that the three solvers share. Every call is collective.
 * A solver sees the vectors in the subset's units, so that the bias feature is 1. */
#pragma once

#include <math.h>

#include "head/weights.h"
#include "vectors/gram.h"

/* Binary problems over a subset. Problem p learns class p % classes without fold p / classes. */
typedef struct efv_problems {
    const efv_subset *subset;
    const efv_labels *labels; /* of the subset's vectors */
    const efv_gram *gram;     /* of those vectors, if it is at hand; else NULL */
    size_t count, classes;
    const efv_side_weights *sides; /* of each class; NULL if all are 1 */
    const uint32_t *folds;         /* of each vector; NULL leaves none out */
    double c;                      /* in the subset's units; NaN while it is still to be chosen */
    bool least_squares; /* vectors outside the margin count too, so coefficients take either sign */
    double tolerance;   /* on the margin of any vector */
    size_t max_passes;  /* the work allowed, in passes over the vectors */
    uint64_t seed;

    /* With folds, the answer is each vector's held-out scores, each written by one rank. */
    float *scores;
    /* Without, every rank receives these for each problem, in the vectors' original units. */
    float *weights, *biases;
    bool *unconverged;
} efv_problems;

typedef struct efv_solver {
    size_t (*least_memory)(const efv_problems *problems);
    /* Prepares what serves every C and fold, in scratch memory of the caller's scope. With `solve`
     * it stays within `memory`, which must be the same on every rank. */
    efv_status (*open)(efv_context *context, const efv_problems *problems, size_t memory,
                       void **state);
    /* The problems have the subset and labels of those that `state` was opened for. */
    efv_status (*solve)(efv_context *context, void *state, const efv_problems *problems);
    /* It also takes the state of an `open` that failed, unless that is NULL. */
    void (*close)(void *state);
} efv_solver;

extern const efv_solver efv_gram_solver, efv_stream_solver, efv_newton_solver;

/* Collective. Training gives a subset its gains without a pass over the vectors, so its squared
 * norms are stale. Whatever needs them calls this first. */
static inline efv_status efv_refresh_norms(efv_context *context, const efv_subset *subset) {
    efv_subset same = *subset;
    return subset->gains.count ? efv_subset_set_gains(context, &same, &subset->gains) : EFV_OK;
}

/* Whether that solver would keep its whole matrix in memory. */
bool efv_gram_solver_fits(const efv_problems *problems, size_t memory);

enum { EFV_MOST_GRAM_VECTORS = 16384 };

#define EFV_TRAINING_STAGE "training the classifier"

/* Past this C, 1 / 2C is lost in the rounding of a Gram matrix of floats. */
#define EFV_LARGEST_GRAM_C 0x1p16

/* The optimality gap is about C times the sum of the squared violations. */
static inline double efv_final_tolerance(double c) {
    return fmin(fmax(0.02 / sqrt(c), 2e-4), 4e-3);
}

/* A search for C makes at most this many folds. */
static inline size_t efv_most_folds(const efv_problems *problems) {
    return problems->subset->count < 600 ? 5 : 3;
}

/* The most problems that a solver opened for these will be given at once. */
static inline size_t efv_most_problems(const efv_problems *problems) {
    return problems->classes * (problems->scores ? efv_most_folds(problems) : 1);
}

/* Where the problem's score for a vector goes, or NULL unless it holds that vector out. */
static inline float *efv_held_out_score(const efv_problems *problems, size_t problem,
                                        size_t vector) {
    if (!problems->folds || problems->folds[vector] != problem / problems->classes)
        return NULL;
    return &problems->scores[vector * problems->labels->class_count + problem % problems->classes];
}

/* What multiplies C for a vector that has this target. */
static inline double efv_problem_weight(const efv_problems *problems, size_t problem, size_t vector,
                                        int target) {
    const efv_side_weights sides =
        problems->sides ? problems->sides[problem % problems->classes] : (efv_side_weights){1, 1};
    return efv_input_weight(problems->labels, vector) *
           (target > 0 ? sides.positive : sides.negative);
}

/* 1 / 2C for that vector. The floor, far below any weight that matters, keeps it within a float. */
static inline double efv_problem_ridge(const efv_problems *problems, size_t problem, size_t vector,
                                       int target) {
    return 0.5 / fmax(problems->c * efv_problem_weight(problems, problem, vector, target), 1e-24);
}

/* +1 or -1, or 0 for a vector that takes no part. */
static inline int8_t efv_problem_target(const efv_problems *problems, size_t problem,
                                        size_t vector) {
    if (efv_held_out_score(problems, problem, vector))
        return 0;
    const int target = efv_target(problems->labels, vector, problem % problems->classes);
    return (int8_t)(efv_problem_weight(problems, problem, vector, target) > 0 ? target : 0);
}
