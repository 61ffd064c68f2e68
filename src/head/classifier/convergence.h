/* How far the streaming descent of one problem has come, and what follows from that: whether to
 * stop, whether to shrink, and how much momentum to take. A vector's violation is the distance of
 * its margin from its optimality condition. */
#pragma once

#include "base/common.h"

/* What one pass met, each vector in its turn. */
typedef struct efv_pass_figures {
    double count, worst, squares; /* of the violations of vectors inside the margin */
    double gap;                   /* sum C_i violation_i^2, which is the duality gap */
    double objective;             /* sum y_i a_i / 2, which is the objective at the optimum */
    double gain;                  /* of the dual objective, with that of revisits */
} efv_pass_figures;

/* It travels between ranks with the weights. */
typedef struct efv_convergence {
    efv_pass_figures pass, last;
    double checked_error;      /* in the last pass without shrinking */
    double shrinking_slack;    /* a vector that is further outside the margin is shrunk */
    double stubborn_violation; /* a vector that passes it is stubborn */
    double stubborn_count, streak;
    bool shrinking, unconverged;
} efv_convergence;

efv_convergence efv_convergence_start(void);

/* Counts a vector in its turn. Returns whether it has become stubborn, if it was not `already`. */
bool efv_convergence_count(efv_convergence *state, double violation, double c, double coefficient,
                           bool already);

/* Ends a pass, in which something other than the vectors may have had an `other_error`. With
 * `by_gap`, a small duality gap also ends the descent. Returns the share of the way, in orders of
 * magnitude, that the problem has come. */
double efv_convergence_review(efv_convergence *state, double tolerance, double other_error,
                              bool by_gap);

float efv_convergence_momentum(const efv_convergence *state);
