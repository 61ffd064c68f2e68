#include "vectors/store.h"

#include "vectors/kernels.h"

efv_status efv_store_new(efv_context *context, size_t dimension, size_t capacity, size_t memory,
                         efv_store **store) {
    EFV_OWNED(efv_store) made = NULL;
    EFV_NEW(context, made, 1);
    made->layout = efv_record_layout_of(dimension);
    const size_t size = made->layout.size;
    EFV_TRY(efv_spill_open(context, "the temporary file of vectors", capacity * size,
                           EFV_MIN(capacity, memory / size) * size, &made->records));
    *store = EFV_TAKE(made);
    return EFV_OK;
}

void efv_store_free(efv_store *store) {
    if (store)
        efv_spill_close(&store->records);
    free(store);
}

efv_status efv_store_put(efv_context *context, efv_store *store, size_t row, const float *vector) {
    EFV_SCOPE(context);
    const size_t size = store->layout.size;
    char *record;
    EFV_SCRATCH(context, record, size);
    if (!efv_vector_kernels_for(context->isa)->quantize(&store->layout, vector, record))
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "vector %zu holds NaN or infinity; rescale its descriptors", row);
    return efv_spill_write(context, &store->records, row * size, size, record);
}

efv_status efv_store_get(efv_context *context, const efv_store *store, size_t row, float *vector) {
    EFV_SCOPE(context);
    const efv_record_layout *layout = &store->layout;
    const void *bytes;
    EFV_TRY(efv_store_read(context, store, row, 0, layout->size, NULL, &bytes));
    const efv_record *record = bytes;
    const int16_t *values = efv_block_values(layout, record, 0);
    for (size_t j = 0; j < layout->dimension; j++)
        vector[j] = record->scales[j / EFV_BLOCK] * (float)values[j];
    return EFV_OK;
}

efv_status efv_store_put_profile(efv_context *context, efv_store *store, size_t row,
                                 const efv_profile *profile) {
    const size_t offset = row * store->layout.size + offsetof(efv_record, profile);
    return efv_spill_write(context, &store->records, offset, sizeof *profile, profile);
}

efv_status efv_store_get_profile(efv_context *context, const efv_store *store, size_t row,
                                 efv_profile *profile) {
    const void *bytes;
    EFV_TRY(efv_store_read(context, store, row, offsetof(efv_record, profile), sizeof *profile,
                           profile, &bytes));
    *profile = *(const efv_profile *)bytes;
    return EFV_OK;
}
