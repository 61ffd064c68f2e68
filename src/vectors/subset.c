#include "vectors/subset.h"

#include <math.h>
#include <string.h>

#include "base/number.h"
#include "base/parallel.h"
#include "base/team.h"
#include "head/folds.h"
#include "vectors/kernels.h"

/* The largest norm, in units, whose square leaves a float some room. */
#define LARGEST_NORM 1e15
#define OUTLYING_NORM 4.0
#define LEAST_VARIANCE 0x1p-12

/* The median of the norms that are not zero. Sorts them. */
static double choose_unit(double *norms, size_t count) {
    qsort(norms, count, sizeof *norms, efv_compare_doubles);
    size_t zeros = 0;
    while (zeros < count && norms[zeros] == 0)
        zeros++;
    return zeros == count ? 1 : fmax(norms[(zeros + count) / 2], norms[count - 1] / LARGEST_NORM);
}

efv_status efv_subset_all(efv_context *context, const efv_store *store, const efv_labels *labels,
                          efv_subset *subset) {
    const size_t count = labels->count, own_count = efv_team_share(context, count);
    size_t *own, *rows;
    float *squares;
    EFV_SCRATCH(context, own, own_count);
    EFV_SCRATCH(context, rows, own_count);
    EFV_SCRATCH(context, squares, count);
    EFV_FREED double *norms = NULL;
    EFV_NEW(context, norms, 2 * count);
    for (size_t row = 0; row < own_count; row++) {
        efv_record_head buffer;
        const void *head;
        EFV_TRY(efv_check_cancelled(context));
        EFV_TRY(efv_store_read(context, store, row, 0, sizeof buffer, &buffer, &head));
        rows[row] = row;
        own[row] = efv_team_item(context, row);
        norms[own[row]] = ((const efv_record_head *)head)->norm;
    }
    EFV_TRY(efv_team_gather(context, norms, count * sizeof *norms));
    const double unit = choose_unit(memcpy(norms + count, norms, count * sizeof *norms), count);
    for (size_t i = 0; i < count; i++)
        squares[i] = (float)(norms[i] / unit * norms[i] / unit);
    *subset = (efv_subset){.store = store,
                           .layout = efv_store_layout(store),
                           .labels = *labels,
                           .count = count,
                           .unit = unit,
                           .squares = squares,
                           .own_count = own_count,
                           .own = own,
                           .rows = rows,
                           .most_owned = efv_divide_up(count, context->team.size)};
    return EFV_OK;
}

efv_status efv_subset_draw(efv_context *context, const efv_subset *all, size_t count, uint64_t seed,
                           efv_subset *subset) {
    size_t *inputs, *own, *rows;
    float *squares;
    EFV_SCRATCH(context, inputs, count);
    EFV_SCRATCH(context, own, count);
    EFV_SCRATCH(context, rows, count);
    EFV_SCRATCH(context, squares, count);
    EFV_TRY(efv_draw_inputs(context, &all->labels, count, seed, inputs));
    *subset = (efv_subset){.store = all->store,
                           .layout = all->layout,
                           .count = count,
                           .unit = all->unit,
                           .squares = squares,
                           .own = own,
                           .rows = rows,
                           .most_owned = EFV_MIN(count, all->most_owned)};
    for (size_t i = 0; i < count; i++) {
        squares[i] = all->squares[inputs[i]];
        if (inputs[i] % context->team.size == context->team.rank) {
            own[subset->own_count] = i;
            rows[subset->own_count++] = inputs[i] / context->team.size;
        }
    }
    return efv_labels_select(context, &all->labels, inputs, count, &subset->labels);
}

enum { COMBINED_BLOCKS = 4 };

typedef struct combination {
    const efv_subset *subset;
    const float *coefficients;
    size_t count;
    double *sums;
} combination;

/* Each task sums its own entries over all rows, so the order of additions is fixed. */
static efv_status combine_blocks(efv_context *context, size_t index, void *argument) {
    const combination *job = argument;
    const efv_subset *subset = job->subset;
    const efv_record_layout *layout = subset->layout;
    const efv_svm_kernels *kernels = efv_svm_kernels_for(context->isa);
    const size_t first = index * COMBINED_BLOCKS;
    const size_t blocks = EFV_MIN((size_t)COMBINED_BLOCKS, layout->blocks - first);
    for (size_t i = 0; i < subset->own_count; i++) {
        float scale_buffer[COMBINED_BLOCKS];
        int16_t value_buffer[COMBINED_BLOCKS * EFV_BLOCK];
        const float *scales;
        const int16_t *values;
        EFV_TRY(efv_check_cancelled(context));
        EFV_TRY(efv_store_read_blocks(context, subset->store, subset->rows[i], first, blocks,
                                      scale_buffer, value_buffer, &scales, &values));
        for (size_t p = 0; p < job->count; p++) {
            const double factor =
                job->coefficients[p * subset->count + subset->own[i]] / subset->unit;
            for (size_t b = 0; factor != 0 && b < blocks; b++)
                kernels->add_block(job->sums + p * layout->padded + (first + b) * EFV_BLOCK,
                                   factor * scales[b], values + b * EFV_BLOCK,
                                   efv_block_length(layout, first + b));
        }
    }
    return EFV_OK;
}

efv_status efv_subset_combine(efv_context *context, const efv_subset *subset,
                              const float *coefficients, size_t count, double *sums) {
    const efv_record_layout *layout = subset->layout;
    memset(sums, 0, count * layout->padded * sizeof *sums);
    combination job = {subset, coefficients, count, sums};
    EFV_TRY(efv_parallel_for(context, efv_divide_up(layout->blocks, COMBINED_BLOCKS),
                             combine_blocks, &job));
    return efv_team_sum(context, sums, count * layout->padded);
}

efv_status efv_subset_moments(efv_context *context, const efv_subset *subset, double *mean,
                              double *variance) {
    EFV_SCOPE(context);
    float *shares;
    double square = 0;
    EFV_SCRATCH(context, shares, subset->count);
    for (size_t i = 0; i < subset->count; i++) {
        const double pull = OUTLYING_NORM / fmax(sqrtf(subset->squares[i]), OUTLYING_NORM);
        shares[i] = (float)(pull / (double)subset->count);
        square += pull * shares[i] * subset->squares[i];
    }
    EFV_TRY(efv_subset_combine(context, subset, shares, 1, mean));
    for (size_t i = 0; i < subset->layout->padded; i++)
        square -= mean[i] * mean[i];
    *variance = fmax(square, LEAST_VARIANCE);
    return EFV_OK;
}

efv_status efv_subset_record(efv_context *context, const efv_subset *subset, size_t own_index,
                             void *buffer, const efv_record_head **record) {
    const void *bytes;
    EFV_TRY(efv_store_read(context, subset->store, subset->rows[own_index], 0, subset->layout->size,
                           buffer, &bytes));
    *record = bytes;
    return EFV_OK;
}
