/* How familiar an input is to a classifier: the share of held-out training inputs that were at
 * least as strange. */
#pragma once

#include "head/prototypes.h"
#include "io/dataset/labels.h"
#include "io/file/json.h"

enum { EFV_FAMILIARITY_ARRAYS = 2 + EFV_PROTOTYPE_ARRAYS, EFV_STRANGE_SIGNS = 3 };

/* A zeroed record stands for none, and may be closed. */
typedef struct efv_familiarity {
    efv_prototypes prototypes;
    double weights[EFV_STRANGE_SIGNS];
    size_t usual_count;  /* the number of classes, or 0 if their usual scores are not kept */
    float *usual_scores; /* a row for each */
    size_t count;
    float *strangeness; /* of `count` held-out inputs, in rising order */
} efv_familiarity;

/* Collective. Each of the vectors has its labels and a row of held-out scores. */
efv_status efv_familiarity_learn(efv_context *context, const efv_subset *vectors,
                                 const efv_labels *labels, const float *scores, uint64_t seed,
                                 efv_familiarity *familiarity);
void efv_familiarity_close(efv_familiarity *familiarity);

efv_status efv_familiarity_of(efv_context *context, const efv_familiarity *familiarity, efv_isa isa,
                              const float *vector, const float *scores, size_t class_count,
                              float *share);

/* A model file holds these arrays and the key "familiarity", or neither. `describe` is false if
 * memory runs out. */
void efv_familiarity_list(const efv_familiarity *familiarity,
                          efv_named_array arrays[EFV_FAMILIARITY_ARRAYS]);
bool efv_familiarity_describe(const efv_familiarity *familiarity, json_t *header);
efv_status efv_familiarity_restore(efv_context *context, const json_t *header,
                                   const efv_archive *archive, size_t dimension,
                                   efv_familiarity *familiarity);
