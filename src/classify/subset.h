/* The team's training vectors, or some of them, as the solvers see them: divided by `unit`, so that
 * the bias feature is 1 and no product leaves the range of a float. */
#pragma once

#include "base/labels.h"
#include "classify/store.h"

typedef struct efv_subset {
    const efv_store *store;
    const efv_layout *layout;
    efv_labels labels;
    size_t count;
    double unit;
    const float *squares; /* squared norms */
    size_t own_count;     /* of the vectors that this rank holds */
    const size_t *own;    /* their places in the subset */
    const size_t *rows;   /* and in the store */
} efv_subset;

/* Both are collective, and use scratch memory of the caller's scope. */
efv_status efv_subset_all(efv_context *context, const efv_store *store, const efv_labels *labels,
                          efv_subset *subset);
/* Draws `count` of all the vectors, in about the same proportion from each class. */
efv_status efv_subset_draw(efv_context *context, const efv_subset *all, size_t count, uint64_t seed,
                           efv_subset *subset);

/* Collective. Row p of `sums`, which has `padded` entries, becomes the sum of the vectors weighted
 * by row p of `coefficients`, which has one for each vector of the subset. */
efv_status efv_subset_combine(efv_context *context, const efv_subset *subset,
                              const float *coefficients, size_t count, double *sums);

/* Binary problems over a subset. Problem p learns class p % classes without fold p / classes. */
typedef struct efv_problems {
    const efv_subset *subset;
    size_t count, classes;
    const uint32_t *folds; /* of each vector; NULL leaves none out */
    double c;              /* in the subset's units */
    double tolerance;      /* on the margin of any vector */
    size_t patience;       /* the work allowed, in passes over the vectors */
} efv_problems;

static inline bool efv_held_out(const efv_problems *problems, size_t problem, size_t vector) {
    return problems->folds && problems->folds[vector] == problem / problems->classes;
}

/* +1 or -1, or 0 for a vector that takes no part. */
static inline int efv_problem_target(const efv_problems *problems, size_t problem, size_t vector) {
    return efv_held_out(problems, problem, vector)
               ? 0
               : efv_target(&problems->subset->labels, vector, problem % problems->classes);
}

/* Of two exclusive classes, the second's SVM is minus the first's. */
static inline size_t efv_classes_to_solve(const efv_labels *labels) {
    return labels->class_count == 2 && !labels->multilabel ? 1 : labels->class_count;
}
