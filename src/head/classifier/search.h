/* Choosing C by cross-validation. */
#pragma once

#include "head/classifier/solver.h"

enum { EFV_C_STEPS = 9 }; /* the most values that it tries */

/* Collective. Sets the problems' C, and fills their `scores` with the held-out scores at that C.
 * Until it has chosen, those of each step wait in `memory` bytes, and beyond that on disk. */
efv_status efv_search_c(efv_context *context, const efv_solver *solver, void *state, size_t memory,
                        efv_problems *problems);

/* Only fills in the held-out scores, for the C that the problems have. */
efv_status efv_hold_out(efv_context *context, const efv_solver *solver, void *state,
                        const efv_problems *problems);

/* What the search chooses for vectors of this variance, unless it has evidence for another. */
double efv_usual_c(double variance);
