/* Newton's method on the primal problem: for short vectors, however large C is. */
#pragma once

#include "head/classifier/solver.h"

/* The least memory in which it works; SIZE_MAX for vectors too long for it to pay. */
size_t efv_newton_memory(const efv_subset *subset);

/* Collective. Improves `model`, which is `padded` weights and then the bias. */
efv_status efv_newton_solve(efv_context *context, const efv_problems *problems, size_t problem,
                            size_t memory, float *model, bool *unconverged);
