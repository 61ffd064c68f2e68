#include "vectors/subset.h"

#include <math.h>
#include <string.h>

#include "base/number.h"
#include "base/parallel.h"
#include "base/team.h"
#include "vectors/kernels.h"

/* The largest norm, in units, whose square leaves a float some room. */
#define LARGEST_NORM 1e15
#define OUTLYING_NORM 4.0
#define LEAST_VARIANCE 0x1p-12

/* The norm comes first, so that these sort as doubles do. */
typedef struct weighed_norm {
    double norm, weight;
} weighed_norm;

/* The median of the norms that are not zero. */
static efv_status choose_unit(efv_context *context, const double *norms, const double *weights,
                              size_t count, double *unit) {
    EFV_FREED weighed_norm *sorted = NULL;
    EFV_NEW_RAW(context, sorted, count);
    double half = 0;
    for (size_t i = 0; i < count; i++) {
        sorted[i] = (weighed_norm){norms[i], norms[i] == 0 ? 0 : weights ? weights[i] : 1};
        half += sorted[i].weight / 2;
    }
    qsort(sorted, count, sizeof *sorted, efv_compare_doubles);
    size_t middle = 0;
    for (; middle + 1 < count && half >= sorted[middle].weight; middle++)
        half -= sorted[middle].weight;
    const double largest = count ? sorted[count - 1].norm : 0;
    *unit = largest == 0 ? 1 : fmax(sorted[middle].norm, largest / LARGEST_NORM);
    return EFV_OK;
}

efv_status efv_subset_weigh(efv_context *context, efv_subset *subset, const double *weights) {
    EFV_FREED double *norms = NULL;
    EFV_NEW(context, norms, subset->count);
    for (size_t i = 0; i < subset->local_count; i++) {
        efv_record buffer;
        const void *record;
        EFV_TRY(efv_check_cancelled(context));
        EFV_TRY(efv_store_read(context, subset->store, subset->rows[i], 0, sizeof buffer, &buffer,
                               &record));
        norms[subset->local[i]] = ((const efv_record *)record)->norm;
    }
    EFV_TRY(efv_team_gather(context, norms, subset->count * sizeof *norms));
    EFV_TRY(choose_unit(context, norms, weights, subset->count, &subset->unit));
    for (size_t i = 0; i < subset->count; i++)
        subset->squared_norms[i] = (float)(norms[i] / subset->unit * norms[i] / subset->unit);
    return EFV_OK;
}

static efv_status make_room(efv_context *context, efv_subset *subset) {
    EFV_SCRATCH(context, subset->squared_norms, subset->count);
    EFV_SCRATCH(context, subset->local, subset->max_local_count);
    EFV_SCRATCH(context, subset->rows, subset->max_local_count);
    return EFV_OK;
}

efv_status efv_subset_all(efv_context *context, const efv_store *store, size_t count,
                          efv_subset *all) {
    *all = (efv_subset){store, &store->layout, count, .local_count = efv_team_share(context, count),
                        .max_local_count = efv_team_largest_share(context, count)};
    EFV_TRY(make_room(context, all));
    for (size_t row = 0; row < all->local_count; row++) {
        all->local[row] = efv_team_item(context, row);
        all->rows[row] = row;
    }
    return efv_subset_weigh(context, all, NULL);
}

static int compare_indices(const void *left, const void *right) {
    const size_t a = *(const size_t *)left, b = *(const size_t *)right;
    return (a > b) - (a < b);
}

efv_status efv_subset_select(efv_context *context, const efv_subset *all, const size_t *listed,
                             size_t count, efv_subset *subset) {
    *subset = (efv_subset){all->store,
                           all->layout,
                           count,
                           all->unit,
                           .max_local_count = EFV_MIN(count, all->max_local_count),
                           .gains = all->gains};
    EFV_TRY(make_room(context, subset));
    for (size_t i = 0; i < count; i++) {
        subset->squared_norms[i] = all->squared_norms[listed[i]];
        const size_t *here =
            bsearch(&listed[i], all->local, all->local_count, sizeof *here, compare_indices);
        if (here) {
            subset->local[subset->local_count] = i;
            subset->rows[subset->local_count++] = all->rows[here - all->local];
        }
    }
    return EFV_OK;
}

