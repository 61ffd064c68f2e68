/* A block of rows on its way through the CPU kernels. Logits are stored component by component,
 * with one row in each lane, so that the softmax needs nothing across lanes and the rows of a
 * component are easy to list. */
#pragma once

#include "kernel/plan.h"

enum { EFV_BLOCK_ROWS = 256, EFV_SPARE_ROWS = 48 };
enum { EFV_ROUNDED_STRIDE = EFV_BLOCK_ROWS + 2 * EFV_WIDEST }; /* an odd number of cache lines */

/* A component whose shares have been rounded to multiples of `step`. */
typedef struct efv_rounded_component {
    size_t k;
    float step;
} efv_rounded_component;

typedef struct efv_block {
    const efv_plan *plan;
    efv_route route;
    size_t float_rows; /* still to go before an integer route is tried again */
    bool hard;
    float cut; /* posteriors under exp(-cut) of a row's largest are dropped */
    /* 2 log t: an estimate stands if its error times the root of its posterior is under t. */
    float tolerance;
    float lead; /* on an integer route, logits this near the largest are always refined */
    double *s0, *s1;
    /* To skip rows without bias, posteriors under a grain of thinning * sqrt(mean posterior) round
     * to it or to 0, as the row's dither decides. A component's mass is its S0 in the chunk so far.
     */
    float thinning, *masses, dither[EFV_BLOCK_ROWS];
    size_t rows_before; /* in the chunk */

    efv_rows rows;
    efv_rows onward; /* from the first of these rows to the end of the job */
    float *t;        /* rows x t_stride */
    size_t t_stride;
    bool lacks_squares; /* which most steps form more quickly than they could load them */
    double *exact_t;    /* rows x q, filled on demand */
    bool has_exact_t[EFV_BLOCK_ROWS];
    bool fragile[EFV_BLOCK_ROWS]; /* like a fragile component, such a row is taken in double */
    /* Rows that float32 cannot hold are left to the reference. Their weight becomes zero. */
    bool left_out[EFV_BLOCK_ROWS];
    float weights[EFV_BLOCK_ROWS], sizes[EFV_BLOCK_ROWS];
    float commons[EFV_BLOCK_ROWS]; /* <common, T> on the route of pairs, and otherwise zero */

    float *shares; /* K x stride: products, then logits, then their exponentials */
    size_t stride;
    float gains[EFV_BLOCK_ROWS];  /* a share times its row's gain is its posterior times weight */
    size_t kept;                  /* shares that are not zero */
    int32_t best[EFV_BLOCK_ROWS]; /* if hard, in place of the shares */
    double evidence[EFV_BLOCK_ROWS]; /* without the plan's offset */

    float *strip;    /* the right side of the first product: depth x tile_columns */
    float *spare;    /* EFV_SPARE_ROWS x padded */
    int32_t *listed; /* (K + 1) x lanes, and at least the block's rows and a vector */
    double *refined; /* K x lanes */

    /* For sums of int16. */
    bool may_round;
    efv_rounded_component *rounded;
    size_t rounded_count;
    int16_t *rounded_shares; /* K x EFV_ROUNDED_STRIDE */
    float *panel;            /* pairs of rows x 2 tile_columns */
    int32_t *panel_sums;     /* K x 2 tile_columns */
} efv_block;

/* The first two stages take a strip of at most tile_columns rows, from row `first` of the block. */
typedef struct efv_estimate_stage {
    /* Fills `t`, `sizes`, `commons` and the products. */
    void (*run)(efv_block *block, size_t first, size_t count);
} efv_estimate_stage;

typedef struct efv_assign_stage {
    /* Turns the products into shares and evidence. Gives up, and returns false, if an integer route
     * leaves so much in doubt that the float32 product would be quicker. */
    bool (*run)(efv_block *block, size_t first, size_t count);
} efv_assign_stage;

typedef struct efv_sum_stage {
    void (*run)(efv_block *block); /* adds to S0 and S1 */
} efv_sum_stage;

typedef struct efv_pair_sum_stage {
    /* Keeps a component's weighted shares, and adds its S0. */
    void (*take)(efv_block *block, size_t k, const float *shares);
    void (*run)(efv_block *block); /* adds the S1 of all those taken */
} efv_pair_sum_stage;

EFV_ISA_DECLARE(efv_pair_sum_stage, efv_pair_summing);
EFV_ISA_DECLARE(efv_estimate_stage, efv_estimating);
EFV_ISA_DECLARE(efv_assign_stage, efv_assigning);
EFV_ISA_DECLARE(efv_sum_stage, efv_summing);

static inline const double *efv_exact_t(efv_block *block, size_t row) {
    const efv_plan *plan = block->plan;
    double *t = block->exact_t + row * plan->q;
    if (!block->has_exact_t[row])
        EFV_ISA_SELECT(plan->isa, efv_lifts)->exact_row(&plan->lifter, &block->rows, row, t);
    block->has_exact_t[row] = true;
    return t;
}
