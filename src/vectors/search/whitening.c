#include "vectors/search/whitening.h"

#include <math.h>
#include <string.h>

#include "vectors/count_sketch.h"
#include "vectors/kernels.h"

efv_status efv_whitening_new(efv_context *context, size_t inputs, size_t outputs,
                             efv_whitening **whitening) {
    if (outputs > inputs)
        return EFV_FAIL(context, EFV_ERROR_USAGE,
                        "reduce is %zu, but the vectors have only %zu entries; lower it or raise K",
                        outputs, inputs);
    EFV_OWNED(efv_whitening) w = NULL;
    EFV_NEW(context, w, 1);
    w->layout = efv_record_layout_of(inputs);
    w->places = EFV_MIN(w->layout.padded, (size_t)EFV_WHITENING_PLACES);
    w->outputs = outputs;
    EFV_NEW(context, w->axes, outputs * w->places);
    EFV_NEW(context, w->scales, outputs);
    EFV_NEW(context, w->offsets, outputs);
    w->arrays[0] =
        (efv_named_array){"whitening/axes", {w->axes, EFV_INT8, 2, .shape = {outputs, w->places}}};
    w->arrays[1] =
        (efv_named_array){"whitening/scales", {w->scales, EFV_FLOAT32, 1, .shape = {outputs}}};
    w->arrays[2] =
        (efv_named_array){"whitening/offsets", {w->offsets, EFV_FLOAT32, 1, .shape = {outputs}}};
    *whitening = EFV_TAKE(w);
    return EFV_OK;
}

efv_status efv_whitening_copy(efv_context *context, const efv_whitening *from,
                              efv_whitening **copy) {
    EFV_TRY(efv_whitening_new(context, from->layout.dimension, from->outputs, copy));
    memcpy((*copy)->axes, from->axes, from->outputs * from->places);
    memcpy((*copy)->scales, from->scales, from->outputs * sizeof(float));
    memcpy((*copy)->offsets, from->offsets, from->outputs * sizeof(float));
    return EFV_OK;
}

void efv_whitening_free(efv_whitening *whitening) {
    if (!whitening)
        return;
    free(whitening->axes);
    free(whitening->scales);
    free(whitening->offsets);
    free(whitening);
}

efv_status efv_whitening_sketch(efv_context *context, const efv_whitening *whitening,
                                const efv_record *record, float **sketch) {
    EFV_SCRATCH(context, *sketch, EFV_WHITENING_PLACES + EFV_BLOCK);
    efv_count_sketch_into(&whitening->layout, record, 1, EFV_WHITENING_PLACES, *sketch);
    return EFV_OK;
}

efv_status efv_whiten_record(efv_context *context, const efv_whitening *whitening,
                             const efv_record *record, float *reduced) {
    EFV_SCOPE(context);
    float *sketch;
    EFV_TRY(efv_whitening_sketch(context, whitening, record, &sketch));
    efv_vector_kernels_for(context->isa)
        ->dot_bytes(whitening->axes, whitening->outputs, whitening->places, sketch, reduced);
    double square = 0;
    for (size_t k = 0; k < whitening->outputs; k++) {
        reduced[k] = whitening->scales[k] * reduced[k] - whitening->offsets[k];
        square += (double)reduced[k] * reduced[k];
    }
    if (!isfinite(square))
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "its vector is too large to be reduced; rescale its descriptors");
    /* A vector at the very centre has no direction of its own. */
    if (square == 0)
        square = reduced[0] = 1;
    const double scale = 1 / sqrt(square);
    for (size_t k = 0; k < whitening->outputs; k++)
        reduced[k] = (float)(reduced[k] * scale);
    return EFV_OK;
}

efv_status efv_whiten(efv_context *context, const efv_whitening *whitening, const float *vector,
                      float *reduced) {
    EFV_SCOPE(context);
    char *record;
    EFV_SCRATCH(context, record, whitening->layout.size);
    if (!efv_vector_kernels_for(context->isa)->quantize(&whitening->layout, vector, record))
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "its vector holds NaN or infinity; rescale its descriptors");
    return efv_whiten_record(context, whitening, (const efv_record *)record, reduced);
}
