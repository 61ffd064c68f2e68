#include "job/learn/far_rows.h"

#include "base/sum.h"
#include "base/team.h"

/* Each far row is added to the slot that its values hash to, after the slot's count. Sums merge
 * across threads and ranks, and the mean of a slot is its row or, if several met there, lies among
 * them. */
typedef struct search {
    const efv_channel_sample *sample;
    const efv_mixture *mixture;
    size_t slots;
    double limit; /* of the log-likelihood */
} search;

static efv_status add_to_slots(efv_context *worker, size_t first, size_t count, double *slots,
                               const void *argument) {
    const search *s = argument;
    efv_rows rows;
    double *likelihoods;
    EFV_TRY(efv_sample_read(worker, s->sample, first, count, &rows));
    EFV_SCRATCH(worker, likelihoods, count);
    EFV_TRY(efv_mixture_assign(worker, s->mixture, &rows, NULL, NULL, likelihoods));
    for (size_t row = 0; row < count; row++) {
        if (likelihoods[row] >= s->limit)
            continue;
        const uint8_t *bytes = efv_row(&rows, row);
        uint64_t hash = 0;
        for (size_t i = 0; i < efv_row_size(rows.type, rows.dimension); i++)
            hash = efv_hash(hash, bytes[i]);
        double *slot = slots + hash % s->slots * (1 + rows.dimension);
        slot[0]++;
        for (size_t d = 0; d < rows.dimension; d++)
            slot[1 + d] += efv_row_value(&rows, row, d);
    }
    return EFV_OK;
}

efv_status efv_add_far_rows(efv_context *context, const efv_channel_sample *sample,
                            const efv_mixture *mixture, efv_rows *subset) {
    enum { MOST_SLOTS = 1024, MOST_VALUES = 1 << 18, MARGIN = 10 };
    const size_t dimension = subset->dimension, width = 1 + dimension;
    search s = {sample, mixture, EFV_MIN(MOST_SLOTS, efv_divide_up(MOST_VALUES, width)), INFINITY};
    double *likelihoods, *slots, *values;
    EFV_SCRATCH(context, likelihoods, subset->count);
    EFV_SCRATCH_ZEROED(context, slots, s.slots * width);
    EFV_TRY(efv_mixture_assign(context, mixture, subset, NULL, NULL, likelihoods));
    for (size_t row = 0; row < subset->count; row++)
        s.limit = fmin(s.limit, likelihoods[row] - MARGIN);
    EFV_TRY(efv_sum_batches(context, sample->shape.count, dimension, add_to_slots, &s, slots,
                            s.slots * width));
    EFV_TRY(efv_team_sum(context, slots, s.slots * width));

    size_t count = subset->count;
    EFV_SCRATCH(context, values, (count + s.slots) * dimension);
    for (size_t row = 0; row < count; row++)
        efv_read_row(subset, row, values + row * dimension);
    for (const double *slot = slots; slot < slots + s.slots * width; slot += width) {
        for (size_t d = 0; d < dimension && slot[0] > 0; d++)
            values[count * dimension + d] = slot[1 + d] / slot[0];
        count += slot[0] > 0;
    }
    *subset = efv_rows_packed(values, EFV_ROWS_DOUBLE, count, dimension);
    return EFV_OK;
}
