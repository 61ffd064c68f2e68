#include "io/array/sets.h"

#include <math.h>

#include "base/array.h"
#include "base/device.h"
#include "base/limits.h"
#include "io/array/padding.h"

enum { MATRICES_COMPARED = 16 };

/* Far above any rounding, so that a nearly symmetric matrix is reported later as a faulty one. */
static const double PLAIN_ASYMMETRY = 0.05;

/* +1 if a square is plainly not symmetric, 0 if it is all zero, and otherwise -1. */
static int vote_on_square(const double *values, size_t side) {
    double largest = 0, difference = 0;
    for (size_t i = 0; i < side; i++)
        for (size_t j = 0; j < side; j++) {
            largest = fmax(largest, fabs(values[i * side + j]));
            difference = fmax(difference, fabs(values[i * side + j] - values[j * side + i]));
        }
    return difference > PLAIN_ASYMMETRY * largest ? 1 : -(largest > 0);
}

/* Whether an array with three axes is N x D x D, with most of its first squares symmetric. */
static efv_status holds_matrices(efv_context *context, efv_array_file *file, bool *matrices) {
    const size_t *shape = file->array.shape, side = shape[1];
    *matrices = !file->side && side == shape[2] && side * (side + 1) / 2 <= EFV_MAX_DIMENSION;
    if (!*matrices || !efv_array_count(&file->array))
        return EFV_OK;
    EFV_SCOPE(context);
    const size_t count = EFV_MIN(shape[0], (size_t)MATRICES_COMPARED);
    efv_array squares;
    double *values;
    EFV_TRY(efv_array_file_prepare(context, file));
    EFV_TRY(efv_array_file_read(context, file, 0, count, &squares));
    EFV_TRY(efv_array_to_host(context, &squares));
    EFV_SCRATCH(context, values, count * side * side);
    efv_array_to_doubles(&squares, values);
    int votes = 0;
    for (size_t i = 0; i < count; i++)
        votes += vote_on_square(values + i * side * side, side);
    *matrices = votes <= 0;
    return EFV_OK;
}

/* Offsets or lengths, in scratch memory of the caller's scope. */
static efv_status read_counts(efv_context *context, const char *name, const efv_array *array,
                              double **values) {
    EFV_SCRATCH(context, *values, array->shape[0]);
    efv_array_to_doubles(array, *values);
    for (size_t i = 0; i < array->shape[0]; i++) {
        const double value = (*values)[i];
        if (!(value >= 0 && value <= 0x1p52 && value == floor(value)))
            return EFV_FAIL(context, EFV_ERROR_INPUT, "%s[%zu] is %g, which is no number of rows",
                            name, i, value);
    }
    return EFV_OK;
}

/* Whether an array is a list, which MATLAB would give the shape S x 1. An array of this name with
 * other axes, such as the offsets of keypoints, has nothing to do with sets. */
static bool is_list(const efv_array *array) {
    return array->rank == 1 || (array->rank == 2 && array->shape[1] == 1);
}

static efv_status allocate_starts(efv_context *context, size_t count, efv_sets *sets) {
    if (count > efv_whole_input_limit(context) / sizeof(efv_input))
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "its %zu sets are more than the memory allowed can list", count);
    sets->count = count;
    EFV_NEW(context, sets->starts, count + 1);
    return EFV_OK;
}

static efv_status read_lengths(efv_context *context, const efv_array *array, efv_sets *sets) {
    double *lengths;
    EFV_TRY(allocate_starts(context, array->shape[0], sets));
    EFV_TRY(read_counts(context, "lengths", array, &lengths));
    for (size_t i = 0; i < sets->count; i++)
        if (__builtin_add_overflow(sets->starts[i], (size_t)lengths[i], &sets->starts[i + 1]))
            return EFV_FAIL(context, EFV_ERROR_INPUT, "the lengths are too large");
    return EFV_OK;
}

/* Beside lengths, the offsets need only agree with them, and the last may be left out. */
static efv_status read_offsets(efv_context *context, const efv_array *array, efv_sets *sets) {
    const size_t count = array->shape[0];
    const bool has_lengths = sets->starts != NULL;
    double *offsets;
    EFV_TRY(read_counts(context, "offsets", array, &offsets));
    if (!has_lengths)
        EFV_TRY(allocate_starts(context, count ? count - 1 : 0, sets));
    bool valid = count == sets->count + 1 || (has_lengths && count == sets->count);
    for (size_t i = 0; valid && i < count; i++) {
        if (i && !has_lengths)
            sets->starts[i] = EFV_MAX((size_t)offsets[i], sets->starts[i - 1]);
        valid = sets->starts[i] == (size_t)offsets[i];
    }
    if (valid)
        return EFV_OK;
    return EFV_FAIL(context, EFV_ERROR_INPUT,
                    "the offsets must be 0 followed by the running sum of the sets' lengths");
}

