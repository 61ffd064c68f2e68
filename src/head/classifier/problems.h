/* What the solvers are asked to solve. */
#pragma once

#include "vectors/subset.h"

/* Binary problems over a subset. Problem p learns class p % classes without fold p / classes. */
typedef struct efv_problems {
    const efv_subset *subset;
    size_t count, classes;
    const uint32_t *folds; /* of each vector; NULL leaves none out */
    double c;              /* in the subset's units */
    bool least_squares; /* vectors outside the margin count too, so coefficients take either sign */
    double tolerance;   /* on the margin of any vector */
    size_t max_passes;  /* the work allowed, in passes over the vectors */
    uint64_t seed;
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

/* Past this C, 1 / 2C is lost in the rounding of a Gram matrix of floats. */
#define EFV_LARGEST_GRAM_C 0x1p16
