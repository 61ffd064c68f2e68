/* What the pass takes and gives, for it and all its back ends. */
#pragma once

#include "base/memory.h"
#include "base/rows.h"

/* With u = (x - centre) * scale, formed in the precision of the rows: */
typedef enum efv_lift_kind {
    EFV_LIFT_LINEAR,    /* T = u */
    EFV_LIFT_QUADRATIC, /* T = (u, u^2): all first-order entries, then all second-order ones */
    EFV_LIFT_LOG        /* T = log u */
} efv_lift_kind;

/* The centre and scale keep float32 away from cancellation and overflow, and carry a smoothing or
 * ridge. Any lift takes any type of rows. */
typedef struct efv_lift {
    efv_lift_kind kind;
    size_t dimension;
    const double *centre, *scale; /* NULL for zeros and ones */
    bool binary;                  /* a hint that rows will be bits, which have a faster route */
} efv_lift;

/* q, the length of T. */
static inline size_t efv_lift_length(const efv_lift *lift) {
    return lift->kind == EFV_LIFT_QUADRATIC ? 2 * lift->dimension : lift->dimension;
}

/* Fast fidelity lets the CPU round coarsely and drop small posteriors, as far as a classifier does
 * not notice. The evidence and the best component of single rows stay exact. */
typedef enum efv_fidelity { EFV_FIDELITY_EXACT, EFV_FIDELITY_FAST } efv_fidelity;

/* The logit of component k is <eta_k, T(x)> + b_k. */
typedef struct efv_logits {
    efv_lift lift;
    size_t components;
    const double *eta;  /* K x q */
    const double *bias; /* K */
    efv_fidelity fidelity;
} efv_logits;

typedef enum efv_assignment {
    EFV_ASSIGN_HARD,  /* the largest logit takes all, and the first wins a tie */
    EFV_ASSIGN_FIT,   /* softmax, without posteriors too small to move an EM step */
    EFV_ASSIGN_ENCODE /* softmax, keeping smaller ones, which the square root magnifies */
} efv_assignment;

/* Statistics are one flat array of doubles, so that any two sets merge by adding: the number of
 * rows, the sum of their evidence (log-sum-exp of the logits, or the largest if hard), K of S0, and
 * K x q of S1. */
enum { EFV_STATISTIC_COUNT, EFV_STATISTIC_EVIDENCE, EFV_STATISTIC_S0 };

static inline size_t efv_statistics_length(size_t components, size_t q) {
    return EFV_STATISTIC_S0 + components * (1 + q);
}
