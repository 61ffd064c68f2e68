#include "io/array/npy.h"

#include <stdio.h>
#include <string.h>

#include "base/array.h"

static const char MAGIC[] = "\x93NUMPY";
enum { MAGIC_SIZE = sizeof MAGIC - 1 };

static const char *const TYPE_CODES[] = {
    [EFV_BOOL] = "b1",  [EFV_UINT8] = "u1",   [EFV_INT8] = "i1",    [EFV_UINT16] = "u2",
    [EFV_INT16] = "i2", [EFV_UINT32] = "u4",  [EFV_INT32] = "i4",   [EFV_UINT64] = "u8",
    [EFV_INT64] = "i8", [EFV_FLOAT16] = "f2", [EFV_FLOAT32] = "f4", [EFV_FLOAT64] = "f8"};

void efv_npy_format(const efv_array *shape, char header[EFV_NPY_HEADER_SIZE]) {
    char lengths[72] = "";
    for (size_t axis = 0, used = 0; axis < shape->rank; axis++)
        used += (size_t)snprintf(lengths + used, sizeof lengths - used, axis ? ", %zu" : "%zu",
                                 shape->shape[axis]);
    const int used = snprintf(header, EFV_NPY_HEADER_SIZE,
                              "%s%c%c%c%c{'descr': '%c%s', 'fortran_order': False, "
                              "'shape': (%.60s%s), }",
                              MAGIC, 1, 0, EFV_NPY_HEADER_SIZE - 10, 0,
                              efv_type_size(shape->type) == 1 ? '|' : '<', TYPE_CODES[shape->type],
                              lengths, shape->rank == 1 ? "," : "");
    memset(header + used, ' ', EFV_NPY_HEADER_SIZE - (size_t)used);
    header[EFV_NPY_HEADER_SIZE - 1] = '\n';
}

efv_status efv_output_npy_header(efv_context *context, efv_output *output, const efv_array *shape) {
    char header[EFV_NPY_HEADER_SIZE];
    efv_npy_format(shape, header);
    return efv_output_write(context, output, header, sizeof header);
}

/* The header is a Python dictionary. This gives the text after a key, or "" if it is absent. */
static const char *find_value(const char *header, const char *key) {
    const char *found = strstr(header, key);
    return found ? found + strlen(key) + strspn(found + strlen(key), "'\": ") : "";
}

static efv_status damaged(efv_context *context, const char *part) {
    return EFV_FAIL(context, EFV_ERROR_INPUT, "the .npy header is damaged: it has no valid %s",
                    part);
}

static efv_status parse_type(efv_context *context, const char *text, efv_npy *npy) {
    if (!*text)
        return damaged(context, "type");
    npy->swapped = *text == '>';
    const char *code = text + (strchr("<>|=", *text) != NULL);
    for (size_t type = 0; type < EFV_COUNT(TYPE_CODES); type++)
        if (strncmp(code, TYPE_CODES[type], 2) == 0 && (code[2] == '\'' || code[2] == '"')) {
            npy->array.type = (efv_type)type;
            return EFV_OK;
        }
    const char *kind = *code == 'O'                   ? "Python objects"
                       : *code == '['                 ? "records"
                       : *code == 'c'                 ? "complex numbers"
                       : *code == 'U' || *code == 'S' ? "text"
                                                      : "an unsupported type";
    return EFV_FAIL(context, EFV_ERROR_UNAVAILABLE,
                    "the array holds %s; save floats of up to 64 bits, integers or bool, and give "
                    "sets of different sizes their \"lengths\" in an .npz file",
                    kind);
}

static efv_status parse_shape(efv_context *context, const char *text, efv_npy *npy) {
    efv_array *array = &npy->array;
    if (*text != '(')
        return damaged(context, "shape");
    size_t rank = 0;
    array->shape[0] = 1;
    for (text += 1 + strspn(text + 1, " "); *text != ')'; rank++) {
        if (*text < '0' || *text > '9')
            return damaged(context, "shape");
        char *end;
        const size_t length = strtoull(text, &end, 10);
        if (rank < EFV_COUNT(array->shape))
            array->shape[rank] = length;
        else
            npy->side = length;
        text = end + strspn(end, "L, "); /* Python 2 wrote 3L */
    }
    if (rank == 4 && npy->side && npy->side == array->shape[2])
        array->shape[--rank - 1] = efv_product(npy->side, npy->side);
    else if (rank > EFV_COUNT(array->shape))
        return EFV_FAIL(context, EFV_ERROR_UNAVAILABLE,
                        "the array has %zu axes; reshape it to N x D, one descriptor in each row, "
                        "or to S x N x D for S sets",
                        rank);
    array->rank = rank ? rank : 1;
    return EFV_OK;
}

