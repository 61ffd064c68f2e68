/* From one input to its vector or its scores. `index` names an input that has no path. */
#pragma once

#include "model/model.h"

/* In scratch memory of the caller's scope. */
efv_status efv_gather_statistics(efv_context *context, const efv_model *model,
                                 const efv_source *source, double **statistics);

/* `described` says whether any channel has rows. */
efv_status efv_measure_profile(efv_context *context, const efv_model *model,
                               const efv_source *source, const double *statistics,
                               efv_profile *profile, bool *described);

/* As efv_finish, but without any whitening: the vector that a head reads. */
efv_status efv_finish_whole(efv_context *context, const efv_model *model, const double *statistics,
                            float *vector);

/* With a `profile` it gives the whole vector, and with NULL that of efv_encode. */
efv_status efv_encode_input(efv_context *context, const efv_model *model, const efv_input *input,
                            size_t index, float *vector, efv_profile *profile);

/* An input that waits to be scored with others. */
typedef struct efv_draft {
    bool far;
    float sides[2]; /* of an image */
    _Alignas(64) float vector[];
} efv_draft;

/* Both name an input that is far off in a notice. The second is for a model with a look-up table,
 * and its `familiarity` may be NULL. */
efv_status efv_draft_input(efv_context *context, const efv_model *model, const efv_input *input,
                           size_t index, efv_draft *draft);
efv_status efv_look_up_input(efv_context *context, const efv_model *model, const efv_input *input,
                             size_t index, float *scores, float *familiarity);

/* Encodes up to EFV_MAX_GROUP stored sets with one call to the GPU for each channel. A set that
 * needs more care, such as an empty or very large one, fails as bad input does. */
efv_status efv_encode_group(efv_context *context, const efv_model *model, size_t count,
                            const efv_input *const *inputs, float *const *vectors,
                            efv_profile *profiles);
