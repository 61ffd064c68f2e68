/* An efv_evaluation that owns all that it points to. */
#pragma once

#include <math.h>

#include "io/file/names.h"

typedef struct efv_owned_evaluation {
    efv_evaluation view;
    efv_pool pool;
} efv_owned_evaluation;

EFV_DEFINE_OWNED(efv_evaluation)

static inline efv_pool *efv_evaluation_pool(efv_evaluation *evaluation) {
    return &((efv_owned_evaluation *)evaluation)->pool;
}

/* These point `to` at a copy that lives as long as the evaluation. */
#define EFV_KEEP(context, evaluation, to, from, count)                                             \
    EFV_ASSIGN(to, efv_pool_copy(context, efv_evaluation_pool(evaluation), from,                   \
                                 (count) * sizeof *(from)))
#define EFV_KEEP_TEXT(context, evaluation, to, text)                                               \
    EFV_ASSIGN(to, efv_pool_text(context, efv_evaluation_pool(evaluation), text))

static inline double efv_ratio(double part, size_t whole) {
    return whole ? part / (double)whole : NAN;
}

/* What a model made of one input. */
typedef struct efv_response {
    size_t input; /* its index in the data set */
    const float *scores;
    const float *probabilities; /* NULL if the model gives none */
    size_t best;                /* the class that scored best */
    bool *predicted;            /* for each class, whether the model answered with it */
    bool rejected;
} efv_response;