efv_status efv_subset_record(efv_context *context, const efv_subset *subset, size_t i, void *buffer,
                             const efv_record **record) {
    const void *bytes;
    EFV_TRY(efv_store_read(context, subset->store, subset->rows[i], 0, subset->layout->size, buffer,
                           &bytes));
    *record = bytes;
    if (!subset->gains.count)
        return EFV_OK;
    efv_record *copy = memmove(buffer, bytes, subset->layout->size);
    efv_gains_apply_to_record(&subset->gains, subset->layout, copy);
    *record = copy;
    return EFV_OK;
}

efv_status efv_subset_set_gains(efv_context *context, efv_subset *subset, const efv_gains *gains) {
    EFV_SCOPE(context);
    const efv_record_layout *layout = subset->layout;
    char *buffer;
    EFV_SCRATCH(context, buffer, layout->size);
    subset->gains = *gains;
    memset(subset->squared_norms, 0, subset->count * sizeof *subset->squared_norms);
    for (size_t i = 0; i < subset->local_count; i++) {
        const efv_record *record;
        EFV_TRY(efv_check_cancelled(context));
        EFV_TRY(efv_subset_record(context, subset, i, buffer, &record));
        double square = 0;
        for (size_t b = 0; b < layout->blocks; b++) {
            const int16_t *values = efv_block_values(layout, record, b);
            const double scale = record->scales[b] / subset->unit;
            int32_t sum = 0;
            for (size_t j = 0, length = efv_block_length(layout, b); j < length; j++)
                sum += values[j] * values[j];
            square += scale * scale * sum;
        }
        subset->squared_norms[subset->local[i]] = (float)square;
    }
    return efv_team_gather(context, subset->squared_norms, subset->count * sizeof(float));
}

efv_status efv_subset_slice(efv_context *context, const efv_subset *subset, size_t i, size_t first,
                            size_t blocks, efv_slice *slice) {
    const size_t start = efv_block_offset(subset->layout, first), row = subset->rows[i];
    const size_t end =
        EFV_MIN(efv_block_offset(subset->layout, first + blocks), subset->layout->size);
    const void *scales, *values;
    EFV_TRY(efv_store_read(context, subset->store, row,
                           offsetof(efv_record, scales) + first * sizeof(float),
                           blocks * sizeof(float), slice->scale_buffer, &scales));
    EFV_TRY(efv_store_read(context, subset->store, row, start, end - start, slice->value_buffer,
                           &values));
    slice->scales = scales;
    slice->values = values;
    if (!subset->gains.count)
        return EFV_OK;
    slice->scales = memmove(slice->scale_buffer, scales, blocks * sizeof(float));
    slice->values = memmove(slice->value_buffer, values, end - start);
    efv_gains_apply(&subset->gains, first, blocks, slice->scale_buffer, slice->value_buffer);
    return EFV_OK;
}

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
    const efv_vector_kernels *kernels = efv_vector_kernels_for(context->isa);
    const size_t first = index * EFV_SLICE_BLOCKS;
    const size_t blocks = EFV_MIN((size_t)EFV_SLICE_BLOCKS, layout->blocks - first);
    for (size_t i = 0; i < subset->local_count; i++) {
        efv_slice slice;
        EFV_TRY(efv_check_cancelled(context));
        EFV_TRY(efv_subset_slice(context, subset, i, first, blocks, &slice));
        for (size_t p = 0; p < job->count; p++) {
            const double factor =
                job->coefficients[p * subset->count + subset->local[i]] / subset->unit;
            for (size_t b = 0; factor != 0 && b < blocks; b++)
                kernels->add_block(job->sums + p * layout->padded + (first + b) * EFV_BLOCK,
                                   factor * slice.scales[b], slice.values + b * EFV_BLOCK,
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
    EFV_TRY(efv_parallel_for(context, efv_divide_up(layout->blocks, EFV_SLICE_BLOCKS),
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
        const double shrinkage =
            OUTLYING_NORM / fmax(sqrtf(subset->squared_norms[i]), OUTLYING_NORM);
        shares[i] = (float)(shrinkage / (double)subset->count);
        square += shrinkage * shares[i] * subset->squared_norms[i];
    }
    EFV_TRY(efv_subset_combine(context, subset, shares, 1, mean));
    for (size_t i = 0; i < subset->layout->padded; i++)
        square -= mean[i] * mean[i];
    *variance = fmax(square, LEAST_VARIANCE);
    return EFV_OK;
}
