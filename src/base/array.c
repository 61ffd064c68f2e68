#include "base/array.h"

#include <string.h>

#include "base/memory.h"

size_t efv_type_size(efv_type type) {
    static const unsigned char sizes[] = {
        [EFV_BOOL] = 1,  [EFV_UINT8] = 1,   [EFV_INT8] = 1,    [EFV_UINT16] = 2,
        [EFV_INT16] = 2, [EFV_UINT32] = 4,  [EFV_INT32] = 4,   [EFV_UINT64] = 8,
        [EFV_INT64] = 8, [EFV_FLOAT16] = 2, [EFV_FLOAT32] = 4, [EFV_FLOAT64] = 8};
    return sizes[type];
}

size_t efv_array_count(const efv_array *array) {
    size_t count = 1;
    for (size_t axis = 0; axis < array->rank; axis++)
        count = efv_product(count, array->shape[axis]);
    return count;
}

efv_status efv_array_check(efv_context *context, const efv_array *array) {
    if (array->type > EFV_FLOAT64)
        return EFV_FAIL(context, EFV_ERROR_USAGE, "the array's type is not an efv_type");
    if (array->rank > EFV_COUNT(array->shape))
        return EFV_FAIL(context, EFV_ERROR_INPUT, "the array has %zu axes, and the limit is 3",
                        array->rank);
    if (!array->data && efv_array_count(array))
        return EFV_FAIL(context, EFV_ERROR_INPUT, "the array has no data");
    return EFV_OK;
}

efv_array efv_array_strided(const efv_array *array) {
    efv_array view = *array;
    const bool implicit = !view.strides[0] && !view.strides[1] && !view.strides[2];
    size_t stride = efv_type_size(view.type);
    for (size_t axis = 3; axis-- > 0;) {
        if (axis >= view.rank)
            view.shape[axis] = 1;
        if (implicit || view.shape[axis] == 1)
            view.strides[axis] = (ptrdiff_t)stride;
        stride *= view.shape[axis];
    }
    return view;
}

bool efv_array_is_contiguous(const efv_array *array) {
    efv_array packed = *array;
    memset(packed.strides, 0, sizeof packed.strides);
    packed = efv_array_strided(&packed);
    const efv_array view = efv_array_strided(array);
    return memcmp(view.strides, packed.strides, sizeof view.strides) == 0;
}

static float half_to_float(uint16_t half) {
    /* A subnormal half is its 10 bits times 2^-24. No step makes a subnormal float, which a process
     * that flushes those to zero would lose. */
    const uint32_t magnitude = half & 0x7fffu, bias = magnitude < 0x7c00u ? 127 - 15 : 255 - 31;
    union {
        uint32_t bits;
        float value;
    } result = {(magnitude << 13) + (bias << 23)};
    if (magnitude < 0x400u)
        result.value = (float)magnitude * 0x1p-24f;
    result.bits |= (half & 0x8000u) << 16;
    return result.value;
}

/* Any byte but zero is true. A comparison would become a branch that random bits defeat. */
static int truth(uint8_t byte) { return (byte + UINT8_MAX) >> 8; }

/* The compiler vectorises the branch for adjacent elements. */
#define READ(source, convert)                                                                      \
    if (stride == sizeof(source))                                                                  \
        for (size_t i = 0; i < count; i++)                                                         \
            to[i] = (__typeof__(*to))convert(((const source *)from)[i]);                           \
    else                                                                                           \
        for (size_t i = 0; i < count; i++)                                                         \
            to[i] = (__typeof__(*to))convert(                                                      \
                *(const source *)((const char *)from + (ptrdiff_t)i * stride));                    \
    break

// clang-format off
#define READ_ANY_TYPE                                    \
    switch (type) {                                      \
    case EFV_BOOL: READ(uint8_t, truth);                 \
    case EFV_UINT8: READ(uint8_t, +);                    \
    case EFV_INT8: READ(int8_t, +);                      \
    case EFV_UINT16: READ(uint16_t, +);                  \
    case EFV_INT16: READ(int16_t, +);                    \
    case EFV_UINT32: READ(uint32_t, +);                  \
    case EFV_INT32: READ(int32_t, +);                    \
    case EFV_UINT64: READ(uint64_t, +);                  \
    case EFV_INT64: READ(int64_t, +);                    \
    case EFV_FLOAT16: READ(uint16_t, half_to_float);     \
    case EFV_FLOAT32: READ(float, +);                    \
    case EFV_FLOAT64: READ(double, +);                   \
    }
// clang-format on

void efv_read_floats(const void *from, efv_type type, ptrdiff_t stride, size_t count, float *to) {
    READ_ANY_TYPE
}

void efv_read_doubles(const void *from, efv_type type, ptrdiff_t stride, size_t count, double *to) {
    READ_ANY_TYPE
}

void efv_array_to_doubles(const efv_array *array, double *to) {
    const efv_array view = efv_array_strided(array);
    if (efv_array_is_contiguous(array)) {
        efv_read_doubles(view.data, view.type, view.strides[2], efv_array_count(array), to);
        return;
    }
    for (size_t i = 0; i < view.shape[0]; i++)
        for (size_t j = 0; j < view.shape[1]; j++, to += view.shape[2]) {
            const ptrdiff_t offset =
                (ptrdiff_t)i * view.strides[0] + (ptrdiff_t)j * view.strides[1];
            efv_read_doubles((const char *)view.data + offset, view.type, view.strides[2],
                             view.shape[2], to);
        }
}

const efv_array *efv_find_array(const efv_named_array *arrays, size_t count, const char *name) {
    for (size_t i = 0; i < count; i++)
        if (strcmp(arrays[i].name, name) == 0)
            return &arrays[i].array;
    return NULL;
}
