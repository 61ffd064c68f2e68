/* The inner loops over stored vectors. */
#pragma once

#include "vectors/record.h"

/* A Gram tile's rows are a multiple of the first. Its columns are at most the second, and a
 * multiple of EFV_BLOCK_STEP. */
enum { EFV_GRAM_TILE_ROWS = 12, EFV_GRAM_TILE_COLUMNS = 128 };

/* One block of many vectors. */
typedef struct efv_block_rows {
    const int16_t *values; /* rows x length */
    const float *scales;
    size_t length;
} efv_block_rows;

typedef struct efv_vector_kernels {
    /* False if an entry is not finite. */
    bool (*quantize)(const efv_record_layout *layout, const float *vector, void *record);
    float (*dot)(const float *a, const float *b, size_t count);
    /* Each of `rows` rows of `length` bytes, a multiple of EFV_BLOCK_STEP, times the vector. */
    void (*dot_bytes)(const int8_t *matrix, size_t rows, size_t length, const float *vector,
                      float *products);

    /* Adds the block's products to a tile of `gram`, leaving out some of those above the diagonal.
     * `gram` points at the start of `first_row`, and `packed` is room for EFV_GRAM_TILE_COLUMNS x
     * EFV_BLOCK entries. */
    void (*gram_tile)(const efv_block_rows *block, size_t first_row, size_t end_row,
                      size_t first_column, size_t end_column, int16_t *packed, float *gram,
                      size_t stride);

    /* to += factor * values, for a multiple of EFV_BLOCK_STEP entries. */
    void (*add_block)(double *to, double factor, const int16_t *values, size_t count);
    /* weights . (factor * record), and weights += factor * record. */
    float (*dot_record)(const efv_record_layout *layout, const efv_record *record, double factor,
                        const float *weights);
    void (*add_record)(const efv_record_layout *layout, const efv_record *record, double factor,
                       float *weights);
} efv_vector_kernels;

EFV_ISA_DECLARE(efv_vector_kernels, efv_vector_kernel_table);

static inline const efv_vector_kernels *efv_vector_kernels_for(efv_isa isa) {
    return EFV_ISA_SELECT(isa, efv_vector_kernel_table);
}
