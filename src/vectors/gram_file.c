/* The vectors are cut into groups, and the matrix is made a square at a time: the products of one
 * group with itself or with an earlier one. Squares need the fewest reads of the vectors. */
#include "vectors/gram_file.h"

#include "vectors/kernels.h"

enum { LEAST_SIDE = 2 * EFV_GRAM_TILE_COLUMNS, TRANSPOSED = 16 };

/* Of a square between two groups, with slices of this many blocks. */
static size_t square_memory(size_t side, size_t blocks) {
    return efv_gram_part_memory(2 * side, side, blocks) +
           side * (TRANSPOSED * sizeof(float) + 2 * (sizeof(float) + 3 * sizeof(size_t)));
}

size_t efv_gram_least_memory(size_t count) {
    return EFV_MIN(efv_gram_memory(count), square_memory(LEAST_SIDE, 1));
}

/* The fewest groups that fit, all of about one size. */
static size_t choose_side(const efv_subset *subset, size_t memory) {
    const size_t blocks = EFV_MIN(subset->layout->blocks, (size_t)EFV_SLICE_BLOCKS);
    for (size_t groups = 2;; groups++) {
        const size_t side =
            efv_round_up(efv_divide_up(subset->count, groups), EFV_GRAM_TILE_COLUMNS);
        if (side <= LEAST_SIDE || square_memory(side, blocks) <= memory)
            return side;
    }
}

typedef struct square {
    size_t top, left, height, width; /* within the whole matrix */
} square;

static efv_status write_run(efv_context *context, const efv_gram *gram, size_t row, size_t column,
                            size_t count, const float *values) {
    /* The run that ends a row takes the padding with it. */
    return efv_spill_write(context, &gram->file, (row * gram->stride + column) * sizeof *values,
                           efv_round_up(count, EFV_BLOCK_STEP) * sizeof *values, values);
}

static efv_status write_transposed(efv_context *context, const efv_gram *gram, square s,
                                   const efv_gram *products) {
    float *runs;
    EFV_SCRATCH_ZEROED(context, runs, TRANSPOSED * s.width);
    for (size_t first = 0; first < s.width; first += TRANSPOSED) {
        for (size_t i = 0; i < s.height; i++)
            for (size_t j = 0; j < TRANSPOSED; j++)
                runs[j * s.width + i] = products->values[i * products->stride + first + j];
        for (size_t j = 0; j < TRANSPOSED; j++)
            EFV_TRY(
                write_run(context, gram, s.left + first + j, s.top, s.height, runs + j * s.width));
    }
    return EFV_OK;
}

static efv_status write_square(efv_context *context, const efv_subset *subset, square s,
                               efv_gram_part part, size_t memory, const efv_gram *gram) {
    EFV_SCOPE(context);
    part.first_row = s.top == s.left ? 0 : s.width;
    const size_t count = part.first_row + s.height;
    size_t *listed;
    EFV_SCRATCH(context, listed, count);
    for (size_t i = 0; i < count; i++)
        listed[i] = i < part.first_row ? s.left + i : s.top + i - part.first_row;
    efv_subset groups;
    efv_gram products;
    EFV_TRY(efv_subset_select(context, subset, listed, count, &groups));
    EFV_TRY(efv_gram_compute_part(context, &groups, part, memory, &products));
    for (size_t i = 0; i < s.height; i++)
        EFV_TRY(write_run(context, gram, s.top + i, s.left, s.width,
                          products.values + i * products.stride));
    return part.first_row ? write_transposed(context, gram, s, &products) : EFV_OK;
}

efv_status efv_gram_open(efv_context *context, const efv_subset *subset, size_t memory,
                         efv_gram *gram) {
    const size_t count = subset->count;
    *gram = (efv_gram){.stride = efv_round_up(count, EFV_BLOCK_STEP)};
    if (efv_gram_memory(count) <= memory)
        return efv_gram_compute(context, subset, memory, gram);
    const size_t row_size = gram->stride * sizeof(float), side = choose_side(subset, memory);
    EFV_TRY(efv_spill_open(context, "the temporary file of the Gram matrix", count * row_size, 0,
                           &gram->file));
    const size_t groups = efv_divide_up(count, side);
    efv_gram_part part = {.count = groups * (groups + 1) / 2};
    for (size_t top = 0; top < count; top += side)
        for (size_t left = 0; left <= top; left += side, part.index++) {
            const square s = {top, left, EFV_MIN(side, count - top), EFV_MIN(side, count - left)};
            EFV_TRY(write_square(context, subset, s, part, memory, gram));
        }

    efv_scratch_trim(context);
    gram->resident_rows = EFV_MIN(count, memory / row_size);
    EFV_SCRATCH(context, gram->values, gram->resident_rows * gram->stride);
    return efv_spill_read(context, &gram->file, 0, gram->resident_rows * row_size, gram->values,
                          &(const void *){0});
}
