/* Random mixtures with rows drawn from them, and the comparison of a pass with the reference. */
#pragma once

#include "kernel/pass.h"
#include "kernel/reference.h"
#include "support.h"

typedef struct recipe {
    efv_lift_kind kind;
    efv_row_type type;
    size_t rows, dimension, components;
    double spread; /* between components, in deviations; about 1 makes them overlap */
    double offset; /* of the data, which the lift's centre removes */
    uint64_t seed;
} recipe;

/* All in scratch memory, which tests may change. */
typedef struct problem {
    efv_logits logits;
    efv_rows rows;
    double *eta, *bias, *centre, *scale;
} problem;

problem make_problem(efv_context *context, recipe r);
void set_value(problem *p, size_t row, size_t column, double value);

double *pass_statistics(efv_context *context, const problem *p, efv_assignment assignment);
double *reference_statistics(efv_context *context, const problem *p, efv_assignment assignment);

/* Compares statistics, posteriors, best components and evidence, for each assignment, on every
 * instruction set. The tolerance is that of a posterior which is not estimated or pruned. */
void check_problem(efv_context *context, const problem *p, double tolerance);

#define FOR_EACH_ISA(context)                                                                      \
    for ((context)->isa = EFV_ISA_BASELINE; (context)->isa <= efv_best_isa(); (context)->isa++)
