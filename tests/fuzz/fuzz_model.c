/* The input is a model file, or else its JSON, a NUL and a zip of its arrays, in which form the
 * JSON can change its length. Either is sealed again, and a model that loads is used. */
#include <string.h>

#include "harness.h"
#include "io/array/archive.h"

enum { SIDE = 32, LONGEST_VECTOR = 1 << 14 };

static efv_status use(efv_context *context, const efv_model *model) {
    EFV_FREED char *json = NULL;
    EFV_TRY(efv_model_describe(context, model, &json));
    const size_t length = EFV_MAX(efv_model_dimension(model), efv_model_class_count(model));
    if (length > LONGEST_VECTOR)
        return EFV_OK;
    uint8_t numbers[SIDE * SIDE];
    for (size_t i = 0; i < sizeof numbers; i++)
        numbers[i] = i % 3 == 0;
    const uint8_t identity[] = {1, 0, 0, 1};
    const efv_input inputs[] = {
        {EFV_INPUT_PIXELS, .array = {numbers, EFV_UINT8, 2, {SIDE, SIDE}, {0}, 0}},
        {EFV_INPUT_DESCRIPTORS, .array = {numbers, EFV_UINT8, 2, {5, 3}, {0}, 0}},
        {EFV_INPUT_DESCRIPTORS, .array = {identity, EFV_UINT8, 3, {1, 2, 2}, {0}, 0}}};
    float *row;
    EFV_SCRATCH(context, row, length);
    for (size_t i = 0; i < EFV_COUNT(inputs); i++)
        if (efv_encode(context, model, &inputs[i], 1, row) == EFV_OK)
            return efv_score(context, model, &inputs[i], 1, row);
    return EFV_OK;
}

static efv_status load(efv_context *context, const void *bytes, size_t size) {
    efv_model *model;
    EFV_TRY(efv_model_from_bytes(context, bytes, size, &model));
    const efv_status status = use(context, model);
    efv_model_free(model);
    return status;
}

efv_status fuzz(efv_context *context, char *data, size_t size) {
    const size_t skipped = data[0] == '{' ? EFV_MIN(strlen(data) + 1, size) : 0;
    repair_zip(data + skipped, size - skipped);
    if (!skipped) {
        efv_archive_update_checksum(data, size);
        return load(context, data, size);
    }
    EFV_OWNED(efv_archive) archive = NULL;
    EFV_FREED void *bytes = NULL;
    EFV_TRY(efv_archive_unpack(context, data + skipped, size - skipped, false, &archive));
    EFV_TRY(efv_archive_pack(context, data, archive->arrays, archive->count, &bytes, &size));
    return load(context, bytes, size);
}
