/* A model as the CPU kernels read it. docs/kernels.md explains the routes and the bounds. */
#pragma once

#include <math.h>

#include "kernel/lift.h"

/* How every logit is first estimated. */
typedef enum efv_route {
    EFV_ROUTE_FLOATS, /* a float32 product, which is final for most logits */
    EFV_ROUTE_PAIRS,  /* an int16 product */
    EFV_ROUTE_TABLES, /* sums of uint16, looked up by a few bits at a time */
    EFV_ROUTES
} efv_route;

/* A row's size is sqrt(1 + |T|^2), or 1 on the route of tables. Quantised, it is this long. */
enum { EFV_QUANTISED_LENGTH = 32000 };

/* One component's logit is within error * size of its estimate, which is product + bias for floats
 * and product * step * size + bias otherwise. Pairs also add <common, T>. */
typedef struct efv_estimate {
    float step, bias, error;
    float leeway; /* -2 log(error) */
} efv_estimate;

typedef struct efv_plan {
    const efv_logits *logits;
    efv_isa isa;
    size_t components, q;
    size_t padded;   /* q in whole vectors */
    bool fits_float; /* otherwise nothing below is set, and the reference does the work */

    efv_lifter lifter, without_squares;
    void *lifter_memory;
    double offset; /* the median bias, which every logit here leaves out */
    float *eta;    /* K x padded, and a vector more */
    /* A fragile component has terms that cancel in float32. Its logits and sums are in double. */
    bool *fragile, any_fragile;
    float sound_size; /* a row is fragile if its largest logit is further from zero than this */
    float longest_eta;
    /* A part of every eta, which changes no posterior. Integers hold only the rest. */
    float *common;
    /* For each Gaussian, about how many of its deviations an error of 1 in every entry of T moves
     * the terms of a vector. NULL if sums of int16 would not pay. */
    float *sensitivities;

    efv_estimate *estimates[EFV_ROUTES]; /* K for each route */
    efv_estimate *trusting; /* as for floats, but only fragile components have an error */
    int16_t *pairs;         /* K x pair_stride; NULL if the model is too small to gain */
    size_t pair_stride;
    uint32_t *tables; /* K / 2 x groups x lanes; NULL unless rows of bits gain from them */
    size_t groups;    /* of bits in a row */
} efv_plan;

/* The logits must outlive the plan. */
efv_status efv_plan_new(efv_context *context, const efv_logits *logits, efv_plan **plan);
void efv_plan_free(efv_plan *plan);
EFV_DEFINE_OWNED(efv_plan)

static inline int32_t efv_nearest(double value) { return (int32_t)(value + copysign(0.5, value)); }

/* A group is log2(lanes) bits of a little-endian 32-bit word, and never spans two words. */
static inline size_t efv_groups_in_word(size_t lanes) {
    return efv_divide_up(32, (size_t)__builtin_ctzl(lanes));
}
