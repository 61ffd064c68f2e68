#include "job/result.h"

#include <string.h>

#include "base/array.h"

struct efv_result {
    efv_named_array *arrays;
    size_t count, capacity;
};

efv_status efv_result_new(efv_context *context, efv_result **result) {
    EFV_NEW(context, *result, 1);
    return EFV_OK;
}

void *efv_result_add(efv_context *context, efv_result *result, const char *name, efv_array shape) {
    efv_named_array *arrays =
        efv_grow(context, result->arrays, &result->capacity, result->count + 1, sizeof *arrays);
    if (!arrays)
        return NULL;
    result->arrays = arrays;
    const size_t size = efv_product(efv_array_count(&shape), efv_type_size(shape.type));
    void *data = efv_allocate(context, size, true);
    if (data && shape.data)
        memcpy(data, shape.data, size);
    shape.data = data;
    arrays[result->count++] = (efv_named_array){name, shape};
    return data;
}

const efv_array *efv_result_array(const efv_result *result, const char *name) {
    return efv_find_array(result->arrays, result->count, name);
}

void efv_result_free(efv_result *result) {
    if (!result)
        return;
    for (size_t i = 0; i < result->count; i++)
        free((void *)result->arrays[i].array.data);
    free(result->arrays);
    free(result);
}
