/* Encoding on a GPU, which one set of descriptors cannot keep busy: several go through at once. */
#pragma once

#include "model/model.h"

/* Whether the inputs are arrays of descriptors, and the context has a GPU. */
bool efv_groups_pay(const efv_context *context, const efv_model *model, const efv_input *inputs,
                    size_t count);

/* Fills the table with the vectors or scores that each input would get alone. */
efv_status efv_apply_in_groups(efv_context *context, const efv_model *model,
                               const efv_input *inputs, size_t count, bool scoring, float *table);