static efv_status check_fit(efv_context *context, const efv_array *array, const efv_sets *sets) {
    if (!sets->stacked && sets->starts[sets->count] != array->shape[0])
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "the sets have %zu rows in all, but the array has %zu; lengths must add "
                        "up to that, and offsets must run from 0 to it",
                        sets->starts[sets->count], array->shape[0]);
    if (sets->stacked && sets->count != array->shape[0])
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "there are lengths for %zu sets, but the array has %zu", sets->count,
                        array->shape[0]);
    for (size_t i = 0; sets->stacked && i < sets->count; i++)
        if (sets->starts[i + 1] - sets->starts[i] > array->shape[1])
            return EFV_FAIL(context, EFV_ERROR_INPUT,
                            "set %zu has the length %zu, but the array has %zu rows for each", i,
                            sets->starts[i + 1] - sets->starts[i], array->shape[1]);
    return EFV_OK;
}

efv_status efv_find_sets(efv_context *context, efv_array_file *file, bool stacked, efv_sets *sets) {
    EFV_SCOPE(context);
    const efv_array *array = &file->array;
    const bool has_lengths = is_list(&file->lengths), has_offsets = is_list(&file->offsets);
    if (array->rank == 1)
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "the array has one axis, of length %zu; save x.reshape(1, -1) for one "
                        "descriptor, or x.reshape(-1, 1) for descriptors of one number",
                        array->shape[0]);
    bool matrices = false;
    if (array->rank == 3 && !stacked)
        EFV_TRY(holds_matrices(context, file, &matrices));
    *sets = (efv_sets){.count = 1, .stacked = array->rank == 3 && !matrices};
    /* In Fortran order, every set is spread over the whole file. */
    if (sets->stacked && file->npy.fortran_order)
        EFV_TRY(efv_array_file_load(context, file));
    if (has_lengths)
        EFV_TRY(read_lengths(context, &file->lengths, sets));
    if (has_offsets)
        EFV_TRY(read_offsets(context, &file->offsets, sets));
    if (sets->starts)
        return check_fit(context, array, sets);
    if (!sets->stacked)
        return EFV_OK;
    EFV_TRY(allocate_starts(context, array->shape[0], sets));
    EFV_TRY(efv_array_file_prepare(context, file));
    EFV_TRY(efv_unpadded_lengths(context, file, sets->starts + 1));
    for (size_t i = 0; i < sets->count; i++)
        sets->starts[i + 1] += sets->starts[i];
    return EFV_OK;
}

efv_array_file efv_select_set(const efv_array_file *file, const efv_sets *sets, size_t index,
                              size_t *first, size_t *count) {
    *first = sets->starts && !sets->stacked ? sets->starts[index] : 0;
    *count = sets->starts ? sets->starts[index + 1] - sets->starts[index] : file->array.shape[0];
    return sets->stacked ? efv_array_file_item(file, index) : *file;
}

efv_status efv_split_sets(efv_context *context, const efv_array *descriptors,
                          const efv_array *offsets, const efv_array *lengths, efv_input **inputs,
                          size_t *count) {
    EFV_SCOPE(context);
    efv_array_file whole = {.array = *descriptors};
    const efv_array *given[] = {descriptors, offsets, lengths};
    efv_array *copies[] = {&whole.array, &whole.offsets, &whole.lengths};
    for (size_t i = 0; i < EFV_COUNT(given); i++) {
        if (!given[i])
            continue;
        EFV_TRY(efv_array_check(context, given[i]));
        EFV_TRY(efv_check_reachable(context, given[i]));
        if (i && !is_list(given[i]))
            return EFV_FAIL(context, EFV_ERROR_INPUT, "offsets and lengths must have one axis");
        *copies[i] = *given[i];
        if (i)
            EFV_TRY(efv_array_to_host(context, copies[i]));
    }
    efv_sets sets = {0};
    const efv_status status = efv_find_sets(context, &whole, !offsets && !lengths, &sets);
    EFV_FREED size_t *starts = sets.starts;
    EFV_TRY(status);
    EFV_FREED efv_input *made = NULL;
    EFV_NEW(context, made, sets.count);
    for (size_t i = 0, first, rows; i < sets.count; i++) {
        const efv_array_file set = efv_select_set(&whole, &sets, i, &first, &rows);
        made[i].kind = EFV_INPUT_DESCRIPTORS;
        EFV_TRY(efv_array_file_read(context, &set, first, rows, &made[i].array));
    }
    *inputs = EFV_TAKE(made);
    *count = sets.count;
    return EFV_OK;
}
