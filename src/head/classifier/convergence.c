#include "head/classifier/convergence.h"

#include <math.h>

enum {
    CHECKED_PROGRESS = 10,   /* the fall in error after which shrunk vectors are looked at again */
    STUBBORN_DEVIATIONS = 5, /* times the usual violation */
    VECTORS_PER_STUBBORN = 16,
    WORST_TOLERANCES = 32, /* the violation that a stop by the gap allows any one vector */
    HALF_MOMENTUM_STREAK = 8,
    LONGEST_STREAK = 72
};

#define RELATIVE_GAP 1e-3
#define FAST_RATE 0.5 /* momentum only slows a descent whose errors fall by this factor a pass */

efv_convergence efv_convergence_start(void) {
    return (efv_convergence){
        .checked_error = INFINITY, .shrinking_slack = INFINITY, .unconverged = true};
}

bool efv_convergence_count(efv_convergence *state, double violation, double c, double coefficient,
                           bool already) {
    state->pass.count++;
    state->pass.worst = fmax(state->pass.worst, violation);
    state->pass.squares += violation * violation;
    state->pass.gap += c * violation * violation;
    state->pass.objective += coefficient / 2;
    const bool stubborn = !already && violation > state->stubborn_violation &&
                          state->stubborn_count * VECTORS_PER_STUBBORN < state->last.count;
    state->stubborn_count += stubborn;
    return stubborn;
}

/* The gap as an error to compare with the tolerance. The figures of a pass are on average half a
 * pass old when it ends. */
static double gap_error(const efv_pass_figures *pass, double rate, double tolerance) {
    const double gap = pass->objective > 0 ? rate * pass->gap / pass->objective : INFINITY;
    return fmax(tolerance * sqrt(gap / RELATIVE_GAP), pass->worst / WORST_TOLERANCES);
}

double efv_convergence_review(efv_convergence *state, double tolerance, double other_error,
                              bool by_gap) {
    const efv_pass_figures pass = state->pass;
    /* The factor by which a pass lowers the violations. */
    const double rate = pass.gain < state->last.gain ? sqrt(pass.gain / state->last.gain) : 1;
    const double error =
        fmax(other_error, fmin(pass.worst, by_gap ? gap_error(&pass, rate, tolerance) : INFINITY));
    if (!state->shrinking)
        state->checked_error = error;
    /* A vector that was shrunk so late lies further outside the margin than scores still move. */
    const bool checked =
        !state->shrinking || (by_gap && state->checked_error <= CHECKED_PROGRESS * tolerance);
    state->unconverged = error > tolerance || !checked;
    state->shrinking = error > fmax(tolerance, state->checked_error / CHECKED_PROGRESS);
    state->shrinking_slack = fmax(error, pass.worst);
    state->stubborn_violation =
        STUBBORN_DEVIATIONS * rate * sqrt(pass.squares / fmax(pass.count, 1));
    /* Momentum builds while the passes find less and less to gain, and falls when they find more.
     */
    if (rate < FAST_RATE)
        state->streak = 0;
    else
        state->streak = pass.gain > state->last.gain ? state->streak / 2
                                                     : fmin(state->streak + 1, LONGEST_STREAK);
    state->last = pass;
    state->pass = (efv_pass_figures){0};
    return state->unconverged ? fmax(0, log(fmax(state->checked_error, tolerance)) / log(tolerance))
                              : 1;
}

float efv_convergence_momentum(const efv_convergence *state) {
    return (float)(state->streak / (state->streak + HALF_MOMENTUM_STREAK));
}
