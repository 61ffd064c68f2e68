/* The one pass: lift rows to T(x), assign them to components, and accumulate S0 and S1.
 * It sees eta, b and a lift, never a family. Results do not depend on the number of threads.
 * It runs on the device of the context that calls it, where the rows may already lie. */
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

/* The logit of component k is <eta_k, T(x)> + b_k. */
typedef struct efv_logits {
    efv_lift lift;
    size_t components;
    const double *eta;  /* K x q */
    const double *bias; /* K */
} efv_logits;

typedef enum efv_assignment {
    EFV_ASSIGN_HARD,  /* the largest logit takes all, and the first wins a tie */
    EFV_ASSIGN_FIT,   /* softmax, pruned as far as an EM step can bear */
    EFV_ASSIGN_ENCODE /* softmax, pruned as far as a vector's square root can bear */
} efv_assignment;

/* Statistics are one flat array of doubles, so that any two sets merge by adding: the number of
 * rows, the sum of their evidence (log-sum-exp of the logits, or the largest if hard), K of S0, and
 * K x q of S1. */
enum { EFV_STATISTIC_COUNT, EFV_STATISTIC_EVIDENCE, EFV_STATISTIC_S0 };

static inline size_t efv_statistics_length(size_t components, size_t q) {
    return EFV_STATISTIC_S0 + components * (1 + q);
}

/* The logits, packed for the context's instruction set. It borrows their arrays, which must not
 * change while it lives. Threads may share it. */
typedef struct efv_pass efv_pass;

efv_status efv_pass_new(efv_context *context, const efv_logits *logits, efv_pass **pass);
void efv_pass_free(efv_pass *pass);
EFV_DEFINE_OWNED(efv_pass)

/* Adds the rows to the statistics. A row whose T is not finite makes the evidence NaN, which spares
 * callers a scan of their own; finite rows, however far out, never do. */
efv_status efv_pass_accumulate(efv_context *context, const efv_pass *pass,
                               efv_assignment assignment, const efv_rows *rows, double *statistics);

/* On a GPU only: the statistics of several sets at once, one after the other. They last until the
 * caller's scope ends or the context next uses the GPU. */
efv_status efv_pass_sum_sets(efv_context *context, const efv_pass *pass, efv_assignment assignment,
                             const efv_rows *sets, size_t count, const double **statistics);

/* The assignment, row by row. Any output may be NULL: `posteriors` is N x K. */
efv_status efv_pass_assign(efv_context *context, const efv_pass *pass, efv_assignment assignment,
                           const efv_rows *rows, double *posteriors, int32_t *best,
                           double *evidence);
