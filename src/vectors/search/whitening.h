/* A learned map from long vectors to short ones of unit length:
 *
 *     y  is along  A (S x - m).
 *
 * S is a count sketch, which needs no storage and bounds the size of A whatever the vocabulary. The
 * rows of A are held in bytes. whitening_fit.c says what they are. */
#pragma once

#include "base/memory.h"
#include "vectors/record.h"

enum {
    EFV_MAX_REDUCED = 4096,
    EFV_WHITENING_PLACES = 8192, /* of the sketch; model files depend on it */
    EFV_WHITENING_ARRAYS = 3
};

/* Threads may share it. */
typedef struct efv_whitening {
    efv_record_layout layout; /* of the long vectors */
    size_t places, outputs;
    int8_t *axes;            /* outputs x places */
    float *scales, *offsets; /* entry k is scales[k] (axes[k] . S x) - offsets[k] */
    efv_named_array arrays[EFV_WHITENING_ARRAYS]; /* those three, as a model stores them */
} efv_whitening;

/* Its arrays are zero. */
efv_status efv_whitening_new(efv_context *context, size_t inputs, size_t outputs,
                             efv_whitening **whitening);
efv_status efv_whitening_copy(efv_context *context, const efv_whitening *from,
                              efv_whitening **copy);
void efv_whitening_free(efv_whitening *whitening);
EFV_DEFINE_OWNED(efv_whitening)

/* S x, in scratch memory of the caller's scope. */
efv_status efv_whitening_sketch(efv_context *context, const efv_whitening *whitening,
                                const efv_record *record, float **sketch);

/* A vector and its stored record give the same bits. */
efv_status efv_whiten(efv_context *context, const efv_whitening *whitening, const float *vector,
                      float *reduced);
efv_status efv_whiten_record(efv_context *context, const efv_whitening *whitening,
                             const efv_record *record, float *reduced);
