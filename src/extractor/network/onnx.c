/* An ONNX file is a protocol buffer: numbered fields, some of which hold further messages. */
#include "extractor/network/onnx.h"

#include "base/limits.h"

typedef enum message {
    OTHER,
    MODEL,
    TRAINING,
    FUNCTION,
    GRAPH,
    NODE,
    ATTRIBUTE,
    SPARSE_TENSOR,
    TENSOR
} message;
enum { VARINT = 0, EIGHT_BYTES = 1, DELIMITED = 2, FOUR_BYTES = 5 };
enum { EXTERNAL_DATA = 13, DATA_LOCATION = 14, LAST_FIELD = 25 };

/* By message and field number, as in onnx.proto: all that can lead to a tensor. */
static const message children[][LAST_FIELD + 1] = {
    [MODEL] = {[7] = GRAPH, [20] = TRAINING, [25] = FUNCTION},
    [TRAINING] = {[1] = GRAPH, [2] = GRAPH},
    [FUNCTION] = {[7] = NODE, [11] = ATTRIBUTE},
    [GRAPH] = {[1] = NODE, [5] = TENSOR, [15] = SPARSE_TENSOR},
    [NODE] = {[5] = ATTRIBUTE},
    [ATTRIBUTE] = {[5] = TENSOR,
                   [6] = GRAPH,
                   [10] = TENSOR,
                   [11] = GRAPH,
                   [22] = SPARSE_TENSOR,
                   [23] = SPARSE_TENSOR},
    [SPARSE_TENSOR] = {[1] = TENSOR, [2] = TENSOR},
    [TENSOR] = {OTHER}};

static bool read_varint(const uint8_t **at, const uint8_t *end, uint64_t *value) {
    *value = 0;
    for (unsigned shift = 0; *at < end && shift < 64; shift += 7) {
        *value |= (uint64_t)(**at & 0x7f) << shift;
        if (*(*at)++ < 0x80)
            return true;
    }
    return false;
}

static efv_status walk(efv_context *context, message kind, const uint8_t *at, const uint8_t *end,
                       size_t depth) {
    while (at < end) {
        uint64_t key, value = 0;
        bool sound = depth < EFV_MAX_NESTING && read_varint(&at, end, &key) && key <= UINT32_MAX;
        const uint64_t field = sound ? key >> 3 : 0, type = sound ? key & 7 : 0;
        if (sound)
            sound = type == VARINT || type == DELIMITED ? read_varint(&at, end, &value)
                                                        : type == EIGHT_BYTES || type == FOUR_BYTES;
        const uint64_t length = type == DELIMITED     ? value
                                : type == EIGHT_BYTES ? 8
                                : type == FOUR_BYTES  ? 4
                                                      : 0;
        if (!sound || !field || length > (uint64_t)(end - at))
            return EFV_FAIL(context, EFV_ERROR_INPUT,
                            "the network is not an ONNX file, or is damaged or cut short");
        if (kind == TENSOR && (field == EXTERNAL_DATA || (field == DATA_LOCATION && value)))
            return EFV_FAIL(context, EFV_ERROR_INPUT,
                            "the network keeps weights in another file; save it as one, as "
                            "onnx.save(onnx.load(OLD), NEW) does");
        if (type == DELIMITED && field <= LAST_FIELD && children[kind][field] != OTHER)
            EFV_TRY(walk(context, children[kind][field], at, at + length, depth + 1));
        at += length;
    }
    return EFV_OK;
}

efv_status efv_check_self_contained(efv_context *context, const uint8_t *bytes, size_t size) {
    return size ? walk(context, MODEL, bytes, bytes + size, 0)
                : EFV_FAIL(context, EFV_ERROR_INPUT, "the network's file is empty");
}
