#include "head/stored.h"

#include <math.h>
#include <string.h>

#include "base/array.h"

static bool suits(const efv_array *stored, const efv_array *wanted) {
    if (!stored || stored->type != wanted->type || stored->rank != wanted->rank ||
        memcmp(stored->shape, wanted->shape, wanted->rank * sizeof *wanted->shape) != 0 ||
        !efv_array_is_contiguous(stored))
        return false;
    const float *values = stored->data;
    const size_t floats = stored->type == EFV_FLOAT32 ? efv_array_count(stored) : 0;
    bool finite = true;
    for (size_t i = 0; i < floats; i++)
        finite &= isfinite(values[i]) != 0;
    return finite;
}

static efv_status find(efv_context *context, const efv_archive *archive,
                       const efv_named_array *wanted, const efv_array **stored) {
    *stored = efv_find_array(archive->arrays, archive->count, wanted->name);
    if (suits(*stored, &wanted->array))
        return EFV_OK;
    return EFV_FAIL(context, EFV_ERROR_INPUT,
                    "the model's %s does not match its classes and vocabulary", wanted->name);
}

efv_status efv_take_floats(efv_context *context, const efv_archive *archive, efv_named_array *array,
                           float **values) {
    const efv_array *stored;
    EFV_TRY(find(context, archive, array, &stored));
    free(*values);
    array->array.data = *values = efv_archive_take(archive, stored);
    return EFV_OK;
}

efv_status efv_fill_arrays(efv_context *context, const efv_archive *archive,
                           const efv_named_array *arrays, size_t count) {
    for (const efv_named_array *to = arrays; to < arrays + count; to++) {
        const efv_array *stored;
        EFV_TRY(find(context, archive, to, &stored));
        memcpy((void *)to->array.data, stored->data,
               efv_array_count(stored) * efv_type_size(stored->type));
    }
    return EFV_OK;
}
