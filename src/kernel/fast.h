/* The pass for Gaussians at fast fidelity. Logits come from one integer product and are never
 * refined, so a row's posteriors are rough, but depend on that row alone. See docs/kernels.md. */
#pragma once

#include "kernel/plan.h"
#include "kernel/reference.h"

/* At fast fidelity, posteriors under this share of their row's largest are dropped. */
#define EFV_FAST_CUT 0.02f

static inline bool efv_may_be_rough(const efv_logits *logits, const efv_pass_job *job) {
    return logits->fidelity == EFV_FIDELITY_FAST && job->assignment != EFV_ASSIGN_HARD &&
           !job->weights && !job->results.evidence && !job->results.best;
}

/* T is taken in quads (u, u^2, v, v^2) of two dimensions. All first halves of the quads have one
 * 16-bit sum and all second halves another, so a row is scaled until neither half is longer than
 * EFV_HALF_LENGTH and no entry exceeds INT8_MAX. Wide entries have eight more bits. */
enum { EFV_QUAD = 4, EFV_HALF_LENGTH = 200, EFV_WIDENING = 256 };
/* Entries of T are stored plus this, as the product of bytes needs one side to be unsigned. */
enum { EFV_ENTRY_OFFSET = 128 };
enum { EFV_FAST_TILE = 6 };

/* NEON multiplies floats more quickly than pairs of int16. */
#ifdef __x86_64__
enum { EFV_WIDE_WORDS = 2 };
#else
enum { EFV_WIDE_WORDS = 4 };
#endif

/* A component's place in the product. Its logit is product * step * the row's step + bias. */
typedef struct efv_slot {
    int32_t start; /* of the sum, which cancels the entries' offset */
    float step, bias;
    uint32_t component;
} efv_slot;

typedef struct efv_fast_plan {
    const efv_plan *plan;
    size_t quads;
    float *scales; /* of the entries of the quads */
    /* Both are whole tiles. The narrow slots come first and have bytes; the rest are wide. */
    size_t narrow, slot_count;
    efv_slot *slots;
    uint32_t *words; /* of eta; for each tile, depth x EFV_FAST_TILE */
} efv_fast_plan;

/* The plan must outlive the result, which is NULL if the model does not suit this pass. */
efv_status efv_fast_plan_new(efv_context *context, const efv_plan *plan, efv_fast_plan **fast);
void efv_fast_plan_free(efv_fast_plan *fast);
EFV_DEFINE_OWNED(efv_fast_plan)

/* For a job that may be rough. */
efv_status efv_fast_pass(efv_context *context, const efv_fast_plan *fast, const efv_pass_job *job);

typedef struct efv_fast_kernels {
    efv_status (*run_chunk)(efv_context *context, const efv_fast_plan *fast,
                            const efv_pass_job *job);
} efv_fast_kernels;

EFV_ISA_DECLARE(efv_fast_kernels, efv_fast_passes);
