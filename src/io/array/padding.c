/* Call the zero rows that end a set its tail. The other rows of the array decide what tails are:
 *
 * - padding, if none of those rows is zero and none comes near it;
 * - data, if those rows have runs of zeros that are as long as the tails.
 *
 * For the second test, take a set with k non-zero rows and z zero rows before its tail. If the
 * order of rows is random, the tail is like any of the k runs before it, and is about geometric
 * with mean m = z / k and variance m (1 + m). */
#include "io/array/padding.h"

#include <math.h>

#include "base/array.h"
#include "base/device.h"

enum {
    DENSE_ROW = 8, /* non-zero entries, with which a row of bits or counts is far from zero */
    DEVIATIONS = 4,
    BATCH_VALUES = 1 << 18
};

typedef struct evidence {
    size_t data_rows, inner_zeros, longest_run, fewest_entries;
    bool fractional;
    size_t tails, longest_tail;
    double expected_tails, variance;
} evidence;

/* Counts the non-zero entries of some rows. */
static efv_status count_entries(efv_context *context, const efv_array_file *file, size_t first,
                                size_t count, size_t *entries, bool *fractional) {
    EFV_SCOPE(context);
    efv_array rows;
    double *values;
    EFV_TRY(efv_check_cancelled(context));
    EFV_TRY(efv_array_file_read(context, file, first, count, &rows));
    EFV_TRY(efv_array_to_host(context, &rows));
    EFV_SCRATCH(context, values, efv_array_count(&rows));
    efv_array_to_doubles(&rows, values);
    const size_t width = efv_array_count(&rows) / count;
    for (size_t i = 0; i < count; i++) {
        entries[i] = 0;
        for (size_t j = 0; j < width; j++, values++) {
            entries[i] += *values != 0;
            *fractional = *fractional || *values != floor(*values);
        }
    }
    return EFV_OK;
}

/* Reads only the last row of each set, so that an array without padding costs next to nothing. */
static efv_status find_any_tail(efv_context *context, const efv_array_file *file, size_t batch,
                                size_t *entries, bool *found) {
    const efv_array whole = efv_array_strided(&file->array);
    const size_t last = whole.shape[1] - 1;
    efv_array_file ends = {.array = whole};
    ends.array.shape[1] = 1;
    bool fractional = false;
    for (size_t set = 0, count = 1; set < whole.shape[0] && !*found; set += count) {
        if (whole.data) {
            ends.array.data = (const char *)whole.data + (ptrdiff_t)last * whole.strides[1];
            count = EFV_MIN(batch, whole.shape[0] - set);
        } else {
            ends = efv_array_file_item(file, set);
        }
        EFV_TRY(
            count_entries(context, &ends, whole.data ? set : last, count, entries, &fractional));
        for (size_t i = 0; i < count; i++)
            *found = *found || !entries[i];
    }
    return EFV_OK;
}

static efv_status examine_set(efv_context *context, const efv_array_file *set, size_t batch,
                              size_t *entries, evidence *e, size_t *length) {
    const size_t rows = set->array.shape[0];
    size_t run = 0, data_rows = 0;
    for (size_t i = 0; i < rows; i++) {
        if (i % batch == 0)
            EFV_TRY(
                count_entries(context, set, i, EFV_MIN(batch, rows - i), entries, &e->fractional));
        if (!entries[i % batch]) {
            run++;
            continue;
        }
        e->fewest_entries = EFV_MIN(e->fewest_entries, entries[i % batch]);
        e->longest_run = EFV_MAX(e->longest_run, run);
        data_rows++;
        run = 0;
    }
    *length = rows - run;
    e->data_rows += data_rows;
    e->inner_zeros += *length - data_rows;
    e->tails += run;
    e->longest_tail = EFV_MAX(e->longest_tail, run);
    const double mean = data_rows ? (double)(*length - data_rows) / (double)data_rows : 0;
    e->expected_tails += mean;
    e->variance += mean * (1 + mean);
    return EFV_OK;
}

static bool tails_are_padding(const evidence *e) {
    return e->data_rows && !e->inner_zeros && (e->fractional || e->fewest_entries >= DENSE_ROW);
}

static bool tails_are_data(const evidence *e) {
    return e->inner_zeros && e->longest_tail <= 2 * e->longest_run + 1 &&
           (double)e->tails <= e->expected_tails + DEVIATIONS * sqrt(e->variance) + 1;
}

efv_status efv_unpadded_lengths(efv_context *context, const efv_array_file *file, size_t *lengths) {
    EFV_SCOPE(context);
    const size_t *shape = file->array.shape, batch = BATCH_VALUES / EFV_MAX(shape[2], 1U) + 1;
    size_t *entries;
    EFV_SCRATCH(context, entries, batch);
    bool has_tail = false;
    if (efv_array_count(&file->array))
        EFV_TRY(find_any_tail(context, file, batch, entries, &has_tail));
    evidence e = {.fewest_entries = SIZE_MAX};
    for (size_t i = 0; has_tail && i < shape[0]; i++) {
        const efv_array_file set = efv_array_file_item(file, i);
        EFV_TRY(examine_set(context, &set, batch, entries, &e, &lengths[i]));
    }
    if (has_tail && tails_are_padding(&e))
        return EFV_OK;
    if (has_tail && !tails_are_data(&e))
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "some sets end in rows of zeros, which could be padding or data; give the "
                        "array as \"descriptors\" and the number of rows of each set as "
                        "\"lengths\", in an .npz file or a Python dictionary");
    for (size_t i = 0; i < shape[0]; i++)
        lengths[i] = shape[1];
    return EFV_OK;
}
