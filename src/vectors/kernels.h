/* The classifier's inner loops. */
#pragma once

#include "vectors/record.h"

enum {
    EFV_GRAM_TILE_ROWS = 12, /* a Gram tile's rows are a multiple of this */
    EFV_GRAM_TILE_COLUMNS =
        128,               /* and its columns at most this, and a multiple of EFV_BLOCK_STEP */
    EFV_MAX_GRAM = 1 << 15 /* vectors; the searches keep an index in the low bits of a float */
};

/* One block of many vectors. */
typedef struct efv_block_rows {
    const int16_t *values; /* rows x length */
    const float *scales;
    size_t length;
} efv_block_rows;

/* Dual coordinates, `count` of them padded with zeros to a multiple of EFV_BLOCK_STEP. */
typedef struct efv_coordinates {
    size_t count;
    float *residuals;     /* minus the gradient */
    float *down, *up;     /* -infinity and infinity, or zero where it may not move that way */
    const float *squares; /* the Gram matrix's diagonal */
    float ridge;
} efv_coordinates;

typedef struct efv_choice {
    size_t index;
    float merit;
} efv_choice;

typedef struct efv_svm_kernels {
    /* False if an entry is not finite. */
    bool (*quantize)(const efv_record_layout *layout, const float *vector, void *record);
    float (*dot)(const float *a, const float *b, size_t count);

    /* Adds the block's products to a tile of `gram`, leaving out some of those above the diagonal.
     * `packed` is room for EFV_GRAM_TILE_COLUMNS x EFV_BLOCK entries. */
    void (*gram_tile)(const efv_block_rows *block, size_t first_row, size_t end_row,
                      size_t first_column, size_t end_column, int16_t *packed, float *gram,
                      size_t stride);
    /* Takes step_a (row_a + 1) + step_b (row_b + 1) from the residuals, and finds the largest on
     * which its coordinate may act. */
    efv_choice (*step_pair)(const efv_coordinates *c, const float *row_a, float step_a,
                            const float *row_b, float step_b);
    /* The coordinate that gains most by moving together with `first`, whose row this is. */
    efv_choice (*best_partner)(const efv_coordinates *c, size_t first, const float *row);

    /* to += factor * values, for a multiple of EFV_BLOCK_STEP entries. */
    void (*add_block)(double *to, double factor, const int16_t *values, size_t count);
    /* weights . (factor * record), and weights += factor * record. */
    float (*dot_record)(const efv_record_layout *layout, const efv_record_head *record,
                        double factor, const float *weights);
    void (*add_record)(const efv_record_layout *layout, const efv_record_head *record,
                       double factor, float *weights);

    double (*dot_doubles)(const double *a, const double *b, size_t count);
    /* Adds each row's outer product, times its sign, to the lower triangle of `matrix` and to some
     * entries above it. Both have `size` columns, a multiple of EFV_BLOCK_STEP. */
    void (*add_outer_products)(double *matrix, size_t size, const double *rows, const double *signs,
                               size_t count);
} efv_svm_kernels;

EFV_ISA_DECLARE(efv_svm_kernels, efv_svm_kernel_table);

static inline const efv_svm_kernels *efv_svm_kernels_for(efv_isa isa) {
    return EFV_ISA_SELECT(isa, efv_svm_kernel_table);
}
