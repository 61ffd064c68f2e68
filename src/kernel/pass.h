/* The one pass: lift rows to T(x), assign them to components, and accumulate (eq. 9 and 10)
 *     gamma_k(x) = softmax_k(<eta_k, T(x)> + b_k),   S0_k = sum gamma_k,   S1_k = sum gamma_k T.
 * It sees eta, b and a lift, never a family. Results do not depend on the number of threads.
 * It runs on the device of the context that calls it, where the rows may already lie. */
#pragma once

#include "kernel/logits.h"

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