efv_status efv_npy_parse(efv_context *context, const char *start, size_t file_size, efv_npy *npy) {
    *npy = (efv_npy){0};
    if (file_size < MAGIC_SIZE + 6 || memcmp(start, MAGIC, MAGIC_SIZE) != 0)
        return EFV_FAIL(context, EFV_ERROR_INPUT, "this is not a .npy array, as numpy.save writes");
    const int version = (unsigned char)start[MAGIC_SIZE];
    if (version < 1 || version > 3)
        return EFV_FAIL(context, EFV_ERROR_INPUT, "version %d of the .npy format is unknown",
                        version);
    const size_t length_size = version == 1 ? 2 : 4, preamble = MAGIC_SIZE + 2 + length_size;
    uint32_t length = 0;
    memcpy(&length, start + MAGIC_SIZE + 2, length_size);
    npy->offset = preamble + length;
    if (npy->offset > file_size)
        return EFV_FAIL(context, EFV_ERROR_INPUT, "the array is truncated within its header");

    char header[EFV_NPY_HEADER_LIMIT] = "";
    memcpy(header, start + preamble, EFV_MIN((size_t)length, sizeof header - preamble));
    EFV_TRY(parse_type(context, find_value(header, "descr"), npy));
    EFV_TRY(parse_shape(context, find_value(header, "shape"), npy));
    const char *order = find_value(header, "fortran_order");
    npy->fortran_order = strncmp(order, "True", 4) == 0;
    if (!npy->fortran_order && strncmp(order, "False", 5) != 0)
        return damaged(context, "order");

    /* An empty array must not hide absurd lengths on its other axes. */
    size_t extent = efv_type_size(npy->array.type);
    for (size_t axis = 0; axis < npy->array.rank; axis++)
        extent = efv_product(extent, EFV_MAX(npy->array.shape[axis], 1U));
    if (extent > (size_t)1 << 50)
        return damaged(context, "shape");
    npy->size = efv_array_count(&npy->array) * efv_type_size(npy->array.type);
    const size_t present = file_size - npy->offset;
    if (present != npy->size)
        return EFV_FAIL(
            context, EFV_ERROR_INPUT, "%s: its shape takes %zu bytes, and %zu follow the header",
            present < npy->size ? "the array is truncated" : "there is more than one array's data",
            npy->size, present);
    return EFV_OK;
}

#define SWAP(bits)                                                                                 \
    for (size_t i = 0; i < count; i++)                                                             \
    ((uint##bits##_t *)data)[i] = __builtin_bswap##bits(((uint##bits##_t *)data)[i])

efv_array efv_npy_view(const efv_npy *npy, void *data, size_t rows) {
    efv_array view = npy->array;
    view.data = data;
    view.shape[0] = rows;
    const size_t count = efv_array_count(&view), size = efv_type_size(view.type);
    if (npy->swapped && size == 2)
        SWAP(16);
    if (npy->swapped && size == 4)
        SWAP(32);
    if (npy->swapped && size == 8)
        SWAP(64);
    for (size_t axis = 0, stride = size; npy->fortran_order && count && axis < view.rank; axis++) {
        view.strides[axis] = (ptrdiff_t)stride;
        stride *= view.shape[axis];
    }
    return view;
}

void efv_array_gather(const efv_array *array, void *to) {
    const efv_array view = efv_array_strided(array);
    const size_t size = efv_type_size(view.type);
    char *next = to;
    for (ptrdiff_t i = 0; efv_array_count(array) && i < (ptrdiff_t)view.shape[0]; i++)
        for (ptrdiff_t j = 0; j < (ptrdiff_t)view.shape[1]; j++) {
            const char *line = (const char *)view.data + i * view.strides[0] + j * view.strides[1];
            for (ptrdiff_t k = 0; k < (ptrdiff_t)view.shape[2]; k++, next += size)
                memcpy(next, line + k * view.strides[2], size);
        }
}
