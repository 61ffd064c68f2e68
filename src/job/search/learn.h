/* Learning a model that gives short vectors, from a sample of the inputs. */
#pragma once

#include "job/learn/train.h"

/* Clear it even after a failure. */
typedef struct efv_short_model {
    efv_model *model;
    size_t drawn;       /* how many inputs the sample had, readable or not */
    size_t count;       /* of the readable ones */
    size_t *members;    /* their indices among the inputs */
    efv_store *vectors; /* their whole vectors */
} efv_short_model;

void efv_short_model_clear(efv_short_model *learned);

/* Collective. `training` has its recipe, any vocabulary, and a corpus of all the inputs that has
 * not been surveyed. An automatic "reduce" becomes 192, or less if the vectors are shorter. */
efv_status efv_learn_short_model(efv_context *context, efv_training training,
                                 efv_short_model *learned);
